//! What a structural schema does to an object before it is validated: pruning and defaults.

use rollcall_objects::schema::Mismatch;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use crate::Fields;
use crate::form::object_meta;

const MOST_UNKNOWN_FIELDS: usize = 100;
const MOST_DEFAULT_BYTES: usize = 3 << 20;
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

/// Defaults have defaults, so a small schema can describe an object of any size.
pub(crate) fn fill_defaults(object: &mut Value, schema: &Value) -> Result<(), StatusError> {
    let message = "with its defaults, the object would be larger than 3 MiB";
    fill(object, schema, &mut { MOST_DEFAULT_BYTES })
        .ok_or_else(|| StatusError::new(413, "RequestEntityTooLarge", message))
}

fn fill(value: &mut Value, schema: &Value, room: &mut usize) -> Option<()> {
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| fill(item, &schema["items"], room))
        }
        Value::Object(fields) => {
            for (name, property) in schema["properties"].entries() {
                if let Some(default) =
                    property.get("default").filter(|_| !fields.contains_key(name))
                {
                    *room = room.checked_sub(name.len() + default.to_string().len())?;
                    fields.insert(name.to_owned(), default.clone());
                }
            }
            let mut described =
                fields.iter_mut().filter_map(|(name, it)| Some((schema_of(schema, name)?, it)));
            described.try_for_each(|(inner, child)| fill(child, inner, room))
        }
        _ => Some(()),
    }
}
