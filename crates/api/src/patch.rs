//! The three kinds of patch.

use json_patch::PatchOperation;
use rollcall_objects::patch::apply_strategic_merge;
use rollcall_objects::status::StatusError;
use serde::Deserialize;
use serde_json::Value;

use crate::decode;
use crate::errors::{self, MAX_OBJECT_BYTES, Result};
use crate::schema::ResourceSchema;

/// As on a real server.
const MAX_OPERATIONS: usize = 10_000;

/// A change to an object, as a client describes it.
#[derive(Clone, Debug)]
pub enum Patch {
    /// RFC 7386.
    Merge(Value),
    /// Kubernetes' own, which merges lists by key.
    Strategic(Value),
    /// RFC 6902.
    Json(Value),
}

impl Patch {
    pub(crate) fn apply(&self, object: &mut Value, schema: &ResourceSchema) -> Result<()> {
        match self {
            Self::Merge(patch) if patch.is_object() => json_patch::merge(object, patch),
            Self::Merge(_) => {
                return Err(StatusError::bad_request("a merge patch must be an object"));
            }
            Self::Strategic(patch) => {
                let ResourceSchema::BuiltIn(_, message) = schema else {
                    let message = "the body of the request was in an unknown format - accepted media types include: application/json-patch+json, application/merge-patch+json, application/apply-patch+yaml";
                    return Err(StatusError::new(415, "UnsupportedMediaType", message));
                };
                apply_strategic_merge(object, patch, message).map_err(StatusError::bad_request)?
            }
            Self::Json(patch) => apply_operations(object, patch).map_err(|mut error| {
                // The real server keeps the cause to itself. Clients match on these words.
                if error.code == Some(422) {
                    error.message =
                        "the server rejected our request due to an error in our request".into();
                }
                error
            })?,
        }
        Ok(())
    }
}

pub(crate) fn apply_operations(object: &mut Value, patch: &Value) -> Result<()> {
    use json_patch::PatchOperation::{Add, Copy, Move, Replace};
    let too_large = |what| errors::too_large(format!("a JSON patch may {what}"));
    let operations = json_patch::Patch::deserialize(patch).map_err(StatusError::bad_request)?;
    if operations.len() > MAX_OPERATIONS {
        return Err(too_large(format!("have at most {MAX_OPERATIONS} operations")));
    }
    // Each copy can double the object, so the bytes copied are limited too.
    let mut copied = 0;
    for mut operation in operations.0 {
        count_from_end(&mut operation, object);
        let operation = &operation;
        let placed = match operation {
            Add(json_patch::AddOperation { value, .. })
            | Replace(json_patch::ReplaceOperation { value, .. }) => Some(value),
            Copy(json_patch::CopyOperation { from, .. })
            | Move(json_patch::MoveOperation { from, .. }) => {
                object.pointer(from.as_str()).inspect(|value| copied += value.to_string().len())
            }
            _ => None,
        };
        if copied > MAX_OBJECT_BYTES {
            return Err(too_large(format!("copy at most {MAX_OBJECT_BYTES} bytes")));
        }
        if operation.path().count() + placed.map_or(0, decode::depth) > decode::MAX_DEPTH {
            return Err(too_large(format!("nest at most {} levels", decode::MAX_DEPTH)));
        }
        // Kubernetes' library lets `replace` set a field that is absent.
        let addition = match operation {
            Replace(json_patch::ReplaceOperation { path, value })
                if path
                    .parent()
                    .and_then(|parent| object.pointer(parent.as_str()))
                    .is_some_and(Value::is_object) =>
            {
                Some(Add(json_patch::AddOperation { path: path.clone(), value: value.clone() }))
            }
            // It also takes a field that is absent for null.
            PatchOperation::Test(test)
                if test.value.is_null() && object.pointer(test.path.as_str()).is_none() =>
            {
                continue;
            }
            _ => None,
        };
        let operation = addition.as_ref().unwrap_or(operation);
        json_patch::patch_unsafe(object, std::slice::from_ref(operation))
            .map_err(|_| StatusError::new(422, "Invalid", describe_failure(operation, object)))?;
    }
    Ok(())
}

/// In Kubernetes' library, a path may end in a negative index, which counts from the end of a list.
fn count_from_end(operation: &mut PatchOperation, object: &Value) {
    let (path, room) = match operation {
        PatchOperation::Add(add) => (&mut add.path, 1),
        PatchOperation::Remove(remove) => (&mut remove.path, 0),
        PatchOperation::Replace(replace) => (&mut replace.path, 0),
        PatchOperation::Test(test) => (&mut test.path, 0),
        PatchOperation::Move(_) | PatchOperation::Copy(_) => return,
    };
    let index = path.split_back().and_then(|(list, last)| {
        let back: usize = last.encoded().strip_prefix('-')?.parse().ok()?;
        (object.pointer(list.as_str())?.as_array()?.len() + room).checked_sub(back)
    });
    if let Some(index) = index {
        path.pop_back();
        path.push_back(index);
    }
}

/// In the words of Kubernetes' library.
fn describe_failure(operation: &PatchOperation, object: &Value) -> String {
    let path = operation.path();
    let parent = path.parent().and_then(|parent| object.pointer(parent.as_str()));
    let last = path.last().map(|token| token.decoded().into_owned()).unwrap_or_default();
    let name = match operation {
        PatchOperation::Add(_) => "add",
        PatchOperation::Remove(_) => "remove",
        PatchOperation::Replace(_) => "replace",
        PatchOperation::Move(_) => "move",
        PatchOperation::Copy(_) => "copy",
        PatchOperation::Test(_) => return format!("testing value {path} failed: test failed"),
    };
    match parent {
        Some(Value::Array(_)) => format!(
            "error in {name} for path: '{path}': Unable to access invalid index: {last}: invalid index referenced"
        ),
        Some(Value::Object(_)) if name == "remove" => format!(
            "error in remove for path: '{path}': Unable to remove nonexistent key: {last}: missing value"
        ),
        _ => format!(
            "{name} operation does not apply: doc is missing path: \"{path}\": missing value"
        ),
    }
}
