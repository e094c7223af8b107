//! Custom objects, against the schema of their definition. CEL rules are not evaluated.

use std::collections::HashSet;

use regex_lite::Regex;
use serde_json::Value;

use crate::Fields;
use crate::crd::structural::schema_of;
use crate::validation::FieldPath;

/// The fields that the `scale` subresource reads must be counts, whatever the schema allows.
pub(crate) fn counts(root: &FieldPath<'_>, scale: &Value) {
    for path in ["specReplicasPath", "statusReplicasPath"].map(|it| scale[it].text()) {
        let found = root.value.pointer(&path.replace('.', "/")).filter(|_| !path.is_empty());
        if let Some(count) = found.filter(|it| !it.is_null()) {
            let is_count = count.as_i64().is_some_and(|it| (0..=i32::MAX.into()).contains(&it));
            root.get(path)
                .with_value(count)
                .invalid_if(!is_count, "should be a non-negative 32-bit integer");
        }
    }
}

/// Ratcheting: a value that an update does not change is valid, even if the schema is now stricter.
pub(crate) fn value(path: &FieldPath<'_>, schema: &Value, old: Option<&Value>) {
    if old == Some(path.value) || path.value.is_null() && schema["nullable"] == true {
        return;
    }
    let found = type_of(path.value);
    let (fits, wanted) = match schema["type"].text() {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (matches!(found, "integer" | "string"), "integer,string")
        }
        wanted => (
            wanted.is_empty() || wanted == found || (wanted, found) == ("number", "integer"),
            wanted,
        ),
    };
    if !fits {
        return path.invalid_as(
            "FieldValueTypeInvalid",
            format_args!("must be of type {wanted}: {found:?}"),
        );
    }
    if schema["enum"].as_array().is_some_and(|values| !values.contains(path.value)) {
        path.unsupported(schema["enum"].items().iter());
    }
    match path.value {
        Value::String(text) => string(path, text, schema),
        Value::Number(number) => bounds(path, number.as_f64().unwrap_or_default(), schema),
        Value::Array(_) => list(path, schema, old),
        Value::Object(_) => object(path, schema, old),
        _ => {}
    }
    alternatives(path, schema);
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn string(path: &FieldPath<'_>, text: &str, schema: &Value) {
    size(path, text.chars().count(), schema, "Length", "FieldValueTooLong");
    // A pattern in Go's syntax that regex-lite cannot read is not enforced.
    if let Some(pattern) = schema["pattern"].as_str().and_then(|it| Regex::new(it).ok()) {
        path.invalid_if(!pattern.is_match(text), format_args!("should match '{pattern}'"));
    }
}

fn bounds(path: &FieldPath<'_>, number: f64, schema: &Value) {
    for (limit, exclusive, sign, words) in [
        ("minimum", "exclusiveMinimum", 1.0, "greater"),
        ("maximum", "exclusiveMaximum", -1.0, "less"),
    ] {
        let Some(limit) = schema[limit].as_f64() else { continue };
        let (margin, is_exclusive) = ((number - limit) * sign, schema[exclusive] == true);
        let equal = if is_exclusive { "" } else { " or equal to" };
        path.invalid_if(
            margin < 0.0 || is_exclusive && margin == 0.0,
            format_args!("should be {words} than{equal} {limit}"),
        );
    }
    if let Some(factor) = schema["multipleOf"].as_f64() {
        let times = number / factor;
        path.invalid_if(
            (times - times.round()).abs() > 1e-9,
            format_args!("should be a multiple of {factor}"),
        );
    }
}

fn list(path: &FieldPath<'_>, schema: &Value, old: Option<&Value>) {
    size(path, path.value.items().len(), schema, "Items", "FieldValueTooMany");
    let keys = schema["x-kubernetes-list-map-keys"].items();
    let identity = |item: &Value| match schema["x-kubernetes-list-type"].text() {
        "set" => Some(item.to_string()),
        "map" => {
            Some(keys.iter().map(|key| item[key.text()].to_string()).collect::<Vec<_>>().join(","))
        }
        _ => None,
    };
    let earlier: HashSet<_> = old.into_iter().flat_map(Fields::items).collect();
    let mut seen = HashSet::new();
    for item in path.items() {
        value(&item, &schema["items"], earlier.get(item.value).copied());
        if identity(item.value).is_some_and(|it| !seen.insert(it)) {
            item.duplicate();
        }
    }
}

fn object(path: &FieldPath<'_>, schema: &Value, old: Option<&Value>) {
    size(path, path.value.entries().count(), schema, "Properties", "FieldValueTooMany");
    for name in schema["required"]
        .items()
        .iter()
        .map(Fields::text)
        .filter(|it| path.value.get(it).is_none())
    {
        path.get(name).missing("");
    }
    for (name, _) in path.value.entries() {
        if let Some(inner) = schema_of(schema, name) {
            value(&path.get(name), inner, old.and_then(|it| it.get(name)));
        }
    }
}

fn size(path: &FieldPath<'_>, size: usize, schema: &Value, unit: &str, too_large: &'static str) {
    let limit = |side| {
        schema[format!("{side}{unit}")].as_u64().and_then(|limit| usize::try_from(limit).ok())
    };
    if let Some(min) = limit("min").filter(|min| size < *min) {
        path.invalid(format_args!("is below min{unit}, which is {min}"));
    }
    if let Some(max) = limit("max").filter(|max| size > *max) {
        path.invalid_as(too_large, format_args!("is above max{unit}, which is {max}"));
    }
}

fn alternatives(path: &FieldPath<'_>, schema: &Value) {
    let passes = |option: &&Value| {
        FieldPath::errors_of(path.value, |root| value(root, option, None)).is_empty()
    };
    let passing = |keyword: &str| Some(schema[keyword].as_array()?.iter().filter(passes).count());
    schema["allOf"].items().iter().for_each(|option| value(path, option, None));
    path.invalid_if(passing("anyOf") == Some(0), "must validate at least one schema (anyOf)");
    path.invalid_if(
        passing("oneOf").is_some_and(|count| count != 1),
        "must validate one and only one schema (oneOf)",
    );
    path.invalid_if(
        schema.get("not").as_ref().is_some_and(passes),
        "must not validate the schema (not)",
    );
}
