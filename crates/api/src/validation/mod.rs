//! What the validation of every kind is built from: field paths, metadata and shared formats.

mod checks;
mod field_path;
pub(crate) mod format;
mod go;
pub(crate) mod int_or_percent;
pub(crate) mod ip;
mod lists;
pub(crate) mod metadata;
pub(crate) mod network;
pub(crate) mod resources;
pub(crate) mod webhook;
pub(crate) mod x509;

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;
use serde_json::Value;

pub(crate) use self::field_path::FieldPath;
pub(crate) use self::go::{Quoted, Shown, is_semantically_equal};
use crate::Fields;
use crate::errors::Result;

/// Runs a check from the root of an object, and refuses the object if it reports anything.
pub(crate) fn collect(
    kind: Kind,
    object: &Value,
    check: impl FnOnce(&FieldPath<'_>),
) -> Result<()> {
    match FieldPath::errors_of(object, check) {
        causes if causes.is_empty() => Ok(()),
        causes => Err(StatusError::invalid(kind, object["metadata"]["name"].text(), causes)),
    }
}
