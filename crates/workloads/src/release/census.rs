//! A workload's pods, counted by revision.

use rollcall_engine::Cluster;
use rollcall_objects::Time;
use rollcall_objects::pod::Pod;

use super::subject::Subject;

/// A pod that has never been ready is taken to be starting for this long.
const PATIENCE_SECONDS: u32 = 120;

/// The pods of a workload that are staying.
pub(crate) struct Census<'a> {
    pub(crate) pods: Vec<(&'a str, &'a Pod)>,
    min_ready_seconds: u32,
    now: Time,
}

impl<'a> Census<'a> {
    pub(crate) fn of(subject: Subject<'a>, cluster: &'a Cluster, now: Time) -> Self {
        Self { pods: subject.pods(cluster), min_ready_seconds: subject.min_ready_seconds(), now }
    }

    pub(crate) fn of_revision(&self, hash: &str) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().filter(move |(own, _)| *own == hash).map(|(_, pod)| *pod)
    }

    pub(crate) fn total(&self) -> u32 {
        count(self.pods.iter())
    }

    pub(crate) fn count(&self, hash: &str) -> u32 {
        count(self.of_revision(hash))
    }

    pub(crate) fn available(&self, hash: &str) -> u32 {
        count(self.of_revision(hash).filter(|pod| self.is_available(pod)))
    }

    pub(crate) fn all_available(&self) -> u32 {
        count(self.pods.iter().filter(|(_, pod)| self.is_available(pod)))
    }

    pub(crate) fn is_available(&self, pod: &Pod) -> bool {
        pod.is_available(self.min_ready_seconds, self.now)
    }

    /// When time alone next makes a pod available.
    pub(crate) fn next_available(&self) -> Option<Time> {
        let times =
            self.pods.iter().filter_map(|(_, pod)| pod.available_from(self.min_ready_seconds));
        times.filter(|time| *time > self.now).min()
    }

    /// Whether more than half of its pods are failing, or one is and none is ready.
    pub(crate) fn is_broken(&self, hash: &str) -> bool {
        let failing = self.failing(hash);
        failing > self.count(hash) / 2
            || failing > 0 && self.of_revision(hash).all(|pod| !pod.is_ready)
    }

    /// Its pods that are not ready, and not just starting.
    pub(crate) fn failing(&self, hash: &str) -> u32 {
        let has_had_time = |pod: &Pod| pod.meta.created.plus_seconds(PATIENCE_SECONDS) <= self.now;
        count(
            self.of_revision(hash)
                .filter(|pod| !pod.is_ready && (pod.restarts > 0 || has_had_time(pod))),
        )
    }
}

fn count(items: impl Iterator) -> u32 {
    items.map(|_| 1).sum()
}
