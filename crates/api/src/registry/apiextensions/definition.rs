//! CustomResourceDefinitions.

use std::collections::HashSet;

use rollcall_objects::schema::Schema;
use serde_json::{Value, json};

use super::custom_resource;
use crate::Fields;
use crate::crd::structural;
use crate::validation::FieldPath;

const APPROVAL: &str = "api-approved.kubernetes.io";

pub(crate) fn check(root: &FieldPath<'_>, old: Option<&Value>) {
    let (metadata, spec) = (root.get("metadata"), root.get("spec"));
    let (names, group, versions) = (spec.get("names"), spec.get("group"), spec.get("versions"));
    let (name, plural) = (metadata.get("name"), names.get("plural"));
    name.invalid_if(
        name.text() != format!("{}.{}", plural.text(), group.text()),
        r#"must be spec.names.plural+"."+spec.group"#,
    );
    group.require().invalid_if(
        group.is_set() && !group.text().contains('.'),
        "should be a domain with at least one dot",
    );
    let mut built_in = Schema::get().stored_kinds();
    name.invalid_if(
        built_in.any(|it| *it.qualified_plural() == *name.text()),
        "is the name of a built-in resource",
    );
    let is_protected = ["k8s.io", "kubernetes.io"]
        .iter()
        .any(|it| format!(".{}", group.text()).ends_with(&format!(".{it}")));
    if is_protected && metadata.value["annotations"].get(APPROVAL).is_none() {
        metadata
            .get("annotations")
            .key(APPROVAL)
            .missing("protected groups must have this annotation");
    }
    plural.require().dns_label();
    names.get("kind").require().immutable(old.map(|it| &it["names"]["kind"]));
    let scope = spec.get("scope");
    if scope.require().is_set() {
        scope.one_of(&["Cluster", "Namespaced"]);
    }
    scope.immutable(old.map(|it| &it["scope"]));
    let stored = versions.items().filter(|it| it.value["storage"] == true).count();
    versions
        .with_value(&json!(stored))
        .invalid_if(stored != 1, "must have exactly one version marked as storage version");
    let mut seen = HashSet::new();
    for version in versions.items() {
        version.get("name").require().dns_label().unique(&mut seen);
        let validation = version.get("schema");
        match validation.find("openAPIV3Schema") {
            Some(schema) => check_structural(&schema),
            None => validation.get("openAPIV3Schema").missing(""),
        }
        version.get("subresources").find("scale").iter().for_each(scale);
        for column in version.get("additionalPrinterColumns").items() {
            let r#type = column.get("type");
            r#type.invalid_if(
                !["boolean", "date", "integer", "number", "string"].contains(&r#type.text()),
                "must be one of boolean,date,integer,number,string",
            );
            let path = column.get("jsonPath");
            path.invalid_if(
                !path.text().starts_with('.'),
                "must be a simple json path starting with .",
            );
        }
    }
    for stored in root.get("status").get("storedVersions").items() {
        stored.invalid_if(!seen.contains(stored.text()), "missing from spec.versions");
    }
}

fn scale(scale: &FieldPath<'_>) {
    for (field, prefix) in [("specReplicasPath", ".spec"), ("statusReplicasPath", ".status")] {
        let path = scale.get(field);
        let is_within = path.text().strip_prefix(prefix).is_some_and(|it| it.starts_with('.'));
        path.require().invalid_if(
            path.is_set() && !is_within,
            format_args!("should be a json path under {prefix}"),
        );
    }
}

/// Pruning is possible only if every field has a type.
fn check_structural(schema: &FieldPath<'_>) {
    let is_free = ["x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields"]
        .iter()
        .any(|it| schema.value[it] == true);
    let r#type = schema.get("type");
    match r#type.text() {
        "" if is_free => {}
        "" => r#type.missing("must not be empty for specified fields"),
        "array" => drop(schema.get("items").require()),
        _ => r#type.one_of(&["array", "boolean", "integer", "number", "object", "string"]),
    }
    let (others, unique) = (schema.get("additionalProperties"), schema.get("uniqueItems"));
    let has_fields = schema.value["properties"].entries().next().is_some();
    others.forbid_if(
        has_fields && others.is_set() && *others.value != true,
        "additionalProperties and properties are mutual exclusive",
    );
    unique.forbid_if(*unique.value == true, "uniqueItems cannot be set to true");
    list_keys(schema);
    if let Some(default) = schema.find("default") {
        let mut filled = default.value.clone();
        // A default that is too large is refused when it is used.
        if structural::fill_defaults(&mut filled, schema.value).is_ok() {
            custom_resource::value(&default.with_value(&filled), schema.value, None);
        }
    }
    schema.get("properties").entries().for_each(|(_, it)| check_structural(&it));
    for inner in ["items", "additionalProperties"]
        .map(|it| schema.get(it))
        .iter()
        .filter(|it| it.value.is_object())
    {
        check_structural(inner);
    }
}

fn list_keys(list: &FieldPath<'_>) {
    list.find("x-kubernetes-list-type").iter().for_each(|it| it.one_of(&["atomic", "map", "set"]));
    let item = list.get("items");
    for key in list.value["x-kubernetes-list-map-keys"].items() {
        let fields = item.get("properties");
        let field = fields.key(key.text());
        if !item.value["required"].items().contains(key) && field.value.get("default").is_none() {
            field.get("default").missing("a key of a list must have a default, or be required");
        }
    }
}
