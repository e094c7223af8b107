//! One state of one object, as JSON text with what selectors ask of it.

use std::any::Any;
use std::sync::Arc;

use rollcall_objects::codec::{Json, SharedSpec};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Identity, Key, Kind, Labels, ResourceVersion, Text};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::errors::Result;

/// One state of one object.
#[derive(Debug)]
pub struct Stored {
    /// Where it is.
    pub key: Key,
    /// The change that gave it this state.
    pub version: ResourceVersion,
    /// The object.
    pub json: Json,
    pub(crate) uid: Text,
    /// Whether it has a `deletionTimestamp`.
    pub(crate) is_terminating: bool,
    pub(crate) labels: Labels,
    /// The values that field selectors can ask for.
    pub(super) fields: Box<[Text]>,
}

impl Stored {
    /// Its key, UID and version, without parsing anything.
    pub fn identity(&self) -> Identity {
        Identity { key: self.key.clone(), uid: self.uid.clone(), version: self.version }
    }

    /// The object, parsed.
    pub fn value(&self) -> Result<Value> {
        self.json.parse().map_err(StatusError::internal)
    }

    /// The same, but of a pod's or a workload's spec it has only `nodeName`.
    pub(crate) fn value_without_spec(&self) -> Result<Value> {
        self.json.head().parse().map_err(StatusError::internal)
    }

    /// The fields that `T` has of a pod's or a workload's spec, read once for all that share it.
    pub(crate) fn spec<T: Any + Send + Sync + DeserializeOwned + Default>(&self) -> Result<Arc<T>> {
        let view = self.json.spec().map(|spec| spec.view()).transpose();
        view.map(Option::unwrap_or_default).map_err(StatusError::internal)
    }

    /// The object as a `T`, which `parse` makes once for each state. So what a write consults, such as
    /// roles and policies, needs no cache of its own.
    pub(crate) fn parsed<T: Any + Send + Sync>(
        &self,
        parse: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Arc<T>> {
        self.json.memo().get_or_try(|| parse(self))
    }

    /// The object as a `T`, deserialized once for each state.
    pub(crate) fn view<T: Any + Send + Sync + DeserializeOwned>(&self) -> Result<Arc<T>> {
        self.parsed(|stored| stored.json.parse().map_err(StatusError::internal))
    }
}

/// Pods and workloads. Their spec is large, and is kept apart.
pub(crate) fn has_pod_spec(kind: Kind) -> bool {
    matches!(kind, Kind::POD | Kind::REPLICATION_CONTROLLER)
        || matches!(kind.group(), "apps" | "batch")
}

/// An object as it is stored. It has the spec of `same_spec`, if there is one, in place of its own.
/// A spec that equals that of `previous` is shared with it.
pub(crate) fn print(
    kind: Kind,
    object: &Value,
    same_spec: Option<&Stored>,
    previous: Option<&Stored>,
) -> Result<Json> {
    let spec = match same_spec.and_then(|stored| stored.json.spec()) {
        None if has_pod_spec(kind) => {
            let earlier = previous.and_then(|stored| stored.json.spec());
            SharedSpec::of(object).map_err(StatusError::internal)?.map(|own| {
                let equal = earlier.filter(|earlier| earlier.text() == own.text());
                equal.map_or_else(|| Arc::new(own), Arc::clone)
            })
        }
        shared => shared.cloned(),
    };
    let json = Json::print(object, spec).map_err(StatusError::internal)?;
    // Clients compare a revision's data byte for byte with what Go would write.
    Ok(if kind == Kind::CONTROLLER_REVISION { json.escaped_like_go() } else { json })
}
