//! The pods that a budget selects, counted as they change.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_engine::{Cluster, Selecting};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::{Key, LabelSelector, Labels, Text, Time};

pub(crate) struct SelectedPods {
    selector: Option<LabelSelector>,
    pub(super) unfinished: u32,
    /// Those that are ready and staying.
    pub(super) healthy: u32,
    /// By the UID of their controller, and whether they have finished.
    alike: BTreeMap<(Option<Text>, bool), BTreeSet<Key>>,
    /// The evictions in the status whose pods were seen to go. A new pod may have the name by now.
    pub(super) carried_out: BTreeMap<Text, Time>,
}

impl Selecting<PodDisruptionBudget> for SelectedPods {
    fn required(budget: &PodDisruptionBudget) -> Option<&Labels> {
        budget.spec.selector.as_ref().map(|selector| &selector.match_labels)
    }
}

impl SelectedPods {
    pub(super) fn of(budget: &PodDisruptionBudget, cluster: &Cluster) -> Self {
        let selector = budget.spec.selector.clone();
        let (alike, carried_out) = Default::default();
        let mut selected = Self { selector, unfinished: 0, healthy: 0, alike, carried_out };
        if let Some(labels) = Self::required(budget) {
            let pods = cluster.objects(PODS).labelled(&budget.meta.key.namespace, labels);
            pods.into_iter().for_each(|pod| selected.add(pod));
        }
        selected
    }

    pub(super) fn selects(&self, pod: &Pod) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.meta.labels))
    }

    pub(super) fn add(&mut self, pod: &Pod) {
        if self.selects(pod)
            && self.alike.entry(group(pod)).or_default().insert(pod.meta.key.clone())
        {
            self.unfinished += u32::from(!pod.is_finished());
            self.healthy += u32::from(is_healthy(pod));
        }
    }

    pub(super) fn remove(&mut self, pod: &Pod) {
        let Some(keys) = self.alike.get_mut(&group(pod)) else { return };
        if keys.remove(&pod.meta.key) {
            self.unfinished -= u32::from(!pod.is_finished());
            self.healthy -= u32::from(is_healthy(pod));
        }
        if keys.is_empty() {
            self.alike.remove(&group(pod));
        }
    }

    /// The first finished and the first unfinished pod of each controller, in the order of their
    /// names. They stand for the rest wherever only owners matter.
    pub(super) fn samples<'a>(&self, cluster: &'a Cluster) -> Vec<&'a Pod> {
        let keys: BTreeSet<_> = self.alike.values().filter_map(BTreeSet::first).collect();
        keys.into_iter()
            .filter_map(|key| cluster.objects(PODS).get(key))
            .map(|pod| &**pod)
            .collect()
    }
}

pub(super) fn is_healthy(pod: &Pod) -> bool {
    pod.is_ready && pod.is_active()
}

fn group(pod: &Pod) -> (Option<Text>, bool) {
    (pod.meta.controller().map(|owner| owner.uid.clone()), pod.is_finished())
}
