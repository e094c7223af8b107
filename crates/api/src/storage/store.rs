//! Objects as JSON text, and the recent changes to each kind.

use serde::de::DeserializeOwned;
use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use rollcall_objects::status::StatusError;
use rollcall_objects::{Identity, Interner, Key, Kind, Labels, ResourceVersion, Text};
use serde_json::Value;

use super::{Unparsed, encoding, predicate};
use crate::Fields;
use crate::errors::Result;
use crate::json::Edit;

/// A watch that is further behind than either of these must list again.
const MAX_CHANGES: usize = 20_000;
const MAX_HISTORY_BYTES: usize = 24 << 20;

/// One state of one object.
#[derive(Debug)]
pub struct Stored {
    /// Where it is.
    pub key: Key,
    /// The change that gave it this state.
    pub version: ResourceVersion,
    /// The object.
    pub json: Arc<str>,
    uid: Text,
    /// Whether it has a `deletionTimestamp`.
    pub(crate) is_terminating: bool,
    pub(crate) labels: Labels,
    /// The values that field selectors can ask for.
    pub(super) fields: Box<[Text]>,
    /// What [`Stored::parsed`] has made of it.
    parsed: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Stored {
    /// Its key, UID and version, without parsing anything.
    pub fn identity(&self) -> Identity {
        Identity { key: self.key.clone(), uid: self.uid.clone(), version: self.version }
    }

    /// The object as a `T`, which `parse` makes once for each state. So what a write consults, such as
    /// roles and policies, needs no cache of its own.
    pub(crate) fn parsed<T: Any + Send + Sync>(
        &self,
        parse: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Arc<T>> {
        let known = || self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(parsed) = known().iter().find_map(|any| Arc::clone(any).downcast().ok()) {
            return Ok(parsed);
        }
        let parsed = Arc::new(parse(self)?);
        known().push(parsed.clone());
        Ok(parsed)
    }

    /// The object as a `T`, deserialized once for each state.
    pub(crate) fn view<T: Any + Send + Sync + DeserializeOwned>(&self) -> Result<Arc<T>> {
        self.parsed(|stored| serde_json::from_str(&stored.json).map_err(StatusError::internal))
    }
}

/// One change to one object.
#[derive(Clone, Debug)]
pub struct WatchCacheEvent {
    /// The object's kind.
    pub kind: Kind,
    /// Its new state, or its last one.
    pub object: Arc<Stored>,
    /// Whether it is gone.
    pub is_deletion: bool,
    pub(crate) previous: Option<Arc<Stored>>,
}

#[derive(Default)]
pub(crate) struct Store {
    resources: BTreeMap<Kind, ResourceStore>,
    /// For each version of a custom kind, the kind under which its objects are stored.
    storage_kinds: BTreeMap<Kind, Kind>,
    version: ResourceVersion,
    untaken: Vec<WatchCacheEvent>,
    pool: Interner,
}

/// The objects of one kind, and their recent changes.
#[derive(Default)]
struct ResourceStore {
    objects: BTreeMap<Key, Arc<Stored>>,
    history: VecDeque<WatchCacheEvent>,
    history_bytes: usize,
    /// The latest change that is no longer in the history.
    compacted: ResourceVersion,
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
        self.resources.get(&self.storage_kind(kind))?.objects.get(key)
    }

    pub(crate) fn find(&self, kind: Kind, key: &Key) -> Result<&Arc<Stored>> {
        self.get(kind, key).ok_or_else(|| StatusError::not_found(kind, &key.name))
    }

    /// The objects from this key on.
    pub(crate) fn from(&self, kind: Kind, start: Key) -> impl Iterator<Item = &Arc<Stored>> {
        let range = self
            .resources
            .get(&self.storage_kind(kind))
            .map(|resource| resource.objects.range(start..));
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
        self.resources.get(&self.storage_kind(kind)).map_or(0, |resource| resource.objects.len())
    }

    pub(crate) fn version(&self) -> ResourceVersion {
        self.version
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
        let resource = self.resources.get(&self.storage_kind(kind));
        if let Some(oldest) = resource.map(|it| it.compacted).filter(|oldest| *oldest > version) {
            return Err(StatusError::new(
                410,
                "Expired",
                format!("too old resource version: {version} ({oldest})"),
            ));
        }
        self.require_version(version)?;
        Ok(resource.into_iter().flat_map(move |ResourceStore { history, .. }| {
            history.range(history.partition_point(|change| change.object.version <= version)..)
        }))
    }

    /// Stores an object under a new version, or records that this is its last state.
    pub(crate) fn put(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        unparsed: Option<&Unparsed>,
        is_deletion: bool,
    ) -> Result<Arc<str>> {
        let kind = self.storage_kind(kind);
        self.version.0 += 1;
        object["metadata"].set("resourceVersion", self.version.to_string());
        let (metadata, previous) = (&object["metadata"], self.get(kind, key).map(|it| &**it));
        let uid = metadata["uid"].text();
        let mut stored = Stored {
            key: key.clone(),
            version: self.version,
            json: encoding::encode(kind, object, unparsed)?,
            uid: previous
                .filter(|it| it.uid == uid)
                .map_or_else(|| uid.into(), |it| it.uid.clone()),
            is_terminating: metadata["deletionTimestamp"].is_string(),
            labels: metadata["labels"].entries().map(|(key, it)| (&**key, it.text())).collect(),
            fields: predicate::selectable_values(
                kind,
                object,
                previous.filter(|_| unparsed.is_some() && object["spec"].is_null()),
            ),
            parsed: Mutex::default(),
        };
        self.pool.share_labels(&mut stored.labels);
        stored.fields.iter_mut().for_each(|value| self.pool.share_text(value));
        let object = Arc::new(stored);

        let resource = self.resources.entry(kind).or_default();
        let previous = if is_deletion {
            resource.objects.remove(key)
        } else {
            resource.objects.insert(key.clone(), Arc::clone(&object))
        };
        let json = Arc::clone(&object.json);
        let change = WatchCacheEvent { kind, object, is_deletion, previous };
        resource.record(change.clone());
        self.untaken.push(change);
        Ok(json)
    }

    /// Undoes every change after `version`, and forgets the history, as a restore of etcd does.
    pub(crate) fn roll_back(&mut self, version: ResourceVersion) -> Result<()> {
        self.resources.keys().try_for_each(|kind| self.changes_since(*kind, version).map(drop))?;
        for resource in self.resources.values_mut() {
            let lost =
                resource.history.drain(..).rev().take_while(|it| it.object.version > version);
            for WatchCacheEvent { object, previous, .. } in lost {
                match previous {
                    Some(previous) => resource.objects.insert(object.key.clone(), previous),
                    None => resource.objects.remove(&object.key),
                };
            }
            (resource.history_bytes, resource.compacted) = (0, version);
        }
        self.version = version;
        self.untaken.clear();
        Ok(())
    }

    pub(crate) fn take_changes(&mut self) -> Vec<WatchCacheEvent> {
        std::mem::take(&mut self.untaken)
    }
}

impl ResourceStore {
    fn record(&mut self, change: WatchCacheEvent) {
        self.history_bytes += change.object.json.len();
        self.history.push_back(change);
        while (self.history.len() > MAX_CHANGES || self.history_bytes > MAX_HISTORY_BYTES)
            && let Some(oldest) = self.history.pop_front()
        {
            self.history_bytes -= oldest.object.json.len();
            self.compacted = oldest.object.version;
        }
    }
}
