//! Lets watchers send changes in the order of their writes, whatever their kinds.
//!
//! Controllers make many writes between two turns of the watchers. If each watcher then sent all of
//! its own, a client could hear of a pod before its ReplicaSet.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rollcall_api::Api;
use rollcall_objects::{Kind, ResourceVersion};
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct Publisher {
    /// Watchers send nothing later than this.
    published: AtomicU64,
    /// Wakes the watchers of each kind.
    kinds: Mutex<BTreeMap<Kind, watch::Sender<()>>>,
}

/// The changes that are not yet published.
pub(crate) struct Batch {
    /// Those of watched kinds, in order.
    changes: Vec<(ResourceVersion, Kind)>,
    watched: Vec<Kind>,
    latest: ResourceVersion,
}

impl Publisher {
    /// The latest version that watchers may send.
    pub(crate) fn published(&self) -> ResourceVersion {
        ResourceVersion(self.published.load(Ordering::Relaxed))
    }

    /// Tells of changes to one kind.
    pub(crate) fn subscribe_to(&self, kind: Kind) -> watch::Receiver<()> {
        self.kinds().entry(kind).or_default().subscribe()
    }

    /// What has changed since the last batch was published.
    pub(crate) fn collect(&self, api: &Api) -> Batch {
        let (published, latest, mut changes) = (self.published(), api.version(), Vec::new());
        let mut kinds = self.kinds();
        kinds.retain(|_, watchers| !watchers.is_closed());
        for kind in kinds.keys().copied().filter(|_| latest > published) {
            match api.changes_since(kind, published) {
                Ok(since) => changes.extend(since.map(|change| (change.object.version, kind))),
                // Its watchers get the same error when they wake.
                Err(_) => changes.push((latest, kind)),
            }
        }
        changes.sort_unstable();
        Batch { changes, watched: kinds.keys().copied().collect(), latest }
    }

    /// After each run of changes to one kind, its watchers and their connections have a turn.
    pub(crate) async fn publish(&self, batch: Batch) {
        let runs = batch.changes.chunk_by(|one, other| one.1 == other.1);
        for &(version, kind) in runs.filter_map(<[_]>::last) {
            self.advance(version, Some(kind), &batch);
            tokio::task::yield_now().await;
        }
        self.advance(batch.latest, None, &batch);
    }

    fn advance(&self, version: ResourceVersion, changed: Option<Kind>, batch: &Batch) {
        self.published.store(version.0, Ordering::Relaxed);
        // A watch may have begun meanwhile, of a kind whose changes the batch lacks.
        let is_due =
            |kind: &Kind| changed == Some(*kind) || batch.watched.binary_search(kind).is_err();
        self.kinds()
            .iter()
            .filter(|(kind, _)| is_due(kind))
            .for_each(|(_, watchers)| watchers.send_replace(()));
    }

    fn kinds(&self) -> MutexGuard<'_, BTreeMap<Kind, watch::Sender<()>>> {
        self.kinds.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rollcall_api::{ApiConfig, WriteOptions};
    use rollcall_objects::Time;
    use serde_json::json;
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn the_watchers_of_two_kinds_wake_in_the_order_of_the_writes() {
        let (publisher, (sender, mut woken)) =
            (Arc::new(Publisher::default()), mpsc::unbounded_channel());
        for kind in [Kind::NAMESPACE, Kind::NODE] {
            let (mut changes, publisher, sender) =
                (publisher.subscribe_to(kind), Arc::clone(&publisher), sender.clone());
            tokio::spawn(async move {
                while changes.changed().await.is_ok() {
                    sender.send((kind, publisher.published().0)).unwrap();
                }
            });
        }
        let mut api = Api::new(0, ApiConfig::default());
        for (kind, name) in
            [(Kind::NODE, "a"), (Kind::NAMESPACE, "b"), (Kind::NAMESPACE, "c"), (Kind::NODE, "d")]
        {
            api.create(
                kind,
                "",
                json!({"metadata": {"name": name}}),
                WriteOptions::default(),
                Time::default(),
            )
            .unwrap();
        }
        publisher.publish(publisher.collect(&api)).await;
        for expected in [(Kind::NODE, 1), (Kind::NAMESPACE, 3), (Kind::NODE, 4)] {
            assert_eq!(woken.try_recv(), Ok(expected));
        }
    }
}
