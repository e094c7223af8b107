//! Errors that several steps of a write return.

use std::fmt::Display;

use rollcall_objects::Kind;
use rollcall_objects::status::{StatusCause, StatusError};

/// A real server's limit on a request. No object may outgrow it, or it could not be sent back.
pub(crate) const MAX_OBJECT_BYTES: usize = 3 << 20;

pub(crate) type Result<T, E = StatusError> = std::result::Result<T, E>;

pub(crate) fn too_large(message: impl Display) -> StatusError {
    StatusError::new(413, "RequestEntityTooLarge", message)
}

pub(crate) fn invalid_value(
    kind: Kind,
    name: &str,
    field: &str,
    detail: impl Display,
) -> StatusError {
    StatusError::invalid(kind, name, vec![invalid_cause(field, detail)])
}

pub(crate) fn invalid_cause(field: &str, detail: impl Display) -> StatusCause {
    let (reason, message) = ("FieldValueInvalid".into(), format!("Invalid value: {detail}"));
    StatusCause { reason, message, field: field.into() }
}

/// Several errors in one message.
pub(crate) fn aggregate(messages: &[String]) -> String {
    match messages {
        [only] => only.clone(),
        _ => format!("[{}]", messages.join(", ")),
    }
}

/// A failure of something that the server relies on, in the real server's words.
pub(crate) fn internal_error(cause: impl Display) -> StatusError {
    StatusError::internal(format!("Internal error occurred: {cause}")).because("", "", cause)
}
