//! Why a request failed: the API's `Status`, for clients and for the in-memory server.

mod admission;

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::admission::{AdmissionError, ExceededQuota, QuotaCharge};
use crate::{Kind, Text};

/// A request that was refused, or whose answer never came. It deserializes from a `Status`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, thiserror::Error)]
#[serde(from = "Status")]
#[error("{message}")]
pub struct StatusError {
    /// The HTTP status, if there was an answer.
    pub code: Option<u16>,
    /// The server's word for it, such as `AlreadyExists`.
    pub reason: Text,
    /// The explanation, for people.
    pub message: String,
    /// What is wrong with each field.
    pub causes: Vec<StatusCause>,
    /// How long the server asked to be left alone.
    pub retry_after: Option<Duration>,
    /// The object that it is about.
    pub details: Option<Box<StatusDetails>>,
}

/// One thing that is wrong with a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StatusCause {
    /// Its type, such as `FieldValueInvalid`.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub reason: Text,
    /// The explanation.
    pub message: String,
    /// The field, such as `spec.replicas`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
}

impl StatusCause {
    /// The reason of a cause that tells where a body could not be decoded. No client is sent one.
    pub const UNDECODABLE: &str = "Undecodable";
}

/// The object that a [`StatusError`] is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StatusDetails {
    /// The kind for an invalid object, and otherwise the resource.
    #[serde(skip_serializing_if = "String::is_empty")]
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
}

#[derive(Deserialize)]
struct Status {
    code: u16,
    #[serde(default)]
    reason: Text,
    #[serde(default)]
    message: String,
    #[serde(default)]
    details: Causes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Causes {
    causes: Vec<StatusCause>,
}

impl From<Status> for StatusError {
    fn from(Status { code, reason, message, details }: Status) -> Self {
        Self { causes: details.causes, ..Self::new(code, &reason, message) }
    }
}

/// The constructors have the real server's codes, reasons and words.
impl StatusError {
    /// An answer from the server.
    pub fn new(code: u16, reason: &str, message: impl Display) -> Self {
        Self { code: Some(code), reason: reason.into(), ..Self::unanswered(message) }
    }

    /// A timeout or a broken connection, or an error of which only the message is known.
    pub fn unanswered(message: impl Display) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    /// A request that makes no sense.
    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(400, "BadRequest", cause)
    }

    /// Something that a real cluster does, and the sandbox does not.
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(405, "MethodNotAllowed", format!("rollcall's sandbox does not support {what}"))
    }

    /// A fault of the server's own.
    pub fn internal(cause: impl Display) -> Self {
        Self::new(500, "InternalError", cause)
    }

    /// An object that is not there.
    pub fn not_found(kind: Kind, name: &str) -> Self {
        Self::about(404, "NotFound", kind, name, |named| format!("{named} not found"))
    }

    /// A write that admission refuses.
    pub fn forbidden(kind: Kind, name: &str, cause: impl Display) -> Self {
        Self::forbidden_resource(kind.group(), kind.plural(), name, cause)
    }

    /// A request that authorization refuses. Any part may be empty, and the resource may not exist.
    pub fn forbidden_resource(
        group: &str,
        resource: &str,
        name: &str,
        cause: impl Display,
    ) -> Self {
        let dot = if group.is_empty() { "" } else { "." };
        let message = match (resource, name) {
            ("", _) if group.is_empty() => format!("forbidden: {cause}"),
            (_, "") => format!("{resource}{dot}{group} is forbidden: {cause}"),
            _ => format!("{resource}{dot}{group} {name:?} is forbidden: {cause}"),
        };
        let details =
            StatusDetails { kind: resource.into(), group: group.into(), name: name.into() };
        Self { details: Some(Box::new(details)), ..Self::new(403, "Forbidden", message) }
    }

    /// A name that is taken.
    pub fn already_exists(kind: Kind, name: &str) -> Self {
        Self::about(409, "AlreadyExists", kind, name, |named| format!("{named} already exists"))
    }

    /// An object that is not as the request assumed.
    pub fn conflict(kind: Kind, name: &str, cause: impl Display) -> Self {
        Self::conflict_on(kind.group(), kind.plural(), name, cause)
    }

    /// As [`Self::conflict`], where the real server calls the resource something else.
    pub fn conflict_on(group: &str, resource: &str, name: &str, cause: impl Display) -> Self {
        let dot = if group.is_empty() { "" } else { "." };
        let message =
            format!("Operation cannot be fulfilled on {resource}{dot}{group} {name:?}: {cause}");
        let details =
            StatusDetails { kind: resource.into(), group: group.into(), name: name.into() };
        Self { details: Some(Box::new(details)), ..Self::new(409, "Conflict", message) }
    }

    /// An object that fails validation.
    pub fn invalid(kind: Kind, name: &str, causes: Vec<StatusCause>) -> Self {
        Self::invalid_as(kind.group(), kind.name(), name, causes)
    }

    /// As [`Self::invalid`], for what is no stored kind, such as a request's options.
    pub fn invalid_as(group: &str, kind: &str, name: &str, causes: Vec<StatusCause>) -> Self {
        let all: Vec<_> = causes.iter().map(|it| format!("{}: {}", it.field, it.message)).collect();
        let list = if all.len() == 1 { all.concat() } else { format!("[{}]", all.join(", ")) };
        let dot = if group.is_empty() { "" } else { "." };
        let message = format!("{kind}{dot}{group} {name:?} is invalid: {list}");
        let details = Some(Box::new(StatusDetails {
            kind: kind.into(),
            group: group.into(),
            name: name.into(),
        }));
        Self { details, causes, ..Self::new(422, "Invalid", message) }
    }

    /// Adds a cause.
    pub fn because(mut self, reason: &str, field: &str, message: impl Display) -> Self {
        let (reason, message, field) = (reason.into(), message.to_string(), field.to_owned());
        self.causes.push(StatusCause { reason, message, field });
        self
    }

    /// Takes over the `details` of another server's `Status`.
    pub fn with_details(mut self, details: &Value) -> Self {
        let text =
            |value: &Value, field: &str| value[field].as_str().unwrap_or_default().to_owned();
        for cause in details["causes"].as_array().into_iter().flatten() {
            self =
                self.because(&text(cause, "reason"), &text(cause, "field"), text(cause, "message"));
        }
        let [kind, group, name] = ["kind", "group", "name"].map(|field| text(details, field));
        Self {
            details: details.is_object().then(|| Box::new(StatusDetails { kind, group, name })),
            retry_after: details["retryAfterSeconds"].as_u64().map(Duration::from_secs),
            ..self
        }
    }

    /// The HTTP status with which a server reports it.
    pub fn http_code(&self) -> u16 {
        self.code.unwrap_or(500)
    }

    /// The `Status` object that tells a client.
    pub fn status(&self) -> Value {
        let mut status = json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "code": self.http_code(), "message": self.message,
        });
        if !self.reason.is_empty() {
            status["reason"] = json!(self.reason);
        }
        if let Some(details) = &self.details {
            status["details"] = json!(details);
        }
        let causes: Vec<_> =
            self.causes.iter().filter(|cause| cause.reason != StatusCause::UNDECODABLE).collect();
        if !causes.is_empty() {
            status["details"]["causes"] = json!(causes);
        }
        if let Some(delay) = self.retry_after {
            status["details"]["retryAfterSeconds"] = json!(delay.as_secs());
        }
        status
    }

    fn about(
        code: u16,
        reason: &str,
        kind: Kind,
        name: &str,
        say: impl Fn(&str) -> String,
    ) -> Self {
        let message = say(&format!("{} {name:?}", kind.qualified_plural()));
        let details = StatusDetails {
            kind: kind.plural().into(),
            group: kind.group().into(),
            name: name.into(),
        };
        Self { details: Some(Box::new(details)), ..Self::new(code, reason, message) }
    }
}

impl StatusError {
    const NOT_SENT: &str = "NotSent";

    /// Marks one that came before any of the request had left, such as a refused connection.
    pub fn not_sent(self) -> Self {
        Self { reason: Self::NOT_SENT.into(), ..self }
    }

    /// Whether the server never saw the request.
    pub fn was_not_sent(&self) -> bool {
        self.code.is_none() && self.reason == Self::NOT_SENT
    }

    /// Whether a write may have been applied all the same, or may yet be.
    pub fn leaves_doubt(&self) -> bool {
        !self.was_not_sent() && self.code.is_none_or(|code| code >= 500 || code == 408)
    }

    /// Whether the server may still be working on it, so that no read can tell how it ends.
    pub fn may_land_late(&self) -> bool {
        self.leaves_doubt() && self.code != Some(500)
    }

    /// Whether the server is too busy, and has no objection to the request itself.
    pub fn is_throttling(&self) -> bool {
        self.code == Some(429)
    }

    /// Whether the user may not make the request at all, whatever admission would say of it.
    pub fn is_unauthorized(&self) -> bool {
        let names_a_verb =
            self.message.contains(" cannot ") && self.message.contains(" resource \"");
        self.code == Some(401) || self.code == Some(403) && names_a_verb
    }

    /// Whether the object is not there. A proxy's or a webhook's 404 does not say so.
    pub fn is_not_found(&self) -> bool {
        self.code == Some(404) && self.reason == "NotFound"
    }

    /// Whether the name is taken, or the object is not as the request assumed.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    /// Whether nothing can be created because the namespace is being deleted.
    pub fn is_namespace_terminating(&self) -> bool {
        self.has_cause("NamespaceTerminating")
    }

    /// Whether one of its causes has this reason.
    pub fn has_cause(&self, reason: &str) -> bool {
        self.causes.iter().any(|cause| cause.reason == reason)
    }

    /// Which admission plugin refused, and why, if one did.
    pub fn admission(&self) -> Option<AdmissionError> {
        AdmissionError::read(&self.message)
    }
}
