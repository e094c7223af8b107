//! The parts of a definition's versions: schema, subresources, columns and selectable fields.
//!
//! The real server holds a part that is the same in all versions only once, and names it so in its
//! errors: `spec.subresources` in place of `spec.versions[0].subresources`.

use std::collections::HashSet;

use serde_json::Value;

use super::schema;
use crate::Fields;
use crate::crd::field_path;
use crate::validation::FieldPath;

const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] =
    ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
const MAX_SELECTABLE_FIELDS: usize = 8;
const MAX_WARNING_BYTES: usize = 256;

/// Checks what differs between the versions.
pub(super) fn check_own(versions: &FieldPath<'_>, old_spec: Option<&Value>) {
    let [has_schema, has_subresources, has_columns, has_fields] =
        ["schema", "subresources", "additionalPrinterColumns", "selectableFields"]
            .map(|part| shared(versions.value, part).is_none());
    let checked = schemas_of(old_spec);
    for version in versions.items() {
        deprecation_warning(&version);
        if has_schema {
            check_schema(&version.get("schema"), has_status(version.value), &checked);
        }
        if has_subresources {
            subresources(&version.get("subresources"));
        }
        if has_columns {
            version
                .get("additionalPrinterColumns")
                .items()
                .for_each(|column| check_column(&column));
        }
        if has_fields {
            let schema = Some(&version.value["schema"]).filter(|_| has_schema);
            let lack = "may only be set when `version.schema.openAPIV3Schema` is not included";
            selectable_fields(&version.get("selectableFields"), schema, lack);
        }
    }
}

/// Checks what all versions have in common.
pub(super) fn check_shared(spec: &FieldPath<'_>, old_spec: Option<&Value>) {
    let versions = &spec.value["versions"];
    let part = |name| Some(spec.get(name).with_value(shared(versions, name)?));
    let schema = shared(versions, "schema");
    if let Some(schema) = schema {
        let has_status = versions.items().iter().any(has_status);
        check_schema(&spec.get("validation").with_value(schema), has_status, &schemas_of(old_spec));
    }
    part("subresources").iter().for_each(subresources);
    if let Some(columns) = part("additionalPrinterColumns") {
        columns.items().for_each(|column| check_column(&column));
    }
    if let Some(fields) = part("selectableFields") {
        selectable_fields(&fields, schema, "may only be set when validations.schema is included");
    }
}

fn shared<'a>(versions: &'a Value, part: &str) -> Option<&'a Value> {
    let (first, others) = versions.items().split_first()?;
    others.iter().all(|other| other[part] == first[part]).then_some(&first[part])
}

fn has_status(version: &Value) -> bool {
    version["subresources"]["status"].is_object()
}

fn schemas_of(spec: Option<&Value>) -> HashSet<&Value> {
    spec.into_iter()
        .flat_map(|spec| spec["versions"].items())
        .map(|version| &version["schema"])
        .collect()
}

/// A schema that the definition already has is not checked again. So a dump still loads if its
/// cluster accepted a schema under older rules.
fn check_schema(validation: &FieldPath<'_>, has_status: bool, checked: &HashSet<&Value>) {
    let Some(root) = validation.find("openAPIV3Schema") else { return };
    if has_status {
        schema::check_root_with_status(&root);
    }
    if !checked.contains(validation.value) {
        schema::check(&root);
    }
}

fn deprecation_warning(version: &FieldPath<'_>) {
    let Some(warning) = version.present("deprecationWarning") else { return };
    if version.value["deprecated"] != true {
        return warning.invalid("can only be set for deprecated versions");
    }
    let text = warning.text();
    warning.invalid_if(
        text.len() > MAX_WARNING_BYTES,
        format_args!("must be <= {MAX_WARNING_BYTES} characters long"),
    );
    warning.invalid_if(text.is_empty(), "must not be an empty string");
    if let Some(index) =
        text.find(|letter: char| letter.is_control() || letter.is_whitespace() && letter != ' ')
    {
        warning.invalid(format_args!("must only contain printable UTF-8 characters; non-printable character found at index {index}"));
    }
}

fn subresources(subresources: &FieldPath<'_>) {
    let Some(scale) = subresources.find("scale") else { return };
    for (field, is_required, parents, within) in [
        ("specReplicasPath", true, &[".spec."][..], ".spec"),
        ("statusReplicasPath", true, &[".status."], ".status"),
        ("labelSelectorPath", false, &[".spec.", ".status."], "either .spec or .status"),
    ] {
        let path = scale.get(field);
        if (is_required || path.is_set()) && json_path(&path) {
            let is_within = parents.iter().any(|parent| path.text().starts_with(parent));
            path.invalid_if(!is_within, format_args!("should be a json path under {within}"));
        }
    }
}

/// Returns whether it is valid.
fn json_path(path: &FieldPath<'_>) -> bool {
    let is_valid = path.text().starts_with('.');
    path.invalid_if(
        path.require().is_set() && !is_valid,
        "must be a simple json path starting with .",
    );
    is_valid
}

fn check_column(column: &FieldPath<'_>) {
    column.get("name").require();
    for (field, allowed) in
        [(column.get("type"), &COLUMN_TYPES[..]), (column.get("format"), &COLUMN_FORMATS)]
    {
        let detail = format!("must be one of {}", allowed.join(","));
        if field.is_set() {
            field.invalid_if(!allowed.contains(&field.text()), detail);
        } else if allowed == COLUMN_TYPES {
            field.missing(detail);
        }
    }
    json_path(&column.get("JSONPath").with_value(&column.value["jsonPath"]));
}

/// `lack` explains why they need a schema beside them.
fn selectable_fields(fields: &FieldPath<'_>, validation: Option<&Value>, lack: &str) {
    let Some(schema) = validation.and_then(|validation| validation.get("openAPIV3Schema")) else {
        return fields.with_value(&Value::Null).invalid_if(fields.is_set(), lack);
    };
    let mut seen = HashSet::new();
    for field in fields.items() {
        let path = field.get("jsonPath");
        match field_path::resolve(path.require().text(), schema, false) {
            _ if !path.is_set() => {}
            Err(why) => path.invalid(format_args!("is an invalid path: {why}")),
            Ok((resolved, found)) => {
                path.invalid_if(
                    resolved.split(['.', '[']).next() == Some("metadata"),
                    "must not point to fields in metadata",
                );
                path.invalid_if(
                    !["boolean", "integer", "string"].contains(&found["type"].text()),
                    "must point to a field of type string, boolean or integer. Enum string fields and strings with formats are allowed.",
                );
                if !seen.insert(resolved) {
                    path.duplicate();
                }
            }
        }
    }
    fields.with_value(&Value::from_iter(seen)).at_most_items(MAX_SELECTABLE_FIELDS);
}
