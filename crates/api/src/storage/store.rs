//! Objects as encoded bytes, and the recent changes to each kind.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Interner, Key, Kind, Labels, ResourceVersion, Text};
use serde_json::Value;

use super::{encoding, filter};
use crate::Fields;
use crate::json::Edit;

/// A watch that is further behind than either of these must list again.
const MOST_CHANGES: usize = 20_000;
const MOST_HISTORY_BYTES: usize = 24 << 20;

/// One state of one object.
#[derive(Debug)]
pub struct Stored {
    /// Where it is.
    pub key: Key,
    /// The change that gave it this state.
    pub version: ResourceVersion,
    /// The object.
    pub json: Arc<str>,
    /// Where in it the containers or the template are, or an empty range.
    pub(super) bulk: Range<usize>,
    pub(crate) labels: Labels,
    /// The values that field selectors can ask for.
    pub(super) fields: Box<[Text]>,
}

/// One change to one object.
#[derive(Clone, Debug)]
pub struct Change {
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
    shelves: BTreeMap<Kind, Shelf>,
    /// The shelf of each version of a custom kind.
    homes: BTreeMap<Kind, Kind>,
    version: ResourceVersion,
    untaken: Vec<Change>,
    pool: Interner,
}

#[derive(Default)]
struct Shelf {
    objects: BTreeMap<Key, Arc<Stored>>,
    history: VecDeque<Change>,
    history_bytes: usize,
    /// The latest change that is no longer in the history.
    forgotten: ResourceVersion,
}

impl Store {
    /// From now on, keeps one kind's objects among another's.
    pub(crate) fn house(&mut self, kind: Kind, home: Kind) {
        self.homes.insert(kind, home);
    }

    fn home(&self, kind: Kind) -> Kind {
        self.homes.get(&kind).copied().unwrap_or(kind)
    }

    pub(crate) fn get(&self, kind: Kind, key: &Key) -> Option<&Arc<Stored>> {
        self.shelves.get(&self.home(kind))?.objects.get(key)
    }

    pub(crate) fn find(&self, kind: Kind, key: &Key) -> Result<&Arc<Stored>, StatusError> {
        self.get(kind, key).ok_or_else(|| StatusError::not_found(kind, &key.name))
    }

    /// The objects from this key on.
    pub(crate) fn from(&self, kind: Kind, start: Key) -> impl Iterator<Item = &Arc<Stored>> {
        let range = self.shelves.get(&self.home(kind)).map(|shelf| shelf.objects.range(start..));
        range.into_iter().flatten().map(|(_, object)| object)
    }

    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.shelves.get(&self.home(kind)).map_or(0, |shelf| shelf.objects.len())
    }

    pub(crate) fn version(&self) -> ResourceVersion {
        self.version
    }

    /// Refuses a version from the future.
    pub(crate) fn require_version(&self, version: ResourceVersion) -> Result<(), StatusError> {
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
    ) -> Result<impl Iterator<Item = &Change>, StatusError> {
        let shelf = self.shelves.get(&self.home(kind));
        if let Some(oldest) = shelf.map(|it| it.forgotten).filter(|oldest| *oldest > version) {
            return Err(StatusError::new(
                410,
                "Expired",
                format!("too old resource version: {version} ({oldest})"),
            ));
        }
        self.require_version(version)?;
        Ok(shelf.into_iter().flat_map(move |Shelf { history, .. }| {
            history.range(history.partition_point(|change| change.object.version <= version)..)
        }))
    }

    /// Stores an object under a new version, or records that this is its last state.
    pub(crate) fn put(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        is_deletion: bool,
    ) -> Arc<str> {
        let kind = self.home(kind);
        self.version.0 += 1;
        object["metadata"].set("resourceVersion", self.version.to_string());
        let mut labels =
            object["metadata"]["labels"].entries().map(|(key, it)| (&**key, it.text())).collect();
        self.pool.share_labels(&mut labels);
        let mut fields = filter::selectable_values(kind, object);
        fields.iter_mut().for_each(|value| self.pool.share_text(value));
        let (json, bulk) = encoding::encode(kind, object, self.get(kind, key).map(|it| &**it));
        let object = Arc::new(Stored {
            key: key.clone(),
            version: self.version,
            json,
            bulk,
            labels,
            fields,
        });

        let shelf = self.shelves.entry(kind).or_default();
        let previous = if is_deletion {
            shelf.objects.remove(key)
        } else {
            shelf.objects.insert(key.clone(), Arc::clone(&object))
        };
        let json = Arc::clone(&object.json);
        let change = Change { kind, object, is_deletion, previous };
        shelf.remember(change.clone());
        self.untaken.push(change);
        json
    }

    /// Undoes every change after `version`, and forgets the history, as a restore of etcd does.
    pub(crate) fn roll_back(&mut self, version: ResourceVersion) -> Result<(), StatusError> {
        self.shelves.keys().try_for_each(|kind| self.changes_since(*kind, version).map(drop))?;
        for shelf in self.shelves.values_mut() {
            let lost = shelf.history.drain(..).rev().take_while(|it| it.object.version > version);
            for Change { object, previous, .. } in lost {
                match previous {
                    Some(previous) => shelf.objects.insert(object.key.clone(), previous),
                    None => shelf.objects.remove(&object.key),
                };
            }
            (shelf.history_bytes, shelf.forgotten) = (0, version);
        }
        self.version = version;
        self.untaken.clear();
        Ok(())
    }

    pub(crate) fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.untaken)
    }
}

impl Shelf {
    fn remember(&mut self, change: Change) {
        self.history_bytes += change.object.json.len();
        self.history.push_back(change);
        while (self.history.len() > MOST_CHANGES || self.history_bytes > MOST_HISTORY_BYTES)
            && let Some(oldest) = self.history.pop_front()
        {
            self.history_bytes -= oldest.object.json.len();
            self.forgotten = oldest.object.version;
        }
    }
}
