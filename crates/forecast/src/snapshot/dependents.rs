//! Finds what a workload controls, without a search of its namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::{Key, Kind, ObjectMeta, Text};

use super::{AnyWorkload, PodRevision, Snapshot, SnapshotPod, WorkloadHistory};
use crate::object::ObjectRef;

/// The names of objects, by their kind, their namespace and the UID of their controller, which is
/// empty if they have none. No name is ever taken out, so a reader checks the object that it finds.
#[derive(Clone, Default)]
pub(super) struct Dependents(BTreeMap<ObjectRef, BTreeSet<Text>>);

impl Dependents {
    pub(super) fn add(&mut self, name: &ObjectRef, meta: &ObjectMeta) {
        let uid = meta.controller().map(|owner| owner.uid.clone()).unwrap_or_default();
        let place = ObjectRef { kind: name.kind, key: name.key.sibling(uid) };
        self.0.entry(place).or_default().insert(name.key.name.clone());
    }
}

impl Snapshot {
    /// The objects of a kind that one of these UIDs may control, in order of name.
    pub(crate) fn dependents<'a>(
        &self,
        kind: Kind,
        namespace: &Text,
        uids: impl IntoIterator<Item = &'a Text>,
    ) -> Vec<ObjectRef> {
        let named = |name: &Text| ObjectRef { kind, key: Key::new(namespace, name) };
        let found = uids.into_iter().filter_map(|uid| self.dependents.0.get(&named(uid)));
        let mut names: Vec<_> = found.flatten().collect();
        names.sort();
        names.dedup();
        names.into_iter().map(named).collect()
    }

    /// The objects of a kind that a workload may control, or adopt.
    pub(crate) fn claimable(&self, kind: Kind, workload: &AnyWorkload) -> Vec<ObjectRef> {
        self.dependents(kind, &workload.name.key.namespace, [&workload.meta.uid, &Text::default()])
    }

    /// The pods that a workload or its ReplicaSets may control or adopt, finished or not.
    pub(crate) fn pods_near<'a>(
        &'a self,
        history: &WorkloadHistory,
    ) -> impl Iterator<Item = &'a Arc<SnapshotPod>> + use<'a> {
        let (workload, none) = (&history.workload, Text::default());
        let uids = history.sets.keys().chain([&workload.meta.uid, &none]);
        let names = self.dependents(Kind::POD, &workload.name.key.namespace, uids);
        names.into_iter().filter_map(|name| self.pods.get(&name.key))
    }

    /// The pods of a workload that have not finished, each with its place in the history.
    pub(crate) fn pods_of<'a>(
        &'a self,
        history: &'a WorkloadHistory,
    ) -> impl Iterator<Item = (&'a SnapshotPod, PodRevision)> {
        let running = self.pods_near(history).filter(|it| !it.pod.is_finished());
        running.filter_map(|it| Some((&**it, history.revision(&it.pod)?)))
    }
}
