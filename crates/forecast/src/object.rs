//! Objects of any kind.

use std::fmt;

use rollcall_objects::{Key, Kind, Text};
use serde_json::Value;

/// Which object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectRef {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace and name.
    pub key: Key,
}

impl ObjectRef {
    /// The object of this name that one in this namespace would mean.
    pub(crate) fn new(kind: Kind, namespace: &str, name: impl Into<Text>) -> Self {
        Self { kind, key: Key::new(if kind.is_namespaced() { namespace } else { "" }, name) }
    }

    /// As kubectl takes it: `deployment/web`.
    pub(crate) fn for_kubectl(&self) -> String {
        format!("{}/{}", self.kind.name().to_lowercase(), self.key.name)
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}

/// An object as it is to be sent to the in-memory API.
#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) name: ObjectRef,
    pub(crate) value: Value,
}
