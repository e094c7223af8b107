//! Withdraws a `DisruptionTarget` condition whose eviction never came.
//!
//! Left in place, it would have a Job's failure policy take a later real failure for a disruption.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::{Condition, ConditionStatus, Kind, Source};
use serde_json::json;

use super::EVICTION_SECONDS;

pub(crate) struct StaleConditionController;

impl Controller for StaleConditionController {
    type Subject = Pod;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "disruption-controller"
    }

    fn queue(&self) -> &'static str {
        "stale_pod_disruption"
    }

    fn subjects(&self) -> Source<Pod> {
        PODS
    }

    fn concerns(&self, pod: &Pod) -> bool {
        pod.conditions_if_disrupted.is_some()
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::PatchStatus]);
    }

    fn decide(&mut self, pod: &Pod, (): &mut (), context: &Context<'_>) -> Decision<Infallible> {
        let conditions = pod.conditions_if_disrupted.as_deref().filter(|_| pod.is_active());
        let target = conditions.and_then(|all| all.holding(Pod::DISRUPTION_TARGET));
        // A kubelet that is ending a pod deletes nothing, and may take its time.
        let target = target.filter(|target| target.reason != "TerminationByKubelet");
        let Some((conditions, target)) = conditions.zip(target) else { return Decision::default() };
        let due = target.last_transition_time.unwrap_or_default().plus_seconds(EVICTION_SECONDS);
        if due > context.now {
            return Decision::revisit_at(due);
        }
        let mut conditions = conditions.clone();
        conditions.replace(&Condition::new(
            &target.r#type,
            ConditionStatus::False,
            "",
            "",
            context.now,
        ));
        let patch = json!({"status": {"conditions": conditions}});
        Decision::write([Write::patch_status(Kind::POD, &pod.meta, patch)])
    }
}
