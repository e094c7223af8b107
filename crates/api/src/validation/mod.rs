//! What the validation of every kind is built from: field paths, metadata and shared formats.

#![allow(dead_code, unused_imports, reason = "the strategies that use these are landing")]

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
use rollcall_objects::schema::Message;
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

/// Checks each field that the schema declares as an enum.
pub(crate) fn check_enums(path: &FieldPath<'_>, message: &Message) {
    for field in path.value.entries().filter_map(|(name, _)| message.field(name)) {
        let child = path.get(field.name);
        match field.shape.message() {
            Some(inner) if child.value.is_array() => {
                child.items().for_each(|item| check_enums(&item, inner))
            }
            Some(inner) => check_enums(&child, inner),
            None if field.values.is_empty() || child.text().is_empty() => {}
            // A real server reports these two on the strategy, not on its `type`.
            None if message.name.ends_with(".DeploymentStrategy")
                || message.name.ends_with(".DaemonSetUpdateStrategy") =>
            {
                path.with_value(child.value).one_of(&field.values);
            }
            None => child.one_of(&field.values),
        }
    }
}
