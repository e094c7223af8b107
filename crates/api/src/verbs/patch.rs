//! The three kinds of patch.

use rollcall_objects::patch::apply_strategic_merge;
use rollcall_objects::status::StatusError;
use serde::Deserialize;
use serde_json::Value;

use super::body;
use crate::form::Form;

/// As on a real server. A few copies can double an object again and again.
const MOST_OPERATIONS: usize = 10_000;
const MOST_COPIED_BYTES: usize = 3 << 20;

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
    pub(super) fn apply(&self, object: &mut Value, form: &Form) -> Result<(), StatusError> {
        match self {
            Self::Merge(patch) if patch.is_object() => json_patch::merge(object, patch),
            Self::Merge(_) => {
                return Err(StatusError::bad_request("a merge patch must be an object"));
            }
            Self::Strategic(patch) => {
                let Form::BuiltIn(message) = form else {
                    let message =
                        "a custom resource takes no strategic merge patch; use a merge patch";
                    return Err(StatusError::new(415, "UnsupportedMediaType", message));
                };
                apply_strategic_merge(object, patch, message).map_err(StatusError::bad_request)?
            }
            Self::Json(patch) => apply_operations(object, patch)?,
        }
        Ok(())
    }
}

fn apply_operations(object: &mut Value, patch: &Value) -> Result<(), StatusError> {
    use json_patch::PatchOperation::{Add, Copy, Move, Replace};
    let too_large =
        |what| StatusError::new(413, "RequestEntityTooLarge", format!("a JSON patch may {what}"));
    let operations = json_patch::Patch::deserialize(patch).map_err(StatusError::bad_request)?;
    if operations.len() > MOST_OPERATIONS {
        return Err(too_large(format!("have at most {MOST_OPERATIONS} operations")));
    }
    let mut copied = 0;
    for operation in operations.iter() {
        let placed = match operation {
            Add(json_patch::AddOperation { value, .. })
            | Replace(json_patch::ReplaceOperation { value, .. }) => Some(value),
            Copy(json_patch::CopyOperation { from, .. })
            | Move(json_patch::MoveOperation { from, .. }) => {
                object.pointer(from.as_str()).inspect(|value| copied += value.to_string().len())
            }
            _ => None,
        };
        if copied > MOST_COPIED_BYTES {
            return Err(too_large(format!("copy at most {MOST_COPIED_BYTES} bytes")));
        }
        if operation.path().count() + placed.map_or(0, body::depth) > body::DEEPEST {
            return Err(too_large(format!("nest at most {} levels", body::DEEPEST)));
        }
        json_patch::patch_unsafe(object, std::slice::from_ref(operation)).map_err(|cause| {
            StatusError::new(
                422,
                "Invalid",
                format!("the JSON patch cannot be applied: {}: {}", cause.path, cause.kind),
            )
        })?;
    }
    Ok(())
}
