//! The present state of every object.

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Interner, Key, Kind, Labels, ResourceVersion, Text};
use serde_json::Value;

use super::history::History;
use super::{Stored, WatchCacheEvent, has_pod_spec, predicate, print};
use crate::Fields;
use crate::errors::Result;
use crate::json::Edit;

#[derive(Default)]
pub(crate) struct Store {
    objects: BTreeMap<Kind, BTreeMap<Key, Arc<Stored>>>,
    history: History,
    /// For each version of a custom kind, the kind under which its objects are stored.
    storage_kinds: BTreeMap<Kind, Kind>,
    version: ResourceVersion,
    /// See [`Store::rules_changed`].
    rules_changed: u64,
    untaken: Vec<WatchCacheEvent>,
    pool: Interner,
}

impl Store {
    /// Makes the versions of a custom kind share their objects.
    pub(crate) fn set_storage_kind(&mut self, kind: Kind, storage_kind: Kind) {
        self.storage_kinds.insert(kind, storage_kind);
    }

    fn storage_kind(&self, kind: Kind) -> Kind {
        self.storage_kinds.get(&kind).copied().unwrap_or(kind)
    }

    pub(crate) fn get(&self, kind: Kind, key: &Key) -> Option<&Arc<Stored>> {
        self.objects.get(&self.storage_kind(kind))?.get(key)
    }

    pub(crate) fn find(&self, kind: Kind, key: &Key) -> Result<&Arc<Stored>> {
        self.get(kind, key).ok_or_else(|| StatusError::not_found(kind, &key.name))
    }

    /// The objects from this key on.
    pub(crate) fn from(&self, kind: Kind, start: Key) -> impl Iterator<Item = &Arc<Stored>> {
        let range = self.objects.get(&self.storage_kind(kind)).map(|all| all.range(start..));
        range.into_iter().flatten().map(|(_, object)| object)
    }

    pub(crate) fn in_namespace(
        &self,
        kind: Kind,
        namespace: &Text,
    ) -> impl Iterator<Item = &Arc<Stored>> {
        let start = Key { namespace: namespace.clone(), name: Text::default() };
        self.from(kind, start).take_while(move |it| it.key.namespace == *namespace)
    }

    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.objects.get(&self.storage_kind(kind)).map_or(0, BTreeMap::len)
    }

    pub(crate) fn version(&self) -> ResourceVersion {
        self.version
    }

    /// Rises with each change to an object that the admission of a pod might consult.
    pub(crate) fn rules_changed(&self) -> u64 {
        self.rules_changed
    }

    /// Refuses a version from the future.
    pub(crate) fn require_version(&self, version: ResourceVersion) -> Result<()> {
        if version <= self.version {
            return Ok(());
        }
        let cause = "Too large resource version";
        let message = format!("Timeout: {cause}: {version}, current: {}", self.version);
        Err(StatusError::new(504, "Timeout", message).because("ResourceVersionTooLarge", "", cause))
    }

    pub(crate) fn changes_since(
        &self,
        kind: Kind,
        version: ResourceVersion,
    ) -> Result<impl Iterator<Item = &WatchCacheEvent>> {
        let changes = self.history.since(self.storage_kind(kind), version)?;
        self.require_version(version)?;
        Ok(changes)
    }

    /// Stores an object under a new version, or records that this is its last state. With
    /// `same_spec`, the object is one from [`Stored::value_without_spec`], and gets that one's spec.
    pub(crate) fn put(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        same_spec: Option<&Stored>,
        is_deletion: bool,
    ) -> Result<Arc<Stored>> {
        let (kind, version) = (self.storage_kind(kind), ResourceVersion(self.version.0 + 1));
        object["metadata"].set("resourceVersion", version.to_string());
        let (metadata, all) = (&object["metadata"], self.objects.entry(kind).or_default());
        let (previous, uid) = (all.get(key).map(|it| &**it), metadata["uid"].text());
        let (model, pool) = (previous.or(same_spec), &mut self.pool);
        let object = Arc::new(Stored {
            key: previous.map_or(key, |it| &it.key).clone(),
            version,
            json: print(kind, object, same_spec, previous)?,
            uid: previous
                .filter(|it| it.uid == uid)
                .map_or_else(|| uid.into(), |it| it.uid.clone()),
            is_terminating: metadata["deletionTimestamp"].is_string(),
            labels: labels_of(metadata, model, pool),
            fields: predicate::selectable_values(kind, object, same_spec, model, pool),
        });
        let previous = if is_deletion {
            all.remove(key)
        } else {
            all.insert(key.clone(), Arc::clone(&object))
        };
        let is_unconsulted = has_pod_spec(kind)
            || matches!(kind, Kind::EVENT | Kind::ENDPOINTS | Kind::ENDPOINT_SLICE | Kind::LEASE);
        (self.version, self.rules_changed) =
            (version, self.rules_changed + u64::from(!is_unconsulted));
        let change = WatchCacheEvent { kind, object: Arc::clone(&object), is_deletion, previous };
        self.history.record(change.clone());
        self.untaken.push(change);
        Ok(object)
    }

    /// Undoes every change after `version`, and forgets the history, as a restore of etcd does.
    pub(crate) fn roll_back(&mut self, version: ResourceVersion) -> Result<()> {
        for WatchCacheEvent { kind, object, previous, .. } in self.history.roll_back(version)? {
            let all = self.objects.entry(kind).or_default();
            match previous {
                Some(previous) => all.insert(object.key.clone(), previous),
                None => all.remove(&object.key),
            };
        }
        (self.version, self.rules_changed) = (version, self.rules_changed + 1);
        self.untaken.clear();
        Ok(())
    }

    pub(crate) fn take_changes(&mut self) -> Vec<WatchCacheEvent> {
        std::mem::take(&mut self.untaken)
    }
}

/// They are most often those of `model`.
fn labels_of(metadata: &Value, model: Option<&Stored>, pool: &mut Interner) -> Labels {
    let given = || metadata["labels"].entries().map(|(key, value)| (&**key, value.text()));
    let known = model.map(|model| &model.labels);
    let same = known.filter(|it| it.iter().map(|(key, value)| (&**key, &**value)).eq(given()));
    same.cloned().unwrap_or_else(|| {
        let mut labels = given().collect();
        pool.share_labels(&mut labels);
        labels
    })
}
