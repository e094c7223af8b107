//! Which pods come and go while a Job has no verdict.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rollcall_engine::{Context, Write};
use rollcall_objects::batch::{Job, JobPod};
use rollcall_objects::pod::PodPhase;
use rollcall_objects::{Kind, Time};

use super::job_pod;
use super::pod_record::{BACKOFF, PodRecord};
use super::tracking::{TrackedPods, index_of};
use crate::Waiting;
use crate::common::Owner;
use crate::common::pods::{LARGEST_DELETION_BATCH, next_batch};
use crate::waiting::Decision;

/// How many pods should be active.
pub(super) fn wanted(Job { spec, .. }: &Job, tracked: &TrackedPods<'_>) -> u32 {
    match spec.completions {
        _ if spec.suspend => 0,
        Some(completions) => completions.saturating_sub(tracked.succeeded).min(spec.parallelism),
        // After the first success of a work queue, the others only finish what they have.
        None if tracked.succeeded > 0 => tracked.status.active,
        None => spec.parallelism,
    }
}

pub(super) fn adjust(
    job: &Job,
    owner: Owner<'_>,
    tracked: &TrackedPods<'_>,
    record: &PodRecord,
    context: &Context<'_>,
) -> Decision {
    let wanted = wanted(job, tracked);
    let (kept, surplus) = split_surplus(job, tracked, wanted as usize);
    // One that was being removed, and ran on without its finalizer, would never be counted.
    let untracked = kept.into_iter().filter(|pod| !pod.is_tracked()).map(job_pod::track);
    // Those that are furthest on their way out go first.
    let removals = surplus
        .into_iter()
        .rev()
        .take(LARGEST_DELETION_BATCH)
        .map(|pod| job_pod::remove_surplus(pod, context));
    let mut decision = create(job, owner, tracked, record, wanted, context);
    if let Some(key) = record.predecessors_pod(job, context) {
        let after_read = |write: Write| write.after_reading(Kind::POD, key.clone());
        decision.writes = decision.writes.into_iter().map(after_read).collect();
    }
    decision.writes.splice(..0, untracked.chain(removals));
    decision
}

/// The pods that bring the Job up to `wanted`, as far as its back-off allows.
fn create(
    job: &Job,
    owner: Owner<'_>,
    tracked: &TrackedPods<'_>,
    record: &PodRecord,
    wanted: u32,
    context: &Context<'_>,
) -> Decision {
    let (spec, now) = (&job.spec, context.now);
    let is_ending = |pod: &&&JobPod| {
        pod.meta.deleting && !pod.run.pod.is_finished() && spec.waits_for_ending_pods()
    };
    let occupants: Vec<_> =
        tracked.active.iter().chain(tracked.pods.iter().filter(is_ending)).collect();
    let room =
        (wanted.saturating_sub(tracked.steady.count()) as usize).saturating_sub(occupants.len());
    let backoff =
        record.backoff_end().filter(|end| *end > now && spec.backoff_limit_per_index.is_none());
    match backoff {
        _ if room == 0 => return Decision::default(),
        Some(end) => return backing_off(end),
        None if !spec.is_indexed() => {
            return Decision::write(vec![
                job_pod::create(job, owner);
                room.min(context.slow_start_batch_size())
            ]);
        }
        None => {}
    }

    let taken = tracked
        .settled_indexes()
        .union(&tracked.steady.indexes)
        .with(occupants.iter().filter_map(|pod| index_of(job, pod)));
    let retry_time = |pod: &&JobPod| {
        let earlier = pod.run.earlier_failures.saturating_add(pod.run.earlier_ignored_failures);
        record.failed_at(pod) + BACKOFF.after(earlier.saturating_add(1))
    };
    let mut held = BTreeSet::new();
    let is_due = |index: &u32| {
        let due = tracked.retries.get(index).map(retry_time).filter(|time| *time > now);
        held.extend(due);
        due.is_none()
    };
    let due = taken.gaps(spec.completions.unwrap_or(0)).take(room).filter(is_due);
    let refused_at = |index: &u32| context.creation_refused_at(Kind::POD, &index.to_string());
    let writes = next_batch(due, context.slow_start_batch_size(), refused_at)
        .into_iter()
        .map(|index| {
            job_pod::create_indexed(job, owner, index, tracked.retries.get(&index).copied())
        })
        .collect();
    Decision { writes, ..held.first().copied().map(backing_off).unwrap_or_default() }
}

fn backing_off(until: Time) -> Decision {
    Decision { waiting: Some(Waiting::BackingOff(until)), ..Decision::revisit_at(until) }
}

/// The active pods that stay, and those that go: any that has no index of its own, and then those
/// that have come least far.
fn split_surplus<'a>(
    job: &Job,
    tracked: &TrackedPods<'a>,
    wanted: usize,
) -> (Vec<&'a JobPod>, Vec<&'a JobPod>) {
    let mut pods = tracked.active.clone();
    pods.sort_by_key(|it| {
        let pod = &it.run.pod;
        // One that has lost its finalizer is already being removed.
        let progress =
            (it.is_tracked(), pod.is_bound, pod.phase == PodPhase::Running, pod.is_ready);
        Reverse((progress, Reverse((pod.ready_since, pod.restarts, pod.meta.created))))
    });
    let mut indexes = BTreeSet::new();
    let is_needed = |pod: &&JobPod| {
        !job.spec.is_indexed() || index_of(job, pod).is_some_and(|index| indexes.insert(index))
    };
    let (mut kept, mut surplus): (Vec<_>, Vec<_>) = pods.into_iter().partition(is_needed);
    surplus.extend(kept.drain(wanted.min(kept.len())..));
    (kept, surplus)
}
