//! Which pods are a workload's, and of which revision. [`revisions`] says which is current.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::apps::ControllerRevision;
use rollcall_objects::pod::{Pod, PodTemplate};
use rollcall_objects::{Key, Kind, ObjectMeta, Text};
use rollcall_workloads::revisions::{self, ControllerRevisions, CurrentRevision, HASH_LABEL};

use super::{AnyWorkload, Snapshot, TypedWorkload};
use crate::object::ObjectRef;

/// A workload with its ReplicaSets or its ControllerRevisions.
#[derive(Clone)]
pub(crate) struct WorkloadHistory {
    pub(crate) workload: Arc<AnyWorkload>,
    /// By UID.
    pub(crate) sets: BTreeMap<Text, Arc<AnyWorkload>>,
    pub(super) controller_revisions: BTreeMap<Key, ControllerRevision>,
    /// One pod of each revision that a StatefulSet had at first, which may be lost.
    samples: Vec<ObjectMeta>,
    current_set: Option<Text>,
    current: CurrentRevision,
    /// The number of each ControllerRevision, by what its pods are labelled with.
    numbers: BTreeMap<Text, i64>,
    /// The number of the present template, or 0.
    pub(crate) current_number: i64,
}

/// The revision that a pod is of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PodRevision {
    pub(crate) is_current: bool,
    /// 0 if it is not known.
    pub(crate) number: i64,
}

/// A ReplicaSet or a ControllerRevision.
#[derive(Clone, Copy)]
pub(crate) struct StoredRevision<'a> {
    pub(crate) number: i64,
    pub(crate) meta: &'a ObjectMeta,
    pub(crate) template: &'a PodTemplate,
}

impl WorkloadHistory {
    pub(crate) fn of(
        workload: &Arc<AnyWorkload>,
        snapshot: &Snapshot,
    ) -> Result<Self, serde_json::Error> {
        let (sets, controller_revisions, samples, current_set, current, numbers) =
            Default::default();
        let mut history = Self {
            workload: Arc::clone(workload),
            sets,
            controller_revisions,
            samples,
            current_set,
            current,
            numbers,
            current_number: 0,
        };
        let sets = snapshot.claimable(Kind::REPLICA_SET, workload);
        let sets = sets.iter().filter_map(|name| snapshot.workloads.get(name));
        sets.for_each(|set| _ = history.keep_set(set));
        if workload.is(Kind::DAEMON_SET) || workload.is(Kind::STATEFUL_SET) {
            let revisions = snapshot.claimable(Kind::CONTROLLER_REVISION, workload);
            for json in revisions.iter().filter_map(|name| snapshot.others.get(name)) {
                history.keep_revision(&serde_json::from_str(json)?);
            }
            let pods = snapshot
                .pods_near(&history)
                .map(|it| &it.pod.meta)
                .filter(|it| workload.claims(it));
            let by_hash: BTreeMap<_, _> =
                pods.map(|pod| (pod.labels.get(HASH_LABEL), pod)).collect();
            history.samples = by_hash.into_values().cloned().collect();
        }
        history.find_current().map(|()| history)
    }

    /// The same history, for the workload as a server has stored it.
    pub(crate) fn with(&self, workload: Arc<AnyWorkload>) -> Result<Self, serde_json::Error> {
        let mut history = Self { workload, ..self.clone() };
        history.find_current().map(|()| history)
    }

    /// The objects that hold it.
    pub(crate) fn objects(&self) -> impl Iterator<Item = ObjectRef> {
        let revision = |key: &Key| ObjectRef { kind: Kind::CONTROLLER_REVISION, key: key.clone() };
        self.sets
            .values()
            .map(|set| set.name.clone())
            .chain(self.controller_revisions.keys().map(revision))
    }

    pub(crate) fn add_set(&mut self, set: &Arc<AnyWorkload>) -> Result<(), serde_json::Error> {
        if self.keep_set(set) { self.find_current() } else { Ok(()) }
    }

    pub(crate) fn add_revision(
        &mut self,
        revision: &ControllerRevision,
    ) -> Result<(), serde_json::Error> {
        if self.keep_revision(revision) { self.find_current() } else { Ok(()) }
    }

    /// None if the pod is another's.
    pub(crate) fn revision(&self, pod: &Pod) -> Option<PodRevision> {
        let (is_current, number) = match self.workload.kind {
            TypedWorkload::Deployment(_) => {
                let set = self.set_of(pod)?.as_replica_set()?;
                (self.current_set.as_ref() == Some(&set.meta.uid), revisions::revision(set))
            }
            _ if !self.workload.claims(&pod.meta) => return None,
            TypedWorkload::DaemonSet(_) | TypedWorkload::StatefulSet(_) => {
                let number = pod.meta.labels.get(HASH_LABEL).and_then(|it| self.numbers.get(it));
                (self.current.has(&pod.meta), number.copied().unwrap_or(0))
            }
            TypedWorkload::ReplicaSet(_) | TypedWorkload::Job(_) => (true, 0),
        };
        Some(PodRevision { is_current, number })
    }

    /// Every revision that `kubectl rollout history` would list, the present one too.
    pub(crate) fn revisions(&self) -> impl Iterator<Item = StoredRevision<'_>> {
        let sets = self.sets.values().filter_map(|set| set.as_replica_set()).map(|set| {
            let number = revisions::revision(set);
            StoredRevision { number, meta: &set.meta, template: &set.spec.template }
        });
        sets.chain(self.controller_revisions.values().filter_map(|revision| {
            let template = revision.template.as_ref()?;
            Some(StoredRevision { number: revision.revision, meta: &revision.meta, template })
        }))
    }

    pub(crate) fn set_of(&self, pod: &Pod) -> Option<&Arc<AnyWorkload>> {
        match pod.meta.controller() {
            Some(owner) => self.sets.get(&owner.uid),
            None => self.sets.values().find(|set| set.claims(&pod.meta)),
        }
    }

    fn keep_set(&mut self, set: &Arc<AnyWorkload>) -> bool {
        let is_own = self.workload.is(Kind::DEPLOYMENT) && self.workload.claims(&set.meta);
        self.sets.extend(is_own.then(|| (set.meta.uid.clone(), Arc::clone(set))));
        is_own
    }

    fn keep_revision(&mut self, revision: &ControllerRevision) -> bool {
        let is_own = self.workload.claims(&revision.meta);
        self.controller_revisions
            .extend(is_own.then(|| (revision.meta.key.clone(), revision.clone())));
        is_own
    }

    fn find_current(&mut self) -> Result<(), serde_json::Error> {
        let all = || self.controller_revisions.values().collect::<Vec<_>>();
        let revisions = match &self.workload.kind {
            TypedWorkload::Deployment(deployment) => {
                let sets = self.sets.values().filter_map(|set| set.as_replica_set());
                let current = revisions::current_replica_set(deployment, sets, &BTreeSet::new());
                self.current_set = current.map(|set| set.meta.uid.clone());
                self.current_number = current.map_or(0, revisions::revision);
                return Ok(());
            }
            TypedWorkload::DaemonSet(set) => ControllerRevisions::of_daemon_set(set, all()),
            TypedWorkload::StatefulSet(set) => ControllerRevisions::of_stateful_set(set, all()),
            TypedWorkload::ReplicaSet(_) | TypedWorkload::Job(_) => return Ok(()),
        };
        let numbered = |it| (revisions.pod_hash(it).into(), it.revision);
        self.numbers = all().into_iter().map(numbered).collect();
        self.current_number = revisions.currents().next().map_or(0, |it| it.revision);
        self.current = revisions.current_with_lost(self.samples.iter(), |_| None)?;
        Ok(())
    }
}
