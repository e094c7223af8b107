//! Which pods wait for a change, and which go first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rollcall_objects::Key;
use rollcall_objects::pod::PodInfo;

#[derive(Default)]
pub(super) struct SchedulingQueue {
    /// Pods that fit nowhere, until something changes that might help.
    pub(super) unschedulable: BTreeSet<Key>,
    /// Pods that are new, or for which room may have come free, and have not been tried since.
    active: BTreeSet<(Reverse<i32>, Key)>,
}

impl SchedulingQueue {
    pub(super) fn activate(&mut self, pod: &PodInfo) {
        self.active.insert(entry(pod));
    }

    pub(super) fn deactivate(&mut self, pod: &PodInfo) {
        self.active.remove(&entry(pod));
    }

    /// Whether a pod of a higher priority has yet to be tried.
    pub(super) fn has_any_ahead_of(&self, pod: &PodInfo) -> bool {
        self.active.first().is_some_and(|(Reverse(highest), _)| *highest > pod.spec.priority)
    }
}

fn entry(pod: &PodInfo) -> (Reverse<i32>, Key) {
    (Reverse(pod.spec.priority), pod.meta.key.clone())
}
