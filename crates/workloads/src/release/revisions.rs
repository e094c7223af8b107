//! The release of a workload's present template: its revision, its record, and what came before.

use rollcall_engine::Cluster;
use rollcall_objects::ObjectMeta;
use rollcall_objects::apps::{ControllerRevision, ReplicaSet};
use serde_json::{Value, json};

use super::census::Census;
use super::policy::{ABORT, CHECK, ON_FAILURE, PROGRESS_DEADLINE, PROMOTE, Policy, STEPS};
use super::record::{Failure, Phase, Record, is_on_trial, is_recorded};
use super::subject::{Revision, Subject};

/// A workload with its revisions.
pub struct Release<'a> {
    pub(crate) subject: Subject<'a>,
    /// Lowest number first.
    pub(crate) revisions: Vec<Revision<'a>>,
    /// That of the present template, once it has the highest number.
    pub(crate) current: Option<Revision<'a>>,
    pub(crate) record: Option<Record>,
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

    pub(crate) fn read(subject: Subject<'a>, cluster: &'a Cluster) -> Self {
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

    /// What is wrong with the policy, if it cannot be read.
    pub fn mistake(&self) -> Option<String> {
        Policy::of(self.subject).err().map(|invalid| invalid.to_string())
    }

    /// How many steps the policy has, and how many of those are manual.
    pub fn count_steps(&self) -> (usize, usize) {
        let steps = Policy::of(self.subject).map(|policy| policy.steps).unwrap_or_default();
        (steps.len(), steps.iter().filter(|step| step.hold.is_none()).count())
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
        let has_failed = self.record.as_ref().is_some_and(Record::has_failed);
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

    pub(crate) fn others(&self) -> impl DoubleEndedIterator<Item = &Revision<'a>> + Clone {
        self.revisions.iter().filter(|revision| !revision.is_current)
    }

    /// The one that the record names, if that is still there.
    pub(crate) fn stable(&self) -> Option<Revision<'a>> {
        let hash = self.record.as_ref()?.stable.as_ref()?;
        self.others().find(|revision| *hash == revision.hash).copied()
    }

    /// The last good revision, which may be the current one.
    pub(crate) fn last_good(&self, census: &Census<'_>) -> Option<Revision<'a>> {
        let available = |revision: &&Revision<'_>| census.available(revision.hash);
        let phase = |revision: &Revision<'_>| revision.record().map(|record| record.phase);
        let trusted = self.others().filter(|revision| !is_on_trial(revision.meta, revision.number));
        let serving = trusted.clone().filter(|revision| phase(revision) != Some(Phase::Finishing));
        let serving = serving.max_by_key(available).filter(|revision| available(revision) > 0);
        // A release may have finished, or come and gone, while nobody kept a record.
        let whole = trusted.max_by_key(available);
        let whole = whole.filter(|revision| available(revision) >= self.subject.wanted().max(1));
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
    pub(crate) fn record(&self) -> Option<Record> {
        Record::read(&self.meta.labels, self.number)
    }
}
