//! Each piece of work runs once: no success is run again, and none goes uncounted.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Action, Kind};

use super::history::WriteHistory;
use super::tasks::has_verdict;
use super::{AppliedWrite, ClusterState, Judged, Object, Rule, Verdict, count};

/// What has been true so far. Objects are known by their UIDs.
#[derive(Clone, Default)]
pub(super) struct Work {
    /// For each Job, its own and its adopted pods that have succeeded, with their indexes.
    successes: BTreeMap<String, BTreeMap<String, Option<i64>>>,
    /// Pods that may fairly be replaced before they end: they were stopped, or a user took them away.
    written_off: BTreeSet<String>,
}

impl Work {
    /// Without its finalizer, nothing is left to count.
    pub(super) fn note_user_deletion(&mut self, pod: &Object) {
        self.written_off.extend((!pod.is_tracked()).then(|| pod.uid().to_owned()));
    }

    /// Judges a change by anyone, given the truth before it.
    pub(super) fn observe(
        &mut self,
        truth: &ClusterState,
        old: Option<&Object>,
        pod: &Object,
        history: &WriteHistory,
    ) -> Verdict {
        let Some(old) = old.filter(|old| old.kind == Kind::POD) else { return Ok(()) };
        let job = truth.controller_of(pod).filter(|it| it.kind == Kind::JOB && it.selects(pod));
        let is_stopped = pod.is_deleting()
            && !pod.is_finished()
            && job
                .is_none_or(|job| job.spec.pod_replacement_policy != "Failed" || !pod.is_tracked());
        // Its Job cannot tell it from one of its own that was counted, and then disowned.
        let is_ambiguous = old.controller().is_none()
            && old.is_finished()
            && job.is_some_and(|job| {
                job.metadata.creation_timestamp == pod.metadata.creation_timestamp
            });
        if is_stopped || is_ambiguous || history.is_excused(pod) {
            self.written_off.insert(pod.uid().to_owned());
        }
        let Some(job) = job.filter(|_| pod.status.phase == "Succeeded") else { return Ok(()) };
        let successes = self.successes.entry(job.uid().to_owned()).or_default();
        successes.insert(pod.uid().to_owned(), pod.index());
        let must_count = !old.is_finished()
            && !has_verdict(job)
            && !job.is_deleting()
            && !self.written_off.contains(pod.uid());
        Rule::RunsOnce.require(
            pod.is_tracked() || pod.is_surplus() || !must_count,
            format_args!("{} runs to its end uncounted", pod.name()),
        )
    }

    pub(super) fn judge(&self, write: &AppliedWrite<'_>, history: &WriteHistory) -> Judged {
        let pod = write
            .old
            .or(write.new)
            .filter(|it| it.kind == Kind::POD && !history.is_stray(it.uid()));
        let job =
            pod.and_then(|pod| write.truth.controller_of(pod)).filter(|it| it.kind == Kind::JOB);
        match (write.action, pod.zip(job)) {
            (Action::Create(_), Some((pod, job))) => {
                self.judge_creation(write.truth, job, pod, history)
            }
            (Action::Delete(_), Some((pod, job))) if pod.is_surplus() && !has_verdict(job) => {
                let is_lost = pod.status.phase == "Succeeded" && !pod.is_deleting();
                Rule::RunsOnce.require(
                    !is_lost,
                    format_args!("{} has succeeded, and is deleted uncounted", pod.name()),
                )?;
                Ok(Some("judged: surplus pod deleted"))
            }
            _ => Ok(None),
        }
    }

    fn judge_creation(
        &self,
        truth: &ClusterState,
        job: &Object,
        pod: &Object,
        history: &WriteHistory,
    ) -> Judged {
        let is_same_work = |index: Option<i64>| pod.index().is_none() || index == pod.index();
        let stands = |uid: &str| !self.written_off.contains(uid) && !history.is_stray(uid);
        let successes = self.successes.get(job.uid()).into_iter().flatten();
        let done = count(successes.filter(|(uid, index)| stands(uid) && is_same_work(**index)));
        let running = truth.of(job, Kind::POD).filter(|it| it.is_active() && stands(it.uid()));
        let running = count(running.filter(|it| is_same_work(it.index())));
        let wanted = if pod.index().is_some() { Some(1) } else { job.spec.completions };
        Rule::RunsOnce.require(
            wanted.is_none_or(|wanted| done + running <= wanted),
            format_args!(
                "{} repeats work: {done} pods have done it, and {running} run",
                pod.name()
            ),
        )?;
        Ok(Some("judged: work begun"))
    }
}
