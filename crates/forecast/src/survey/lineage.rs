//! Which pods are a workload's, and of which of its templates.

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_objects::apps::ControllerRevision;
use rollcall_objects::pod::Pod;
use rollcall_objects::{Key, Kind, Text};

use super::{Breed, Name, Snapshot, Workload};

const HASH_LABEL: &str = "controller-revision-hash";
const GENERATION_LABEL: &str = "pod-template-generation";

#[derive(Clone)]
pub(crate) struct Lineage {
    pub(crate) workload: Arc<Workload>,
    /// A Deployment's ReplicaSets, by UID.
    pub(crate) sets: BTreeMap<Text, Arc<Workload>>,
    /// A DaemonSet's or StatefulSet's revisions, by what their pods are labelled with.
    revisions: BTreeMap<Text, (Key, Vintage)>,
}

/// One of a workload's templates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Vintage {
    pub(crate) is_current: bool,
    /// 0 if it is not known.
    pub(crate) revision: i64,
}

impl Lineage {
    pub(crate) fn of(workload: &Arc<Workload>, snapshot: &Snapshot) -> Self {
        let (sets, revisions) = Default::default();
        let mut lineage = Self { workload: Arc::clone(workload), sets, revisions };
        let namespace = &workload.name.key.namespace;
        snapshot.workloads_in(Kind::REPLICA_SET, namespace).for_each(|set| lineage.add_set(set));
        if matches!(workload.breed, Breed::DaemonSet | Breed::StatefulSet) {
            for (_, json) in snapshot.others_in(Kind::CONTROLLER_REVISION, namespace) {
                // Other controllers keep anything in theirs.
                if let Ok(revision) = serde_json::from_str(json) {
                    lineage.add_revision(&revision);
                }
            }
        }
        lineage
    }

    /// The same history, for the workload as a server has stored it.
    pub(crate) fn with(&self, workload: Arc<Workload>) -> Self {
        Self { workload, ..self.clone() }
    }

    /// The objects that hold its history.
    pub(crate) fn history(&self) -> impl Iterator<Item = Name> {
        let revision =
            |(key, _): &(Key, _)| Name { kind: Kind::CONTROLLER_REVISION, key: key.clone() };
        self.sets.values().map(|set| set.name.clone()).chain(self.revisions.values().map(revision))
    }

    pub(crate) fn add_set(&mut self, set: &Arc<Workload>) {
        if self.workload.name.kind == Kind::DEPLOYMENT && self.workload.claims(&set.meta) {
            self.sets.insert(set.meta.uid.clone(), Arc::clone(set));
        }
    }

    pub(crate) fn add_revision(&mut self, it: &ControllerRevision) {
        let is_current =
            it.template.as_ref().is_some_and(|it| it.means_the_same_as(&self.workload.template));
        let is_named = self.workload.breed == Breed::StatefulSet;
        let mark = if is_named { Some(&it.meta.key.name) } else { it.meta.labels.get(HASH_LABEL) };
        if let Some(hash) = mark.filter(|_| self.workload.claims(&it.meta)) {
            self.revisions.insert(
                hash.clone(),
                (it.meta.key.clone(), Vintage { is_current, revision: it.revision }),
            );
        }
    }

    /// None if the pod is another's.
    pub(crate) fn vintage(&self, pod: &Pod) -> Option<Vintage> {
        match self.workload.breed {
            Breed::Deployment => self.set_of(pod).map(|set| self.vintage_of(set)),
            _ if !self.workload.claims(&pod.meta) => None,
            Breed::DaemonSet | Breed::StatefulSet => {
                let known = pod.meta.labels.get(HASH_LABEL).and_then(|it| self.revisions.get(it));
                let known = known.map(|(_, vintage)| vintage);
                let generation = pod.meta.labels.get(GENERATION_LABEL);
                let is_current = known.is_some_and(|it| it.is_current)
                    || generation.is_some()
                        && generation == self.workload.template_generation.as_ref();
                Some(Vintage { is_current, revision: known.map_or(0, |it| it.revision) })
            }
            Breed::Replicated | Breed::Job => Some(Vintage { is_current: true, revision: 0 }),
        }
    }

    pub(crate) fn vintage_of(&self, set: &Workload) -> Vintage {
        let is_current = set.template.means_the_same_as(&self.workload.template);
        Vintage { is_current, revision: set.revision }
    }

    /// The number of the present template, or 0.
    pub(crate) fn current_revision(&self) -> i64 {
        let all = self
            .sets
            .values()
            .map(|set| self.vintage_of(set))
            .chain(self.revisions.values().map(|it| it.1));
        all.filter(|it| it.is_current).map(|it| it.revision).max().unwrap_or(0)
    }

    /// Whether `kubectl rollout undo` has anything to go back to.
    pub(crate) fn has_history(&self) -> bool {
        self.sets.len() + self.revisions.len() > 1
    }

    pub(crate) fn set_of(&self, pod: &Pod) -> Option<&Arc<Workload>> {
        match pod.meta.controller() {
            Some(owner) => self.sets.get(&owner.uid),
            None => self.sets.values().find(|set| set.claims(&pod.meta)),
        }
    }
}
