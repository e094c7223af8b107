//! The recent changes to each kind, from which watches and paged lists go on.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, ResourceVersion};

use super::Stored;
use crate::errors::Result;

/// A watch that is further behind than this in its own kind must list again.
const MAX_CHANGES: usize = 20_000;
/// For all kinds together. The one that has most gives way, so a quiet one keeps its history.
const MAX_BYTES: usize = 24 << 20;
/// What a state takes besides its text.
const OVERHEAD_BYTES: usize = 400;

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
pub(super) struct History {
    kinds: BTreeMap<Kind, Changes>,
    bytes: usize,
}

#[derive(Default)]
struct Changes {
    /// Each with the bytes that it counts for.
    events: VecDeque<(WatchCacheEvent, usize)>,
    bytes: usize,
    /// The latest change that is no longer among them.
    compacted: ResourceVersion,
}

impl History {
    pub(super) fn record(&mut self, change: WatchCacheEvent) {
        // Any other state is in the store, or is the previous one of a later change.
        let kept = change.previous.iter().chain(change.is_deletion.then_some(&change.object));
        let bytes = size_of::<WatchCacheEvent>() + kept.map(|it| bytes_of(it)).sum::<usize>();
        let changes = self.kinds.entry(change.kind).or_default();
        changes.events.push_back((change, bytes));
        changes.bytes += bytes;
        self.bytes += bytes;
        self.bytes -= changes.shorten(|it| it.events.len() > MAX_CHANGES);
        while self.bytes > MAX_BYTES
            && let Some(largest) = self.kinds.values_mut().max_by_key(|it| it.bytes)
        {
            // Many at once, so that few writes search for the largest.
            let kept = largest.bytes - largest.bytes.div_ceil(32);
            self.bytes -= largest.shorten(|it| it.bytes > kept);
        }
    }

    pub(super) fn since(
        &self,
        kind: Kind,
        version: ResourceVersion,
    ) -> Result<impl Iterator<Item = &WatchCacheEvent>> {
        let changes = self.kinds.get(&kind);
        if let Some(oldest) = changes.map(|it| it.compacted).filter(|oldest| *oldest > version) {
            let message = format!("too old resource version: {version} ({oldest})");
            return Err(StatusError::new(410, "Expired", message));
        }
        let events = changes.into_iter().flat_map(move |Changes { events, .. }| {
            events.range(events.partition_point(|(change, _)| change.object.version <= version)..)
        });
        Ok(events.map(|(change, _)| change))
    }

    /// Forgets everything, and gives the changes after a version, the latest of each kind first.
    pub(super) fn roll_back(&mut self, version: ResourceVersion) -> Result<Vec<WatchCacheEvent>> {
        self.kinds.keys().try_for_each(|kind| self.since(*kind, version).map(drop))?;
        self.bytes = 0;
        let lost = self.kinds.values_mut().flat_map(|changes| {
            let old =
                std::mem::replace(changes, Changes { compacted: version, ..Changes::default() });
            let latest_first = old.events.into_iter().rev().map(|(change, _)| change);
            latest_first.take_while(|change| change.object.version > version)
        });
        Ok(lost.collect())
    }
}

fn bytes_of(Stored { json, .. }: &Stored) -> usize {
    let spec = json.spec().map_or(0, |spec| spec.text().len() / Arc::strong_count(spec));
    OVERHEAD_BYTES + json.head().len() + spec
}

impl Changes {
    /// Drops the oldest for as long as it is too long, and says how many bytes that frees.
    fn shorten(&mut self, is_too_long: impl Fn(&Self) -> bool) -> usize {
        let before = self.bytes;
        while is_too_long(self)
            && let Some((oldest, bytes)) = self.events.pop_front()
        {
            (self.bytes, self.compacted) = (self.bytes - bytes, oldest.object.version);
        }
        before - self.bytes
    }
}

#[cfg(test)]
mod tests {
    use rollcall_objects::Key;
    use serde_json::json;

    use super::*;
    use crate::storage::Store;

    #[test]
    fn the_states_that_only_the_history_keeps_stay_within_its_bound() {
        let (mut store, mut states, data) = (Store::default(), Vec::new(), "x".repeat(1 << 20));
        for is_deletion in [false, true] {
            for number in 0..24 {
                let (key, mut object) =
                    (Key::new("lab", number.to_string()), json!({"metadata": {}, "data": data}));
                let state = store.put(Kind::CONFIG_MAP, &key, &mut object, None, is_deletion);
                states.push(Arc::downgrade(&state.unwrap()));
            }
        }
        store.take_changes();
        let kept = states.iter().filter(|state| state.strong_count() > 0).count() * data.len();
        assert!((MAX_BYTES * 3 / 4..=MAX_BYTES).contains(&kept), "{kept}");
    }
}
