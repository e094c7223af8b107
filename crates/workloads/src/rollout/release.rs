//! The release of a workload's present template: its revision, its record, and what came before.

use rollcall_engine::Cluster;
use rollcall_objects::apps::{ControllerRevision, ReplicaSet};
use rollcall_objects::pod::Pod;
use rollcall_objects::{ObjectMeta, Time};
use serde_json::{Value, json};

use super::policy::{ABORT, CHECK, ON_FAILURE, PROGRESS_DEADLINE, PROMOTE, STEPS};
use super::record::{Failure, Phase, Record, is_recorded};
use super::subject::{Revision, Subject};

/// A pod that has never been ready is taken to be starting for this long.
const PATIENCE_SECONDS: u32 = 120;

/// A workload with its revisions.
pub struct Release<'a> {
    pub(super) subject: Subject<'a>,
    /// Lowest number first.
    pub(super) revisions: Vec<Revision<'a>>,
    /// That of the present template, once it has the highest number.
    pub(super) current: Option<Revision<'a>>,
    pub(super) record: Option<Record>,
}

/// How far a release has come, as stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The number of its revision.
    pub revision: i64,
    /// Its phase.
    pub phase: Phase,
    /// The step that it is at, or last was at, from 1.
    pub step: u32,
}

/// The pods of a workload that are staying.
pub(super) struct Census<'a> {
    pub(super) pods: Vec<(&'a str, &'a Pod)>,
    min_ready_seconds: u32,
    now: Time,
}

impl<'a> Release<'a> {
    /// Takes the workload's own from among these revisions.
    pub fn among(
        subject: Subject<'a>,
        sets: impl Iterator<Item = &'a ReplicaSet>,
        revisions: impl Iterator<Item = &'a ControllerRevision>,
    ) -> Self {
        let sets = sets.filter(|set| set.meta.is_controlled_by(subject.meta()));
        let revisions = revisions.filter(|revision| revision.meta.is_controlled_by(subject.meta()));
        Self::new(subject, subject.revisions_among(sets.collect(), revisions.collect()))
    }

    pub(super) fn read(subject: Subject<'a>, cluster: &'a Cluster) -> Self {
        Self::new(subject, subject.revisions(cluster))
    }

    fn new(subject: Subject<'a>, mut revisions: Vec<Revision<'a>>) -> Self {
        revisions.sort_by_key(|revision| (revision.number, revision.is_current));
        let current = revisions.last().copied().filter(|last| last.is_current);
        let record = current.and_then(|current| current.record());
        Self { subject, revisions, current, record }
    }

    /// None until the controller has taken the present template in hand.
    pub fn progress(&self) -> Option<Progress> {
        let Record { release, phase, step, .. } = *self.record.as_ref()?;
        Some(Progress { revision: release, phase, step })
    }

    /// The release before this one, if it was aborted and this one is the way back from it.
    pub fn undone(&self) -> Option<(i64, Failure)> {
        let current = self.revisions.iter().find(|revision| revision.is_current)?;
        let record = self.others().next_back()?.record()?;
        let is_undone =
            record.phase == Phase::Aborted && record.stable.as_deref() == Some(current.hash);
        record.failure.filter(|_| is_undone).map(|failure| (record.release, failure))
    }

    /// A merge patch that removes the policy and any hold, unless there is neither. A release that
    /// has failed gets the stable template back, since it would otherwise go on.
    pub fn withdrawal(&self) -> Option<Value> {
        let failure = self.record.as_ref().and_then(|record| record.failure);
        let has_failed = failure.is_some_and(|failure| failure != Failure::InvalidPolicy);
        let restoration = self.stable().filter(|_| has_failed);
        let mut patch = self.subject.letting_go().unwrap_or(json!({}));
        if let Some(mut undo) = restoration.and_then(|stable| self.subject.restoration(&stable))
            && let Some(template) = undo.pointer_mut("/spec/template")
        {
            patch["spec"]["template"] = template.take();
        }
        for name in [STEPS, ON_FAILURE, CHECK, PROGRESS_DEADLINE, PROMOTE, ABORT] {
            if self.subject.annotations().contains_key(name) {
                patch["metadata"]["annotations"][name] = Value::Null;
            }
        }
        (patch != json!({})).then_some(patch)
    }

    /// Each revision that has a record, with the merge patch that removes it.
    pub fn erasures(&self) -> impl Iterator<Item = (&'a ObjectMeta, Value)> {
        let recorded = self.revisions.iter().filter(|revision| is_recorded(revision.meta));
        recorded.map(|revision| (revision.meta, Record::patch(None)))
    }

    pub(super) fn others(&self) -> impl DoubleEndedIterator<Item = &Revision<'a>> {
        self.revisions.iter().filter(|revision| !revision.is_current)
    }

    /// The one that the record names, if that is still there.
    pub(super) fn stable(&self) -> Option<Revision<'a>> {
        let hash = self.record.as_ref()?.stable.as_ref()?;
        self.others().find(|revision| *hash == revision.hash).copied()
    }

    /// The last good revision, which may be the current one.
    pub(super) fn last_good(&self, census: &Census<'_>) -> Option<Revision<'a>> {
        let is_suspect = |revision: &Revision<'_>| {
            revision
                .record()
                .is_some_and(|record| !matches!(record.phase, Phase::Complete | Phase::Unguarded))
        };
        let trusted = self.others().filter(|revision| !is_suspect(revision));
        let serving = trusted.max_by_key(|revision| census.available(revision.hash));
        let serving = serving.filter(|revision| census.available(revision.hash) > 0);
        // Revisions may have come and gone while nobody kept a record.
        let whole =
            serving.filter(|revision| census.available(revision.hash) >= self.subject.wanted());
        let recorded = || {
            let (previous, record) =
                self.others().rev().find_map(|other| Some((other, other.record()?)))?;
            match record.phase {
                Phase::Complete => Some(previous),
                _ => {
                    self.revisions.iter().find(|other| record.stable.as_deref() == Some(other.hash))
                }
            }
        };
        whole.or_else(recorded).or(serving).copied()
    }
}

impl Revision<'_> {
    pub(super) fn record(&self) -> Option<Record> {
        Record::read(&self.meta.labels, self.number)
    }
}

impl<'a> Census<'a> {
    pub(super) fn of(subject: Subject<'a>, cluster: &'a Cluster, now: Time) -> Self {
        Self { pods: subject.pods(cluster), min_ready_seconds: subject.min_ready_seconds(), now }
    }

    pub(super) fn of_revision(&self, hash: &str) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().filter(move |(own, _)| *own == hash).map(|(_, pod)| *pod)
    }

    pub(super) fn total(&self) -> u32 {
        count(self.pods.iter())
    }

    pub(super) fn count(&self, hash: &str) -> u32 {
        count(self.of_revision(hash))
    }

    pub(super) fn available(&self, hash: &str) -> u32 {
        count(self.of_revision(hash).filter(|pod| self.is_available(pod)))
    }

    pub(super) fn all_available(&self) -> u32 {
        count(self.pods.iter().filter(|(_, pod)| self.is_available(pod)))
    }

    pub(super) fn is_available(&self, pod: &Pod) -> bool {
        pod.is_available(self.min_ready_seconds, self.now)
    }

    /// When time alone next makes a pod available.
    pub(super) fn next_available(&self) -> Option<Time> {
        let times =
            self.pods.iter().filter_map(|(_, pod)| pod.available_from(self.min_ready_seconds));
        times.filter(|time| *time > self.now).min()
    }

    /// Whether it has pods, and none is ready or more than half are failing.
    pub(super) fn is_broken(&self, hash: &str) -> bool {
        let is_failing = |pod: &&Pod| {
            !pod.is_ready
                && (pod.restarts > 0 || pod.meta.created.plus_seconds(PATIENCE_SECONDS) <= self.now)
        };
        let (pods, failing) = (self.count(hash), count(self.of_revision(hash).filter(is_failing)));
        pods > 0 && (failing > pods / 2 || self.of_revision(hash).all(|pod| !pod.is_ready))
    }
}

fn count(items: impl Iterator) -> u32 {
    items.map(|_| 1).sum()
}
