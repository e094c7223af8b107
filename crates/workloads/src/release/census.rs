//! A workload's pods, counted by revision.

use rollcall_engine::Cluster;
use rollcall_objects::Time;
use rollcall_objects::apps::REPLICA_SETS;
use rollcall_objects::pod::{PODS, Pod};

use super::subject::{Subject, hash_of};
use crate::common::tallies::{Group, Tally, tallies};
use crate::revisions::HASH_LABEL;

/// A pod that has never been ready is taken to be starting for this long.
const PATIENCE_SECONDS: u32 = 120;

/// The pods of a workload that are staying.
pub(crate) struct Census<'a> {
    subject: Subject<'a>,
    cluster: &'a Cluster,
    /// Each with its revision's hash.
    tallies: Vec<(&'a str, &'a Tally)>,
    now: Time,
}

impl<'a> Census<'a> {
    pub(crate) fn of(subject: Subject<'a>, cluster: &'a Cluster, now: Time) -> Self {
        let mut all = Vec::new();
        if let Subject::Deployment(deployment) = subject {
            for set in cluster.objects(REPLICA_SETS).controlled_by(&deployment.meta) {
                all.extend(tallies(cluster, &set.meta).map(|(_, tally)| (hash_of(set), tally)));
            }
        } else {
            all.extend(tallies(cluster, subject.meta()).map(|(group, tally)| match group {
                Group::OfRevision(hash) => (&**hash, tally),
                Group::Labelled(_) => ("", tally),
            }));
        }
        Self { subject, cluster, tallies: all, now }
    }

    /// Every pod of a DaemonSet or a StatefulSet, with its revision's hash. This alone costs more
    /// for more pods.
    pub(crate) fn pods(&self) -> impl Iterator<Item = (&'a str, &'a Pod)> + use<'a> {
        let pods = self.cluster.objects(PODS).controlled_by(self.subject.meta());
        let hash = |pod: &'a Pod| pod.meta.labels.get(HASH_LABEL).map_or("", |hash| &**hash);
        pods.filter(|pod| pod.is_active()).map(move |pod| (hash(pod), &**pod))
    }

    /// A revision's pods that are not ready, or have restarted, in no order.
    pub(crate) fn troubled(&self, hash: &str) -> impl Iterator<Item = &'a Pod> {
        self.of_revision(hash).flat_map(|tally| tally.troubled.values()).map(|pod| &**pod)
    }

    pub(crate) fn total(&self) -> u32 {
        self.tallies.iter().map(|(_, tally)| tally.active).sum()
    }

    pub(crate) fn count(&self, hash: &str) -> u32 {
        self.of_revision(hash).map(|tally| tally.active).sum()
    }

    pub(crate) fn available(&self, hash: &str) -> u32 {
        self.of_revision(hash).map(|tally| self.available_of(tally)).sum()
    }

    pub(crate) fn all_available(&self) -> u32 {
        self.tallies.iter().map(|(_, tally)| self.available_of(tally)).sum()
    }

    /// When time alone next makes a pod available.
    pub(crate) fn next_available(&self) -> Option<Time> {
        let seconds = self.subject.min_ready_seconds();
        self.tallies.iter().filter_map(|(_, tally)| tally.next_available(seconds, self.now)).min()
    }

    /// Whether more than half of its pods are failing, or one is and none is ready.
    pub(crate) fn is_broken(&self, hash: &str) -> bool {
        let failing = self.failing(hash);
        failing > self.count(hash) / 2
            || failing > 0 && self.of_revision(hash).all(|tally| tally.ready == 0)
    }

    /// Its pods that are not ready, and not just starting.
    pub(crate) fn failing(&self, hash: &str) -> u32 {
        let has_had_time = |pod: &Pod| pod.meta.created.plus_seconds(PATIENCE_SECONDS) <= self.now;
        let unready = self.troubled(hash).filter(|pod| !pod.is_ready);
        unready.map(|pod| u32::from(pod.restarts > 0 || has_had_time(pod))).sum()
    }

    fn of_revision(&self, hash: &str) -> impl Iterator<Item = &'a Tally> {
        self.tallies.iter().filter(move |(own, _)| *own == hash).map(|(_, tally)| *tally)
    }

    fn available_of(&self, tally: &Tally) -> u32 {
        tally.available(self.subject.min_ready_seconds(), self.now)
    }
}
