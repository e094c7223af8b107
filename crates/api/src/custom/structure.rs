//! What a structural schema does to an object before it is validated: pruning and defaults.

use rollcall_objects::schema::Mismatch;
use serde_json::Value;

use crate::Fields;
use crate::form::object_meta;

const MOST_UNKNOWN_FIELDS: usize = 100;
const LONGEST_PATH: usize = 1000;

/// Drops the fields that the schema lacks, and returns the first of their paths.
pub(crate) fn conform(object: &mut Value, schema: &Value) -> Result<Vec<String>, Mismatch> {
    if !object.is_object() {
        return Err(Mismatch { path: String::new(), cause: "expected an object".to_owned() });
    }
    let mut unknown = Vec::new();
    if let Some((metadata, message)) =
        object.get_mut("metadata").filter(|it| !it.is_null()).zip(object_meta())
    {
        let within = |path: &str| format!("metadata.{path}");
        let dropped =
            message.conform(metadata).map_err(|it| Mismatch { path: within(&it.path), ..it })?;
        unknown.extend(dropped.iter().map(|it| within(it)));
    }
    prune(object, schema, true, "", &mut unknown);
    Ok(unknown)
}

/// The schema of a field, if it has one.
pub(crate) fn schema_of<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name).or(schema.get("additionalProperties").filter(|it| **it != false))
}

fn prune(value: &mut Value, schema: &Value, is_root: bool, path: &str, unknown: &mut Vec<String>) {
    let is_resource = is_root || schema["x-kubernetes-embedded-resource"] == true;
    let keeps_all = schema["x-kubernetes-preserve-unknown-fields"] == true || *schema == true;
    match value {
        Value::Array(items) if schema["items"].is_object() => {
            for (index, item) in items.iter_mut().enumerate() {
                prune(item, &schema["items"], false, &format!("{path}[{index}]"), unknown);
            }
        }
        Value::Object(fields) => fields.retain(|name, child| {
            let path = format!(
                "{path:.LONGEST_PATH$}{}{name:.LONGEST_PATH$}",
                if is_root { "" } else { "." }
            );
            match schema_of(schema, name) {
                _ if is_resource && matches!(&**name, "apiVersion" | "kind" | "metadata") => true,
                Some(inner) if child.is_null() => inner["nullable"] == true,
                Some(inner) => {
                    prune(child, inner, false, &path, unknown);
                    true
                }
                None => {
                    unknown.extend(
                        (!keeps_all && unknown.len() < MOST_UNKNOWN_FIELDS).then_some(path),
                    );
                    keeps_all
                }
            }
        }),
        _ => {}
    }
}

pub(crate) fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| fill_defaults(item, &schema["items"]))
        }
        Value::Object(fields) => {
            for (name, default) in schema["properties"]
                .entries()
                .filter_map(|(name, it)| Some((name, it.get("default")?)))
            {
                fields.entry(name).or_insert_with(|| default.clone());
            }
            for (inner, child) in
                fields.iter_mut().filter_map(|(name, it)| Some((schema_of(schema, name)?, it)))
            {
                fill_defaults(child, inner);
            }
        }
        _ => {}
    }
}
