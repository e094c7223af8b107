//! Jobs count exactly, and CronJobs run once. [`Tasks`] judges by the truth.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Action, Kind};

use super::replica_set::active_pods;
use super::{AppliedWrite, ClusterState, Judged, Object, Rule, Step, Verdict, count};

const ENDINGS: [&str; 2] = ["Complete", "Failed"];
const VERDICTS: [&str; 2] = ["SuccessCriteriaMet", "FailureTarget"];

/// What has been true so far. Objects are known by their UIDs.
#[derive(Clone, Default)]
pub(super) struct Tasks {
    /// The pods that each Job's status has ever listed, as `succeeded` or as `failed`.
    listed: BTreeMap<(String, &'static str), BTreeSet<String>>,
    succeeded: BTreeSet<String>,
    /// The Jobs where nothing shows that a pod was counted, as when a user disowns an adopted one.
    may_recount: BTreeSet<String>,
    /// The runs that a live controller knows that it has started.
    runs: BTreeSet<(String, String)>,
}

pub(super) fn has_verdict(job: &Object) -> bool {
    job.holding(&VERDICTS).is_some()
}

pub(super) fn judge_pod_creation(&Step { after, owner, object, .. }: &Step<'_>) -> Verdict {
    let (name, active) = (owner.name(), count(active_pods(after, owner)));
    let is_running = !owner.spec.suspend && !has_verdict(owner);
    // One that was being deleted may have been counted as failed before it ended well.
    let failed = owner.status.uncounted_terminated_pods.get("failed");
    let has_succeeded = |pod: &&Object| {
        pod.status.phase == "Succeeded"
            && pod.is_tracked()
            && (owner.spec.mode != "Indexed"
                || pod.index().is_some_and(|index| Some(index) < owner.spec.completions))
            && !failed.is_some_and(|uids| uids.contains(&pod.metadata.uid))
    };
    let succeeded =
        owner.status.succeeded.max(count(after.of(owner, Kind::POD).filter(has_succeeded)).min(1));
    let wanted = owner
        .spec
        .completions
        .map_or(owner.replicas(), |all| (all - succeeded).min(owner.replicas()));
    Rule::NoExtraPod.require(
        is_running && active <= wanted,
        format_args!("{name} gets {active} pods of {wanted}"),
    )?;
    let Some(index) = object.index() else { return Ok(()) };
    let alike = count(active_pods(after, owner).filter(|pod| pod.index() == Some(index)));
    Rule::NoExtraPod.require(
        alike == 1 && !is_settled(owner, index),
        format_args!("{name} runs index {index} again"),
    )
}

pub(super) fn judge_pod_deletion(&Step { owner, object, .. }: &Step<'_>) -> Verdict {
    let is_no_failure = !object.is_tracked() || owner.holding(&VERDICTS).is_some();
    Rule::Counting.require(is_no_failure, format_args!("{} is made to fail", object.name()))
}

pub(super) fn judge_run(&Step { before, owner, object, now, .. }: &Step<'_>) -> Verdict {
    // Each schedule of a story is `*/N * * * *`.
    let period = owner.spec.schedule.trim_matches(['*', '/', ' ']).parse::<i64>();
    let is_due = !owner.spec.suspend
        && object.ordinal() * 60_000 <= now.unix_ms()
        && period.is_ok_and(|period| object.ordinal() % period == 0);
    let is_alone =
        before.of(owner, Kind::JOB).all(|job| job.holding(&ENDINGS).is_some() || job.is_deleting());
    Rule::OneRun.require(
        is_due && (is_alone || owner.spec.mode == "Allow"),
        format_args!("{} may not start", object.name()),
    )
}

pub(super) fn judge_run_deletion(&Step { owner, object, .. }: &Step<'_>) -> Verdict {
    let may_go = object.holding(&ENDINGS).is_some() || owner.spec.mode == "Replace";
    Rule::OneRun.require(may_go, format_args!("{} is cut short", object.name()))
}

/// Whether an index has succeeded, or failed for good.
fn is_settled(job: &Object, index: i64) -> bool {
    let lists = [&job.status.completed_indexes, &job.status.failed_indexes];
    // A story has fewer than ten indexes.
    lists.into_iter().flat_map(|list| list.split(',')).any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        (first..=last).contains(&&*index.to_string())
    })
}

/// Whether a Job's status must list this pod before its finalizer goes.
fn must_list(job: &Object, pod: &Object) -> bool {
    let is_beyond = |index| Some(index) >= job.spec.completions || is_settled(job, index);
    let is_by_index = job.spec.mode == "Indexed" && pod.index().is_none_or(is_beyond);
    let is_ignored = pod.status.phase == "Failed"
        && !job.spec.pod_failure_policy.is_null()
        && pod.holding(&["DisruptionTarget"]).is_some();
    pod.is_finished() && !is_by_index && !is_ignored
}

impl Tasks {
    /// Judges a change by anyone, given the truth before it.
    pub(super) fn observe(&mut self, truth: &ClusterState, new: &Object) -> Verdict {
        if new.status.phase == "Succeeded" {
            self.succeeded.insert(new.uid().to_owned());
        }
        if new.kind == Kind::JOB { self.judge_status(truth, new) } else { Ok(()) }
    }

    /// A user is about to change the labels or the owners of this object.
    pub(super) fn note_meddling(&mut self, pod: &Object) {
        let is_adopted = |job: &str| {
            pod.metadata.labels.get("batch.kubernetes.io/controller-uid").is_none_or(|it| it != job)
        };
        let job = pod.controller().filter(|job| pod.is_finished() && is_adopted(&job.uid));
        self.may_recount.extend(job.map(|job| job.uid.clone()));
    }

    /// A status that rests on what a restore has undone may count a pod that is then listed again.
    pub(super) fn note_misled(&mut self, write: &AppliedWrite<'_>) {
        let job = write.new.filter(|new| new.kind == Kind::JOB);
        self.may_recount.extend(job.map(|job| job.uid().to_owned()));
    }

    /// Only its Job is proof of a run, until the CronJob's status has it.
    pub(super) fn note_user_deletion(&mut self, job: &Object) {
        self.runs.retain(|(_, name)| name != job.name());
    }

    pub(super) fn judge(
        &mut self,
        &AppliedWrite { action, old, new, truth, is_expected, now, .. }: &AppliedWrite<'_>,
    ) -> Judged {
        match (action, old, new) {
            (Action::Create(_), _, Some(job)) if job.kind == Kind::JOB && is_expected => {
                let owner = job.controller().map(|it| it.uid.clone()).unwrap_or_default();
                // The Jobs of a CronJob that is gone are collected, and a resend may then make one again.
                let is_collected = truth.with_uid(&owner).is_none_or(Object::is_deleting);
                let is_first = self.runs.insert((owner, job.name().to_owned()));
                Rule::OneRun
                    .require(is_first || is_collected, format_args!("{} runs twice", job.name()))
                    .map(|()| None)
            }
            (Action::Delete(_), Some(job), _) if job.kind == Kind::JOB && job.name().len() == 1 => {
                let ended = job.holding(&ENDINGS).and_then(|it| it.last_transition_time);
                let is_due = ended
                    .zip(job.spec.ttl_seconds_after_finished)
                    .is_some_and(|(at, ttl)| at.plus_seconds(ttl) <= now);
                Rule::Counting
                    .require(is_due, format_args!("{} goes early", job.name()))
                    .map(|()| Some("judged: expiry"))
            }
            (Action::Patch(_), Some(pod), new)
                if pod.is_tracked() && new.is_none_or(|it| !it.is_tracked()) =>
            {
                let job = truth
                    .controller_of(pod)
                    .filter(|job| job.selects(pod) && job.holding(&ENDINGS).is_none());
                let is_listed = |job: &Object| {
                    ["succeeded", "failed"].iter().any(|list| {
                        self.listed
                            .get(&(job.metadata.uid.clone(), list))
                            .is_some_and(|uids| uids.contains(&pod.metadata.uid))
                    })
                };
                let is_counted = job.is_none_or(|job| !must_list(job, pod) || is_listed(job));
                Rule::Counting
                    .require(is_counted, format_args!("{} is let go uncounted", pod.name()))?;
                Ok(Some("judged: finalizer removed"))
            }
            _ => Ok(None),
        }
    }

    fn judge_status(&mut self, truth: &ClusterState, job: &Object) -> Verdict {
        let (name, status) = (job.name(), &job.status);
        for (list, counted) in [("succeeded", status.succeeded), ("failed", status.failed)] {
            let pending = status.uncounted_terminated_pods.get(list).map_or(&[][..], Vec::as_slice);
            let ever = self.listed.entry((job.metadata.uid.clone(), list)).or_default();
            ever.extend(pending.iter().cloned());
            let is_by_index = list == "succeeded" && job.spec.mode == "Indexed";
            let is_exact = is_by_index
                || self.may_recount.contains(job.uid())
                || counted + count(pending.iter()) == count(ever.iter());
            Rule::Counting.require(
                is_exact,
                format_args!("{name} counts {counted} of {} as {list}", ever.len()),
            )?;
            let is_true =
                list == "failed" || pending.iter().all(|uid| self.succeeded.contains(uid));
            Rule::Counting
                .require(is_true, format_args!("{name} counts a success that was none"))?;
        }
        let is_newer =
            truth.with_uid(&job.metadata.uid).is_some_and(|old| old.holding(&ENDINGS).is_none());
        let is_earned = match job.holding(&ENDINGS).filter(|_| is_newer) {
            Some(it) if it.r#type == "Complete" => {
                status.succeeded >= job.spec.completions.unwrap_or(1)
            }
            Some(failure) => {
                let deadline = status
                    .start_time
                    .zip(job.spec.active_deadline_seconds)
                    .map(|(start, seconds)| start.plus_seconds(seconds));
                status.failed > job.spec.backoff_limit
                    || !status.failed_indexes.is_empty()
                    || deadline.is_some() && deadline <= failure.last_transition_time
            }
            None => true,
        };
        Rule::Counting.require(is_earned, format_args!("{name} ends without cause"))
    }
}
