//! Refusals, with the real server's codes and reasons.

use std::fmt::Display;

use rollcall_objects::{Failure, Key, Kind};

pub(crate) fn bad_request(cause: impl Display) -> Failure {
    Failure::refused(400, "BadRequest", cause.to_string())
}

pub(crate) fn forbidden(kind: Kind, key: &Key, cause: impl Display) -> Failure {
    Failure::refused(403, "Forbidden", format!("{} is forbidden: {cause}", named(kind, key)))
}

pub(crate) fn not_found(kind: Kind, key: &Key) -> Failure {
    Failure::refused(404, "NotFound", format!("{} not found", named(kind, key)))
}

pub(crate) fn already_exists(kind: Kind, key: &Key) -> Failure {
    Failure::refused(409, "AlreadyExists", format!("{} already exists", named(kind, key)))
}

pub(crate) fn conflict(kind: Kind, key: &Key, cause: impl Display) -> Failure {
    Failure::refused(
        409,
        "Conflict",
        format!("Operation cannot be fulfilled on {}: {cause}", named(kind, key)),
    )
}

pub(crate) fn invalid(kind: Kind, key: &Key, field: &str, cause: impl Display) -> Failure {
    Failure::refused(422, "Invalid", format!("{kind} {:?} is invalid: {field}: {cause}", key.name))
}

pub(crate) fn internal(cause: impl Display) -> Failure {
    Failure::refused(500, "InternalError", cause.to_string())
}

/// `deployments.apps "web"`.
fn named(kind: Kind, key: &Key) -> String {
    let dot = if kind.group().is_empty() { "" } else { "." };
    format!("{}{dot}{} {:?}", kind.plural(), kind.group(), key.name)
}
