//! Runs pods until enough have succeeded, or too many have failed.
//!
//! Each pod is counted exactly once, whatever crashes and whoever deletes it, in three writes:
//!
//! ```text
//!  it ends ──> the status lists its UID ──> its finalizer goes ──> the status counts it
//! ```
//!
//! `tracking` takes those steps, `conditions` says when the Job is over, and `manage_pods` which
//! pods come and go until then. The outcome is stored before any pod is stopped for it.

mod conditions;
mod failure_policy;
mod job_pod;
mod manage_pods;
mod orphan_pods;
mod pod_record;
mod steady_pods;
mod tracking;
mod ttl_after_finished;

use rollcall_engine::{Change, Context, Controller, Setup, Verb, Wake, Write};
use rollcall_objects::batch::{JOB_PODS, JOBS, Job, JobPod, JobStatus};
use rollcall_objects::{Kind, Source};

use self::pod_record::PodRecord;
use self::steady_pods::SteadyPods;
use self::tracking::TrackedPods;
use crate::Waiting;
use crate::common::pods::refusal;
use crate::common::{ControllerRefManager, Owner, OwnerChanges, pods};
use crate::invalid::Invalid;
use crate::waiting::Decision;

pub(crate) use self::orphan_pods::OrphanPodController;
pub(crate) use self::ttl_after_finished::TtlAfterFinishedController;

/// The most pods that are read before a Job is failed for its deadline.
const MOST_WITNESSES: usize = 16;

pub(crate) struct JobController;

#[derive(Default)]
pub(crate) struct Memory {
    pod_refs: ControllerRefManager,
    record: Option<PodRecord>,
}

impl Controller for JobController {
    type Subject = Job;
    type Memory = Memory;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "job-controller"
    }

    fn subjects(&self) -> Source<Job> {
        JOBS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(JOB_PODS, pod_changed);
        setup.write(Kind::JOB, &[Verb::PatchStatus]);
        pods::set_up(setup, Kind::JOB);
    }

    fn decide(&mut self, job: &Job, memory: &mut Memory, context: &Context<'_>) -> Decision {
        let rest = |waiting| Decision { waiting, ..Decision::default() };
        if let Some(ending) = job.status.ending() {
            *memory = Memory::default();
            return rest(
                (ending.r#type == "Failed").then(|| Waiting::Failed(ending.message.clone())),
            );
        }
        match job.spec.other_manager() {
            Some(name) => rest(Some(Waiting::OtherManager(name.clone()))),
            None => decide(job, memory, context).unwrap_or_else(Invalid::into_decision),
        }
    }
}

fn decide(job: &Job, memory: &mut Memory, context: &Context<'_>) -> Result<Decision, Invalid> {
    let (spec, now) = (&job.spec, context.now);
    Invalid::check_match(&spec.selector, &spec.template)?;
    if !spec.is_indexed() && spec.completion_mode != "NonIndexed" {
        return Err(Invalid::CompletionMode(spec.completion_mode.clone()));
    }
    let owner = Owner { kind: Kind::JOB, meta: &job.meta, selector: &spec.selector };
    let OwnerChanges { adoptions, releases } = memory.pod_refs.claim_objects_with(
        owner,
        context.cluster,
        JOB_PODS,
        |_| Some(true),
        |pod, is_adoption| job_pod::on_ownership_change(job, pod, is_adoption),
    );
    if !adoptions.is_empty() {
        return Ok(Decision { waiting: Some(Waiting::Writing), ..Decision::write(adoptions) });
    }

    let record = memory.record.get_or_insert_with(|| PodRecord::read(job, context));
    let (open, nothing) = (record.review(job, context), SteadyPods::default());
    let record = &*record;
    let assess = |mut pods: Vec<_>, steady| {
        pods.retain(|pod: &&JobPod| owner.keeps(&pod.meta));
        let tracked = TrackedPods::of(job, pods, steady);
        let mut status = tracked.status.clone();
        let notices = conditions::judge(job, &tracked, record.last_success, &mut status, now);
        (tracked, status, notices)
    };
    // The sums of the steady pods will do, unless any of them may have to go.
    let by_sums = record.steady.are_left_alone_by(job).then(|| assess(open, &record.steady));
    let by_sums = by_sums.filter(|(tracked, status, _)| {
        conditions::reached(status).is_none()
            && tracked.active.is_empty()
            && status.active <= manage_pods::wanted(job, tracked)
    });
    let (tracked, status, notices) =
        by_sums.unwrap_or_else(|| assess(record.all(context), &nothing));
    let mut decision = match conditions::reached(&status) {
        _ if job.meta.deleting => Decision::default(),
        None => manage_pods::adjust(job, owner, &tracked, record, context),
        Some(_) if conditions::reached(&job.status).is_none() => Decision::default(),
        Some(verdict) => {
            // After a success a pod counts as nothing, so its finalizer goes before it is stopped.
            let is_failure = verdict.r#type == conditions::FAILURE_TARGET;
            let doomed = tracked.active.iter().filter(|pod| is_failure || !pod.is_tracked());
            Decision::write(doomed.map(|pod| pods::delete(&pod.meta)))
        }
    };
    if !decision.writes.is_empty() {
        decision.waiting = refusal(context, Kind::POD).or(Some(Waiting::Writing));
    }
    // First, or a Job that always has pods to make would never get to them.
    decision.writes.splice(..0, tracked.counted.iter().map(|pod| job_pod::untrack(pod)));
    decision.writes.extend(releases);
    let running = match conditions::reached(&status) {
        Some(_) => Waiting::OldPodsEnding,
        None if spec.suspend => Waiting::Suspended,
        None if spec.parallelism == 0 => Waiting::Invalid("its parallelism is 0".to_owned()),
        None => Waiting::Completions {
            succeeded: tracked.succeeded,
            wanted: spec.completions.unwrap_or(1),
        },
    };
    let write = status_write(job, &status, &tracked);
    Ok(Decision {
        status: write.map(|write| notices.into_iter().fold(write, Write::on_success)),
        waiting: decision.waiting.or(Some(running)).filter(|_| status.ending().is_none()),
        revisit: conditions::deadline(job, &status)
            .filter(|it| *it > now)
            .into_iter()
            .chain(decision.revisit)
            .min(),
        ..decision
    })
}

fn status_write(job: &Job, status: &JobStatus, tracked: &TrackedPods<'_>) -> Option<Write> {
    let stored = &job.status;
    // Finalizers wait for the lists of pods, and clients for the conditions and the ready pods.
    let without_counts =
        JobStatus { active: stored.active, terminating: stored.terminating, ..status.clone() };
    let write =
        Write::status(Kind::JOB, &job.meta, stored, status)?.routine_if(without_counts == *stored);
    let is_newly_late = conditions::reached(stored).is_none()
        && conditions::reached(status).is_some_and(|it| it.reason == conditions::DEADLINE_EXCEEDED);
    // A verdict is final, and the pods may have succeeded in time while their watch is late. One
    // that is still running shows that they have not, unless a success policy needs only some.
    let witnesses = if job.spec.success_rules().is_empty() { 1 } else { MOST_WITNESSES };
    let running = tracked.active.iter().take(if is_newly_late { witnesses } else { 0 });
    Some(
        running.fold(write, |write, pod| {
            write.after_reading_unchanged(Kind::POD, pod.meta.key.clone())
        }),
    )
}

fn pod_changed(change: &Change<JobPod>, wake: &mut Wake<'_, JobController>) {
    ControllerRefManager::route(
        change,
        wake,
        |job| &job.spec.selector,
        |memory| &mut memory.pod_refs,
    );
    if let Some(old) = &change.old
        && let Some((_, Memory { record: Some(record), .. })) = wake.controller_of(&old.meta)
    {
        record.remove(old);
    }
    if let Some(new) = &change.new
        && let Some((job, Memory { record: Some(record), .. })) = wake.controller_of(&new.meta)
    {
        record.add(job, new);
    }
}
