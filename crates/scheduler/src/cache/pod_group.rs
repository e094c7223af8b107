//! The ways in which placed pods are counted together.

use std::collections::BTreeMap;

use rollcall_objects::pod::{Affinity, PodAffinityTerm, PodSchedulingSpec};
use rollcall_objects::{Kind, Labels, ObjectMeta, Text};

use super::Slot;

/// What a placed pod's required affinity adds to the score of a pod that it selects.
const REQUIRED_AFFINITY_WEIGHT: i32 = 1;

pub(crate) type PodsByNode = BTreeMap<Slot, u32>;

/// Pods that no affinity can tell apart, such as those of one ReplicaSet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PodGroup {
    pub(crate) namespace: Text,
    pub(crate) labels: Labels,
    pub(crate) is_terminating: bool,
    pub(crate) anti_affinity: Vec<PodAffinityTerm>,
    /// The terms that change the score of a new pod which they select, and by how much.
    pub(crate) preferences: Vec<(i32, PodAffinityTerm)>,
}

impl PodGroup {
    pub(super) fn of(pod: &ObjectMeta, spec: &PodSchedulingSpec) -> Self {
        let affinity = &spec.constraints.affinity;
        let required =
            affinity.pod_affinity.required.iter().map(|term| (REQUIRED_AFFINITY_WEIGHT, term));
        let weighted = preferences(affinity).chain(required);
        Self {
            namespace: pod.key.namespace.clone(),
            labels: pod.labels.clone(),
            is_terminating: pod.deleting,
            anti_affinity: spec.anti_affinity().to_vec(),
            preferences: weighted.map(|(weight, term)| (weight, term.clone())).collect(),
        }
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = &PodAffinityTerm> {
        self.anti_affinity.iter().chain(self.preferences.iter().map(|(_, term)| term))
    }
}

/// The preferred terms, with negative weights for anti-affinity.
pub(crate) fn preferences(affinity: &Affinity) -> impl Iterator<Item = (i32, &PodAffinityTerm)> {
    let sides = [(1, &affinity.pod_affinity), (-1, &affinity.pod_anti_affinity)];
    sides.into_iter().flat_map(|(sign, side)| {
        side.preferred
            .iter()
            .map(move |term| (term.weight.saturating_mul(sign), &term.pod_affinity_term))
    })
}

/// Where the pods of one controller are, without those that are terminating.
#[derive(Clone, Debug, Default)]
pub(crate) struct Siblings {
    pub(crate) by_node: PodsByNode,
    pub(crate) by_zone: BTreeMap<Text, u32>,
}

impl Siblings {
    /// The UID of the pod's controller, if kube-scheduler spreads the pods of its kind by default.
    pub(super) fn controller(pod: &ObjectMeta) -> Option<&Text> {
        let kinds = [Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER, Kind::STATEFUL_SET];
        let owner = pod.controller().filter(|_| !pod.deleting)?;
        kinds.iter().any(|kind| owner.kind == kind.name()).then_some(&owner.uid)
    }
}

/// Changes one count, and keeps none that is 0.
pub(super) fn adjust<K: Clone + Ord>(counts: &mut BTreeMap<K, u32>, name: &K, change: i32) {
    let count = counts.entry(name.clone()).or_default();
    *count = count.saturating_add_signed(change);
    if *count == 0 {
        counts.remove(name);
    }
}
