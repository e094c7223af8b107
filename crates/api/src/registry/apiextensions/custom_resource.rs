//! Custom objects, against their definition.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::attributes::Attributes;
use crate::crd::structural::Schema;
use crate::validation::{FieldPath, Quoted};
use crate::{Fields, Subresource};

pub(super) fn check(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(custom) = attributes.schema.custom() else { return };
    let (schema, old) = (custom.structural(), attributes.old);
    // An object from a dump comes as its own old state. Its cluster may have accepted it under
    // another schema, and a transition rule may demand a change.
    if old.is_some_and(|old| std::ptr::eq(old, root.value)) {
        return;
    }
    if attributes.subresource == Subresource::Status {
        if let Some(status) = root.present("status") {
            schema
                .field_or_empty("status")
                .validate(&status, old.and_then(|old| old.get("status")));
        }
        scale_status(root, &custom.scale);
    } else {
        schema.validate(root, old);
        replicas(root, &custom.scale["specReplicasPath"]);
        scale_status(root, &custom.scale);
        schema.validate_embedded_resources(root);
    }
    list_types(root, schema, old);
    custom
        .rules()
        .validate(root, schema, old)
        .into_iter()
        .for_each(|warning| attributes.warn(warning));
}

/// A built-in kind refuses such a finalizer, and a custom one only warns of it.
pub(super) fn warnings(object: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    let (new, old) = (finalizers(object), attributes.old.map(finalizers).unwrap_or_default());
    let is_unqualified = |name: &&&str| {
        !name.contains('/') && !["foregroundDeletion", "kubernetes", "orphan"].contains(name)
    };
    let warning = |name: &&str| {
        let path = if name.contains('.') { " including a path (/)" } else { "" };
        let advice = "to avoid accidental conflicts with other finalizer writers";
        format!(
            "metadata.finalizers: {}: prefer a domain-qualified finalizer name{path} {advice}",
            Quoted(name)
        )
    };
    new.difference(&old).filter(is_unqualified).map(warning).collect()
}

fn finalizers(object: &Value) -> BTreeSet<&str> {
    object["metadata"]["finalizers"].items().iter().map(Value::text).collect()
}

/// An object that already has a duplicate anywhere may have more.
fn list_types(root: &FieldPath<'_>, schema: &Schema, old: Option<&Value>) {
    let duplicates = |object| FieldPath::errors_of(object, |root| schema.validate_list_types(root));
    let causes = duplicates(root.value);
    if !causes.is_empty() && old.is_none_or(|old| duplicates(old).is_empty()) {
        root.include(causes);
    }
}

fn scale_status(root: &FieldPath<'_>, scale: &Value) {
    replicas(root, &scale["statusReplicasPath"]);
    let path = scale["labelSelectorPath"].text();
    if let Err(error) = nested(root.value, path, "string") {
        root.get(path).invalid_showing(Quoted(""), error);
    }
}

/// A field that the `scale` subresource reads must be a count, whatever the schema allows.
fn replicas(root: &FieldPath<'_>, path: &Value) {
    let field = root.get(path.text());
    match nested(root.value, path.text(), "int64").map(|count| count.map_or(0, Value::int)) {
        Err(error) => field.invalid_showing(0, error),
        Ok(count @ ..0) => field.invalid_showing(count, "should be a non-negative integer"),
        Ok(count) if count > i32::MAX.into() => field
            .invalid_showing(count, format_args!("should be less than or equal to {}", i32::MAX)),
        Ok(_) => {}
    }
}

/// The value at a path such as `.spec.replicas`, which must be of the `expected` type of Go.
fn nested<'a>(
    mut value: &'a Value,
    path: &str,
    expected: &str,
) -> Result<Option<&'a Value>, String> {
    let mismatch = |value: &Value, expected: &str| {
        let shown = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        format!(
            "{path} accessor error: {shown:.1000} is of the type {}, expected {expected}",
            go_type(value)
        )
    };
    let Some(names) = path.strip_prefix('.') else { return Ok(None) };
    for name in names.split('.') {
        value = match value.get(name) {
            Some(field) => field,
            None if value.is_object() || value.is_null() => return Ok(None),
            None => return Err(mismatch(value, "map[string]interface{}")),
        };
    }
    if go_type(value) == expected { Ok(Some(value)) } else { Err(mismatch(value, expected)) }
}

fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int64",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    }
}
