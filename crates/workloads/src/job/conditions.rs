//! When a Job has succeeded or failed, and the conditions and times that say so.
//!
//! Reasons and messages are those of kube-controller-manager, because clients match on them.

use rollcall_engine::Event;
use rollcall_objects::batch::{CompletionIndexes, Job, JobStatus, PodFailureAction, SuccessRule};
use rollcall_objects::{Condition, ConditionStatus, Time};

use super::failure_policy;
use super::tracking::TrackedPods;

pub(super) const FAILURE_TARGET: &str = "FailureTarget";
const SUCCESS_CRITERIA_MET: &str = "SuccessCriteriaMet";
pub(super) const DEADLINE_EXCEEDED: &str = "DeadlineExceeded";
const SUSPENDED: &str = "Suspended";

/// A reason and a message.
type ReasonAndMessage = (&'static str, String);

/// The condition that says how the Job will end, once its pods have.
pub(super) fn reached(status: &JobStatus) -> Option<&Condition> {
    [SUCCESS_CRITERIA_MET, FAILURE_TARGET]
        .into_iter()
        .find_map(|r#type| status.conditions.holding(r#type))
}

/// When its time is up.
pub(super) fn deadline(job: &Job, status: &JobStatus) -> Option<Time> {
    let is_running = !job.spec.suspend && status.conditions.holding(SUSPENDED).is_none();
    Some(status.start_time.filter(|_| is_running)?.plus_seconds(job.spec.active_deadline_seconds?))
}

/// Brings the conditions and times up to date, and returns the news in that.
pub(super) fn judge(
    job: &Job,
    tracked: &TrackedPods<'_>,
    last_success: Time,
    status: &mut JobStatus,
    now: Time,
) -> Vec<Event> {
    let mut notices = Vec::new();
    if reached(status).is_none() {
        // A work queue that has had a success is complete once it has no pod, be it by suspension.
        let is_drained =
            job.spec.suspend && job.spec.completions.is_none() && tracked.succeeded > 0;
        if !job.meta.deleting && !is_drained {
            notices.extend(follow_suspension(job, status, now));
        }
        let succeeded = success(job, tracked);
        // It ended when its last pod did, however much later we hear of that.
        let ended = if succeeded.is_some() { last_success } else { now };
        let failed = failure(job, tracked, status, ended).map(|cause| (FAILURE_TARGET, cause));
        let verdict = failed.or(succeeded.map(|cause| (SUCCESS_CRITERIA_MET, cause)));
        if let Some((r#type, (reason, message))) = verdict {
            status.conditions.set(condition(r#type, ConditionStatus::True, reason, &message, now));
        }
    }
    let is_listed =
        status.uncounted_terminated_pods.iter().any(|it| it.succeeded.len() + it.failed.len() > 0);
    if let Some(Condition { r#type, reason, message, .. }) = reached(status).cloned()
        && tracked.pods.is_empty()
        && !is_listed
    {
        status.start_time.get_or_insert(now.whole_seconds());
        if r#type == FAILURE_TARGET {
            status.conditions.set(condition(
                "Failed",
                ConditionStatus::True,
                &reason,
                &message,
                now,
            ));
            let known = FAILURE_REASONS.into_iter().find(|it| reason == *it);
            notices.push(Event::warning(known.unwrap_or("Failed"), message.to_string()));
        } else {
            status.conditions.set(condition(
                "Complete",
                ConditionStatus::True,
                &reason,
                &message,
                now,
            ));
            // The server refuses an end before the start, which another clock may have set.
            status.completion_time = status.start_time.max(Some(now.whole_seconds()));
            notices.push(Event::normal("Completed", "Job completed"));
        }
    }
    notices
}

const FAILURE_REASONS: [&str; 5] = [
    "PodFailurePolicy",
    "BackoffLimitExceeded",
    DEADLINE_EXCEEDED,
    "MaxFailedIndexesExceeded",
    "FailedIndexes",
];

fn follow_suspension(job: &Job, status: &mut JobStatus, now: Time) -> Option<Event> {
    let (truth, reason, event, message) =
        match (job.spec.suspend, status.conditions.holding(SUSPENDED)) {
            (true, None) => {
                // The server lets a suspended Job's template change only while it has no start.
                status.start_time = None;
                (ConditionStatus::True, "JobSuspended", "Suspended", "Job suspended")
            }
            (true, Some(_)) => return None,
            (false, None) => {
                status.start_time.get_or_insert(now.whole_seconds());
                return None;
            }
            (false, Some(_)) => {
                // Its deadline starts afresh.
                status.start_time = Some(now.whole_seconds());
                (ConditionStatus::False, "JobResumed", "Resumed", "Job resumed")
            }
        };
    status.conditions.set(condition(SUSPENDED, truth, reason, message, now));
    Some(Event::normal(event, message))
}

fn failure(
    job: &Job,
    tracked: &TrackedPods<'_>,
    status: &JobStatus,
    ended: Time,
) -> Option<ReasonAndMessage> {
    let [policy, backoff, late, too_many_indexes, any_index] = FAILURE_REASONS;
    let spec = &job.spec;
    let mut rulings = tracked
        .pods
        .iter()
        .filter(|pod| pod.is_tracked())
        .filter_map(|pod| failure_policy::consult(job, pod));
    if let Some((_, why)) = rulings.find(|(action, _)| *action == PodFailureAction::FailJob) {
        return Some((policy, why));
    }
    let running = tracked.pods.iter().filter(|pod| !pod.run.pod.is_finished());
    let restarts =
        tracked.steady.restarts + running.map(|pod| u64::from(pod.run.restarts)).sum::<u64>();
    let restarts_in_place = || {
        spec.template
            .pod_parts()
            .spec
            .get("restartPolicy")
            .is_some_and(|it| it.get() == r#""OnFailure""#)
    };
    let given_up = status.failed_indexes.as_ref().map_or(0, CompletionIndexes::count);
    let (reason, message) = if tracked.failed > spec.backoff_limit
        || restarts >= spec.backoff_limit.max(1).into() && restarts_in_place()
    {
        (backoff, "Job has reached the specified backoff limit")
    } else if deadline(job, status).is_some_and(|deadline| deadline <= ended) {
        (late, "Job was active longer than specified deadline")
    } else if spec.max_failed_indexes.is_some_and(|most| given_up > most) {
        (too_many_indexes, "Job has exceeded the specified maximal number of failed indexes")
    } else if given_up > 0 && Some(tracked.settled_indexes().count()) >= spec.completions {
        (any_index, "Job has failed indexes")
    } else {
        return None;
    };
    Some((reason, message.to_owned()))
}

fn success(job: &Job, tracked: &TrackedPods<'_>) -> Option<ReasonAndMessage> {
    let completed = &tracked.status.completed_indexes;
    let is_met = |rule: &SuccessRule| {
        let listed = rule.succeeded_indexes.as_ref().unwrap_or(completed);
        let common =
            listed.count().saturating_add(completed.count()) - listed.union(completed).count();
        common > 0 && common >= rule.succeeded_count.unwrap_or(listed.count())
    };
    if let Some(index) = job.spec.success_rules().iter().position(is_met) {
        return Some(("SuccessPolicy", format!("Matched rules at index {index}")));
    }
    (tracked.status.active == 0 && tracked.succeeded >= job.spec.completions.unwrap_or(1))
        .then(|| ("CompletionsReached", "Reached expected number of succeeded pods".to_owned()))
}

fn condition(
    r#type: &str,
    status: ConditionStatus,
    reason: &str,
    message: &str,
    now: Time,
) -> Condition {
    let condition = Condition::new(r#type, status, reason, message, now);
    Condition { last_probe_time: condition.last_transition_time, ..condition }
}
