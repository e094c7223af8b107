//! Requests to an API server and their replies, as values.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Key, Kind, Text, Version};

/// A request about one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The object's kind.
    pub kind: Kind,
    /// The object's namespace and name.
    pub key: Key,
    /// What to do with it.
    pub action: Action,
}

/// What a [`Request`] does. Bodies are JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Reads the latest state.
    Get,
    /// Reads the `scale` subresource of an object whose resource the driver must discover. The
    /// request's own kind is [`Kind::ANY`].
    GetScale {
        /// The object's group and version, as in an owner reference.
        api_version: Text,
        /// Its kind, likewise.
        kind: Text,
    },
    /// Creates this object.
    Create(String),
    /// Applies this merge patch (RFC 7386).
    Patch(String),
    /// Applies this merge patch through the `status` subresource.
    PatchStatus(String),
    /// Posts this Binding to a pod's `binding` subresource. The reply is a `Status`.
    Bind(String),
    /// Puts this namespace to its `finalize` subresource.
    Finalize(String),
    /// Deletes it. The reply is its last state, or a `Status` if it is gone.
    Delete(DeleteOptions),
}

impl Action {
    /// The verb that RBAC must allow.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Get | Self::GetScale { .. } => "get",
            Self::Create(_) | Self::Bind(_) => "create",
            Self::Patch(_) | Self::PatchStatus(_) => "patch",
            Self::Finalize(_) => "update",
            Self::Delete(_) => "delete",
        }
    }

    /// Whether it changes nothing.
    pub fn is_read(&self) -> bool {
        self.verb() == "get"
    }

    /// The subresource that it goes through.
    pub fn subresource(&self) -> Option<&'static str> {
        match self {
            Self::PatchStatus(_) => Some("status"),
            Self::GetScale { .. } => Some("scale"),
            Self::Bind(_) => Some("binding"),
            Self::Finalize(_) => Some("finalize"),
            _ => None,
        }
    }
}

/// How to delete an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeleteOptions {
    /// What must still be true of the object.
    pub preconditions: Preconditions,
    /// Overrides a pod's own grace period.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grace_period_seconds: Option<u32>,
    /// What becomes of its dependents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propagation_policy: Option<Propagation>,
    /// The old way to choose between [`Propagation::Orphan`] and [`Propagation::Background`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orphan_dependents: Option<bool>,
}

/// What must be true of an object for it to be deleted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Preconditions {
    /// It is this very object, and not a later one of its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<Text>,
    /// Nobody has changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<Version>,
}

/// What becomes of the dependents of a deleted object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Propagation {
    /// They go after it.
    Background,
    /// They go before it.
    Foreground,
    /// They stay.
    Orphan,
}

impl Propagation {
    /// The finalizer that keeps the object until the garbage collector has seen to its dependents.
    pub fn finalizer(self) -> Option<&'static str> {
        match self {
            Self::Background => None,
            Self::Foreground => Some("foregroundDeletion"),
            Self::Orphan => Some("orphan"),
        }
    }
}

/// The JSON that the server answered with, or why the request failed.
pub type Reply = Result<String, Failure>;

/// A request that was refused, or whose answer never came.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The HTTP status, if there was an answer.
    pub code: Option<u16>,
    /// The server's word for it, such as `AlreadyExists`.
    pub reason: Text,
    /// The explanation, for people.
    pub message: String,
    /// The `reason` of each detailed cause, such as `NamespaceTerminating`.
    pub causes: Vec<Text>,
    /// How long the server asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl Failure {
    const NOT_SENT: &str = "NotSent";

    /// An answer from the server.
    pub fn refused(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { code: Some(code), reason: reason.into(), ..Self::unanswered(message) }
    }

    /// A timeout or a broken connection.
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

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
        self.causes.iter().any(|cause| *cause == "NamespaceTerminating")
    }
}
