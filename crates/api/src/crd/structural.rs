//! What a structural schema does to an object before it is validated: pruning and defaults.

use rollcall_objects::Kind;
use rollcall_objects::schema::{Message, Mismatch};
use serde_json::Value;

use crate::Fields;
use crate::errors::{MAX_OBJECT_BYTES, Result, too_large};

const MAX_UNKNOWN_FIELDS: usize = 100;
const MAX_PATH_LENGTH: usize = 1000;

/// Drops the fields that the schema lacks, and returns the paths of the first few.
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
                "{path:.MAX_PATH_LENGTH$}{}{name:.MAX_PATH_LENGTH$}",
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
                    unknown
                        .extend((!keeps_all && unknown.len() < MAX_UNKNOWN_FIELDS).then_some(path));
                    keeps_all
                }
            }
        }),
        _ => {}
    }
}

/// The size is limited because defaults nest, so a small schema could make a huge object.
pub(crate) fn fill_defaults(object: &mut Value, schema: &Value) -> Result<()> {
    let message = "with its defaults, the object would be larger than 3 MiB";
    fill(object, schema, &mut { MAX_OBJECT_BYTES }).ok_or_else(|| too_large(message))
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

/// The struct of every object's `metadata`.
pub(crate) fn object_meta() -> Option<&'static Message> {
    Kind::POD.message()?.field("metadata")?.shape.message()
}
