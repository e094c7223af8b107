//! Jobs count exactly, CronJobs run once, and claims stay. [`Tasks`] judges by the truth.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Action, Kind, Time};

use super::replica_set::active_pods;
use super::{Object, Picture, Rule, Step, Verdict, Violation, count};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const ENDINGS: [&str; 2] = ["Complete", "Failed"];
const VERDICTS: [&str; 2] = ["SuccessCriteriaMet", "FailureTarget"];

/// What has been true so far. Objects are known by their UIDs.
#[derive(Default)]
pub(crate) struct Tasks {
    /// The pods that each Job's status has ever listed, as `succeeded` or as `failed`.
    listed: BTreeMap<(String, &'static str), BTreeSet<String>>,
    succeeded: BTreeSet<String>,
    /// The runs that a live controller knows that it has started.
    runs: BTreeSet<(String, String)>,
    /// By name, the smallest size of any StatefulSet whose claims go with their pods.
    smallest: BTreeMap<String, i64>,
    /// The names of the StatefulSets whose claims go with them, and that were deleted.
    ended: BTreeSet<String>,
}

pub(super) fn judge_pod_creation(&Step { after, owner, object, .. }: &Step<'_>) -> Verdict {
    let (name, active) = (owner.name(), count(active_pods(after, owner)));
    let is_running = !owner.spec.suspend && owner.holding(&VERDICTS).is_none();
    // One that was being deleted may have been counted as failed before it ended well.
    let failed = owner.status.uncounted_terminated_pods.get("failed");
    let has_succeeded = |pod: &&Object| {
        pod.status.phase == "Succeeded"
            && pod.is_tracked()
            && !failed.is_some_and(|it| it.contains(&pod.metadata.uid))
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
    let Some(index) = object.label(INDEX) else { return Ok(()) };
    let alike = count(active_pods(after, owner).filter(|pod| pod.label(INDEX) == Some(index)));
    Rule::NoExtraPod.require(
        alike == 1 && !is_completed(owner, index),
        format_args!("{name} runs index {index} again"),
    )
}

pub(super) fn judge_pod_deletion(&Step { owner, object, .. }: &Step<'_>) -> Verdict {
    let is_no_failure = !object.is_tracked() || owner.holding(&VERDICTS).is_some();
    Rule::Counting.require(is_no_failure, format_args!("{} is made to fail", object.name()))
}

pub(super) fn judge_run(&Step { before, owner, object, now, .. }: &Step<'_>) -> Verdict {
    let is_due = !owner.spec.suspend
        && object.ordinal() * 60_000 <= now.unix_ms()
        && object.ordinal() % 2 == 0;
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

fn is_completed(job: &Object, index: &str) -> bool {
    // A story has fewer than ten indexes.
    job.status.completed_indexes.split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        (first..=last).contains(&index)
    })
}

impl Tasks {
    /// Judges a change by anyone, given the truth before it.
    pub(crate) fn observe(&mut self, truth: &Picture, new: &Object, is_deletion: bool) -> Verdict {
        let deletes = |when: &str| new.spec.retention.get(when).is_some_and(|it| it == "Delete");
        match new.kind {
            Kind::POD if new.status.phase == "Succeeded" => {
                self.succeeded.extend([new.metadata.uid.clone()])
            }
            Kind::JOB => return self.judge_status(truth, new),
            Kind::STATEFUL_SET => {
                let smallest = self.smallest.entry(new.name().to_owned()).or_insert(i64::MAX);
                *smallest =
                    if deletes("whenScaled") { new.replicas().min(*smallest) } else { *smallest };
                self.ended.extend(
                    ((is_deletion || new.is_deleting()) && deletes("whenDeleted"))
                        .then(|| new.name().to_owned()),
                );
            }
            Kind::PERSISTENT_VOLUME_CLAIM if is_deletion => {
                let set = new.name().split('-').nth(1).unwrap_or_default();
                let may_go = self.ended.contains(set)
                    || self.smallest.get(set).is_some_and(|size| new.ordinal() >= *size);
                return Rule::Storage
                    .require(may_go, format_args!("the claim {} is lost", new.name()));
            }
            _ => {}
        }
        Ok(())
    }

    /// Judges a write of the controllers that has landed, and says what sort it is.
    pub(crate) fn judge_write(
        &mut self,
        truth: &Picture,
        action: &Action,
        (old, new): (Option<&Object>, Option<&Object>),
        is_expected: bool,
        now: Time,
    ) -> Result<Option<&'static str>, Violation> {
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
                let job = truth.controller_of(pod).filter(|job| job.holding(&ENDINGS).is_none());
                let is_listed = |job: &Object| {
                    ["succeeded", "failed"].iter().any(|list| {
                        self.listed
                            .get(&(job.metadata.uid.clone(), list))
                            .is_some_and(|it| it.contains(&pod.metadata.uid))
                    }) || pod.label(INDEX).is_some_and(|index| is_completed(job, index))
                };
                let is_counted = !pod.is_finished() || job.is_none_or(is_listed);
                Rule::Counting
                    .require(is_counted, format_args!("{} is let go uncounted", pod.name()))?;
                Ok(Some("judged: finalizer removed"))
            }
            _ => Ok(None),
        }
    }

    fn judge_status(&mut self, truth: &Picture, job: &Object) -> Verdict {
        let (name, status) = (job.name(), &job.status);
        for (list, counted) in [("succeeded", status.succeeded), ("failed", status.failed)] {
            let pending = status.uncounted_terminated_pods.get(list).map_or(&[][..], Vec::as_slice);
            let ever = self.listed.entry((job.metadata.uid.clone(), list)).or_default();
            ever.extend(pending.iter().cloned());
            let is_by_index = list == "succeeded" && job.spec.mode == "Indexed";
            let is_exact = is_by_index || counted + count(pending.iter()) == count(ever.iter());
            Rule::Counting.require(
                is_exact,
                format_args!("{name} counts {counted} of {} as {list}", ever.len()),
            )?;
            let is_true =
                list == "failed" || pending.iter().all(|uid| self.succeeded.contains(uid));
            Rule::Counting
                .require(is_true, format_args!("{name} counts a success that was none"))?;
        }
        let is_news =
            truth.with_uid(&job.metadata.uid).is_some_and(|old| old.holding(&ENDINGS).is_none());
        let is_earned = match job.holding(&ENDINGS).filter(|_| is_news) {
            Some(it) if it.r#type == "Complete" => {
                status.succeeded >= job.spec.completions.unwrap_or(1)
            }
            Some(_) => status.failed > job.spec.backoff_limit,
            None => true,
        };
        Rule::Counting.require(is_earned, format_args!("{name} ends without cause"))
    }
}
