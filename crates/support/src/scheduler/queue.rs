//! Which pods wait for a change, and which go first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rollcall_objects::pod::PodInfo;
use rollcall_objects::{Key, Time};

/// The least goes first: the highest priority, and then the pod that has waited longest.
pub(super) type Rank = (Reverse<i32>, Time);

#[derive(Default)]
pub(super) struct SchedulingQueue {
    /// Pods that fit nowhere, until something changes that might help.
    pub(super) unschedulable: BTreeSet<Key>,
    /// Pods that are new, or for which room may have come free, and have not been tried since.
    active: BTreeSet<(Rank, Key)>,
}

impl SchedulingQueue {
    pub(super) fn activate(&mut self, pod: &PodInfo) {
        self.active.insert(entry(pod));
    }

    pub(super) fn deactivate(&mut self, pod: &PodInfo) {
        self.active.remove(&entry(pod));
    }

    /// Whether a pod of an earlier rank has yet to be tried.
    pub(super) fn has_any_ahead_of(&self, pod: &PodInfo) -> bool {
        self.active.first().is_some_and(|(first, _)| *first < rank(pod))
    }
}

pub(super) fn rank(pod: &PodInfo) -> Rank {
    (Reverse(pod.spec.priority), pod.meta.created)
}

fn entry(pod: &PodInfo) -> (Rank, Key) {
    (rank(pod), pod.meta.key.clone())
}
