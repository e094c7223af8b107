//! The causes of a refusal, for checks that keep their own list and their own paths.

use std::fmt::Display;

use rollcall_objects::status::StatusCause;

/// Bounds the size of the error for an object with many invalid fields.
pub(super) const MAX_CAUSES: usize = 100;
/// A path shows no more of a map's key, which every path below it would repeat.
pub(super) const MAX_KEY_CHARS: usize = 1000;
/// The server prints an error without a field under this name.
const NO_FIELD: &str = "<nil>";

pub(super) fn new(reason: &'static str, field: &str, message: String) -> StatusCause {
    let field = if field.is_empty() { NO_FIELD } else { field };
    StatusCause { reason: reason.into(), field: field.to_owned(), message }
}

pub(super) fn invalid(field: &str, shown: impl Display, detail: impl Display) -> StatusCause {
    new("FieldValueInvalid", field, format!("Invalid value: {shown}: {detail}"))
}

pub(super) fn required(field: &str, detail: impl Display) -> StatusCause {
    new("FieldValueRequired", field, format!("Required value: {detail}"))
}

pub(super) fn forbidden(field: &str, detail: impl Display) -> StatusCause {
    new("FieldValueForbidden", field, format!("Forbidden: {detail}"))
}

/// The path of a field within another, or within the root.
pub(super) fn child(path: &str, name: &str) -> String {
    let dot = if path.is_empty() || name.is_empty() { "" } else { "." };
    format!("{path}{dot}{name}")
}
