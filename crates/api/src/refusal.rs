//! Refusals, with the real server's codes, reasons and details.

use std::fmt::Display;

use rollcall_objects::{Failure, Kind, Text};
use serde::Serialize;
use serde_json::{Value, json};

/// Why a request was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The HTTP status.
    pub code: u16,
    reason: Text,
    message: String,
    /// The kind as the details spell it, its group, and the object's name.
    about: Option<Box<(&'static str, &'static str, String)>>,
    /// What is wrong with each field.
    pub causes: Vec<Cause>,
}

/// One thing that is wrong with a request.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cause {
    pub(crate) reason: &'static str,
    /// The explanation.
    pub message: String,
    /// The field, such as `spec.replicas`.
    pub field: String,
}

impl Refusal {
    /// Any refusal.
    pub fn new(code: u16, reason: &str, message: impl Display) -> Self {
        Self {
            code,
            reason: reason.into(),
            message: message.to_string(),
            about: None,
            causes: Vec::new(),
        }
    }

    /// A request that makes no sense.
    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(400, "BadRequest", cause)
    }

    /// Something that a real cluster does, and this one does not.
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(405, "MethodNotAllowed", format!("rollcall's sandbox does not support {what}"))
    }

    /// An object that is not there.
    pub fn not_found(kind: Kind, name: &str) -> Self {
        Self::about(404, "NotFound", kind, name, |named| format!("{named} not found"))
    }

    /// A fault of the server's own.
    pub fn internal(cause: impl Display) -> Self {
        Self::new(500, "InternalError", cause)
    }

    pub(crate) fn forbidden(kind: Kind, name: &str, cause: impl Display) -> Self {
        Self::about(403, "Forbidden", kind, name, |named| format!("{named} is forbidden: {cause}"))
    }

    pub(crate) fn already_exists(kind: Kind, name: &str) -> Self {
        Self::about(409, "AlreadyExists", kind, name, |named| format!("{named} already exists"))
    }

    pub(crate) fn conflict(kind: Kind, name: &str, cause: impl Display) -> Self {
        Self::about(409, "Conflict", kind, name, |named| {
            format!("Operation cannot be fulfilled on {named}: {cause}")
        })
    }

    pub(crate) fn invalid(kind: Kind, name: &str, causes: Vec<Cause>) -> Self {
        let all: Vec<_> = causes.iter().map(|it| format!("{}: {}", it.field, it.message)).collect();
        let list = if all.len() == 1 { all.concat() } else { format!("[{}]", all.join(", ")) };
        let dot = if kind.group().is_empty() { "" } else { "." };
        let message = format!("{kind}{dot}{} {name:?} is invalid: {list}", kind.group());
        let about = Some(Box::new((kind.name(), kind.group(), name.to_owned())));
        Self { about, causes, ..Self::new(422, "Invalid", message) }
    }

    pub(crate) fn because(
        mut self,
        reason: &'static str,
        field: &str,
        message: impl Display,
    ) -> Self {
        self.causes.push(Cause { reason, message: message.to_string(), field: field.to_owned() });
        self
    }

    /// The `Status` object that tells a client.
    pub fn status(&self) -> Value {
        let mut status = json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "code": self.code, "reason": self.reason, "message": self.message,
        });
        if let Some((kind, group, name)) = self.about.as_deref() {
            status["details"] = json!({"kind": kind, "group": group, "name": name});
        }
        if !self.causes.is_empty() {
            status["details"]["causes"] = json!(self.causes);
        }
        status
    }

    fn about(
        code: u16,
        reason: &str,
        kind: Kind,
        name: &str,
        message: impl Fn(String) -> String,
    ) -> Self {
        let message = message(format!("{} {name:?}", kind.qualified_plural()));
        let about = Some(Box::new((kind.plural(), kind.group(), name.to_owned())));
        Self { about, ..Self::new(code, reason, message) }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let causes = refusal.causes.iter().map(|cause| cause.reason.into()).collect();
        Self { causes, ..Self::refused(refusal.code, &refusal.reason, refusal.message) }
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::new(failure.code.unwrap_or(500), &failure.reason, failure.message)
    }
}
