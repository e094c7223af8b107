//! Deletes a Job, and with it its pods, `ttlSecondsAfterFinished` after its end.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::batch::JobStatus;
use rollcall_objects::{DeleteOptions, Kind, ObjectMeta, PropagationPolicy, Source, impl_view};
use serde::Deserialize;

pub(crate) struct Expiries;

/// A view of its own, as it does not matter here which manager runs the Job.
#[derive(PartialEq, Deserialize)]
pub(crate) struct Perishable {
    #[serde(rename = "metadata")]
    meta: ObjectMeta,
    spec: Spec,
    #[serde(default)]
    status: JobStatus,
}

impl_view!(Perishable);

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[serde(default, deserialize_with = "rollcall_objects::optional_count")]
    ttl_seconds_after_finished: Option<u32>,
}

impl Controller for Expiries {
    type Subject = Perishable;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "ttl-after-finished-controller"
    }

    fn queue(&self) -> &'static str {
        "ttl_jobs_to_delete"
    }

    fn subjects(&self) -> Source<Perishable> {
        Source::new(Kind::JOB)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::JOB, &[Verb::Delete]);
    }

    fn decide(
        &mut self,
        job: &Perishable,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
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
