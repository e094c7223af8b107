//! Requests to an API server and their replies, as values.

use serde::{Deserialize, Serialize};

use crate::status::StatusError;
use crate::{Key, Kind, ResourceVersion, Text};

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
    pub propagation_policy: Option<PropagationPolicy>,
    /// The old way to choose between [`PropagationPolicy::Orphan`] and [`PropagationPolicy::Background`].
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
    pub resource_version: Option<ResourceVersion>,
}

/// What becomes of the dependents of a deleted object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PropagationPolicy {
    /// They go after it.
    Background,
    /// They go before it.
    Foreground,
    /// They stay.
    Orphan,
}

impl PropagationPolicy {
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
pub type Reply = Result<String, StatusError>;
