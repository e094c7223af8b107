//! Takes the finalizer off pods that no Job will count, as it would keep them for ever.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb};
use rollcall_objects::batch::{JOB_PODS, JOBS, JobPod};
use rollcall_objects::{Kind, Source};

use super::job_pod::untrack;

pub(crate) struct OrphanPodController;

impl Controller for OrphanPodController {
    type Subject = JobPod;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "job-leftovers-controller"
    }

    fn queue(&self) -> &'static str {
        "job_orphan_pod"
    }

    fn subjects(&self) -> Source<JobPod> {
        JOB_PODS
    }

    fn concerns(&self, pod: &JobPod) -> bool {
        pod.is_tracked()
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::Patch]);
        setup.write(Kind::JOB, &[]);
        setup.watch(JOBS, |change, wake| {
            let is_over = change
                .new
                .as_ref()
                .is_none_or(|job| job.meta.deleting || job.status.ending().is_some());
            let Some(job) = change.states().next().filter(|_| is_over) else { return };
            for pod in wake.subjects.owned_by(&job.meta.uid).filter(|pod| pod.is_tracked()) {
                wake.subject(pod);
            }
        });
    }

    fn decide(&mut self, pod: &JobPod, (): &mut (), context: &Context<'_>) -> Decision<Infallible> {
        if !pod.is_tracked() {
            return Decision::default();
        }
        Decision::write(
            match (pod.meta.controller(), context.cluster.objects(JOBS).controller_of(&pod.meta)) {
                (None, _) => Some(untrack(pod)),
                // The Job may only be too new for its watch.
                (Some(owner), None) => {
                    Some(untrack(pod).after_reading(Kind::JOB, pod.meta.key.sibling(&owner.name)))
                }
                (_, Some(job)) => {
                    // A Job that is being deleted releases no pod, and counts none that it has lost.
                    let is_lost = job.meta.deleting && !job.spec.selector.matches(&pod.meta.labels);
                    let is_over = job.status.ending().is_some() || is_lost;
                    (is_over && job.spec.other_manager().is_none()).then(|| untrack(pod))
                }
            },
        )
    }
}
