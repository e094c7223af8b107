//! Deletes a Job, and with it its pods, `ttlSecondsAfterFinished` after its end.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::batch::{JOBS, Job};
use rollcall_objects::{DeleteOptions, Kind, PropagationPolicy, Source};

pub(crate) struct TtlAfterFinishedController;

impl Controller for TtlAfterFinishedController {
    type Subject = Job;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "ttl-after-finished-controller"
    }

    fn queue(&self) -> &'static str {
        "ttl_jobs_to_delete"
    }

    fn subjects(&self) -> Source<Job> {
        JOBS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::JOB, &[Verb::Delete]);
    }

    fn decide(&mut self, job: &Job, (): &mut (), context: &Context<'_>) -> Decision<Infallible> {
        let ended = job
            .status
            .ending()
            .and_then(|it| it.last_transition_time)
            .filter(|_| !job.meta.deleting);
        match ended
            .zip(job.spec.ttl_seconds_after_finished)
            .map(|(time, ttl)| time.plus_seconds(ttl))
        {
            None => Decision::default(),
            Some(expiry) if expiry > context.now => Decision::revisit_at(expiry),
            Some(_) => {
                let how = DeleteOptions {
                    propagation_policy: Some(PropagationPolicy::Foreground),
                    ..DeleteOptions::default()
                };
                // Its time to live may just have been raised.
                Decision::write([Write::delete_unchanged(Kind::JOB, &job.meta, how)])
            }
        }
    }
}
