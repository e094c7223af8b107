//! Encoded objects, and the record of their changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_objects::{Failure, Key, Kind, Version};
use serde_json::{Value, json};

use crate::errors;

/// One change to one object.
#[derive(Clone, Debug)]
pub struct Change {
    /// The object's kind.
    pub kind: Kind,
    /// Its new state, or its last one.
    pub json: Arc<str>,
    /// Whether it is gone.
    pub is_deletion: bool,
}

#[derive(Default)]
pub(crate) struct Store {
    objects: BTreeMap<Kind, BTreeMap<Key, Arc<str>>>,
    version: Version,
    changes: Vec<Change>,
}

impl Store {
    pub(crate) fn get(&self, kind: Kind, key: &Key) -> Option<&str> {
        self.objects.get(&kind)?.get(key).map(|json| &**json)
    }

    pub(crate) fn load(&self, kind: Kind, key: &Key) -> Result<Value, Failure> {
        let json = self.get(kind, key).ok_or_else(|| errors::not_found(kind, key))?;
        serde_json::from_str(json).map_err(errors::internal)
    }

    pub(crate) fn list(&self, kind: Kind) -> impl Iterator<Item = (&Key, &str)> {
        self.objects.get(&kind).into_iter().flatten().map(|(key, json)| (key, &**json))
    }

    pub(crate) fn version(&self) -> Version {
        self.version
    }

    /// Stores an object under a new version, and returns it as stored.
    pub(crate) fn put(&mut self, kind: Kind, key: &Key, object: Value) -> String {
        let json = self.record(kind, object, false);
        self.objects.entry(kind).or_default().insert(key.clone(), Arc::clone(&json));
        json.to_string()
    }

    /// Removes an object, and returns its last state.
    pub(crate) fn remove(&mut self, kind: Kind, key: &Key, object: Value) -> String {
        self.objects.entry(kind).or_default().remove(key);
        self.record(kind, object, true).to_string()
    }

    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    fn record(&mut self, kind: Kind, mut object: Value, is_deletion: bool) -> Arc<str> {
        self.version.0 += 1;
        object["metadata"]["resourceVersion"] = json!(self.version);
        let json = Arc::from(object.to_string());
        self.changes.push(Change { kind, json: Arc::clone(&json), is_deletion });
        json
    }
}
