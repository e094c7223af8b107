//! A scheduler and kubelets that take their time, with clocks of their own.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::{Action, DeleteOptions, Kind, Request, Time};
use serde_json::json;

use super::{
    BROKEN_IMAGE, CRASHING_IMAGE, FAILING_IMAGE, TASK_LABEL, any, delete, patch_status, request,
};
use crate::ControllerSet;
use crate::check::{ClusterState, Object};
use crate::faults::{FaultProfile, up_to};

#[derive(Default)]
pub(crate) struct Kubelets {
    skews_ms: BTreeMap<String, i64>,
    pub(crate) are_well: bool,
}

impl Kubelets {
    /// How long the next step of a pod takes, if it has one.
    pub(crate) fn delay(pod: &Object, truth: &ClusterState, rng: &mut Rng) -> Option<Duration> {
        let has_node = pod.node().is_none_or(|node| truth.named(Kind::NODE, node).is_some());
        let has_step = match pod.spec.node_name {
            _ if pod.is_deleting() && pod.is_tracked() => !pod.is_finished(),
            None => has_node && !pod.is_deleting(),
            Some(_) if is_task(pod) && pod.is_ready() => true,
            Some(_) if pod.is_deleting() || !has_node => true,
            Some(_) if pod.image() == CRASHING_IMAGE => pod.is_active() && pod.restarts() < 6,
            Some(_) => pod.is_active() && !pod.is_ready() && pod.image() != BROKEN_IMAGE,
        };
        has_step.then(|| up_to(rng, if pod.spec.node_name.is_some() { 20_000 } else { 500 }))
    }

    /// That step: the pod is bound, turns ready, fails or ends.
    pub(crate) fn step(
        &mut self,
        pod: &Object,
        truth: &ClusterState,
        faults: &FaultProfile,
        rng: &mut Rng,
        now: Time,
    ) -> Option<Request> {
        Self::delay(pod, truth, rng)?;
        if pod.is_deleting() && pod.is_tracked() || is_task(pod) && pod.is_ready() {
            let fails = if pod.is_deleting() {
                rng.u8(..4) > 0
            } else {
                !self.are_well && rng.u8(..5) == 0
            };
            return Some(unready(pod, if fails { "Failed" } else { "Succeeded" }));
        }
        let Some(node) = &pod.spec.node_name else {
            let node = pod
                .node()
                .or_else(|| any(truth, rng, |node| node.kind == Kind::NODE).map(Object::name));
            let binding = json!({"metadata": {"name": pod.name()}, "target": {"name": node?}});
            return Some(request(Kind::POD, pod.name(), Action::Bind(binding.to_string())));
        };
        if pod.is_deleting() || truth.named(Kind::NODE, node).is_none() {
            return Some(delete(
                pod,
                DeleteOptions { grace_period_seconds: Some(0), ..DeleteOptions::default() },
            ));
        }
        if pod.image() == FAILING_IMAGE && !self.are_well {
            return Some(unready(pod, "Failed"));
        }
        if pod.image() == CRASHING_IMAGE {
            let container =
                json!({"name": "main", "restartCount": pod.restarts() + rng.i64(1..=3)});
            return Some(patch_status(pod, json!({"containerStatuses": [container]})));
        }
        let skew = self
            .skews_ms
            .entry(node.clone())
            .or_insert_with(|| rng.i64(-faults.skew_ms..=faults.skew_ms));
        let since = Time::from_unix_ms(now.unix_ms() + *skew);
        let ready = json!([{"type": "Ready", "status": "True", "lastTransitionTime": since}]);
        Some(patch_status(pod, json!({"phase": "Running", "conditions": ready})))
    }

    /// A pod that serves fails, stops being ready for a while, or is marked for an eviction that never comes.
    pub(crate) fn mishap(
        truth: &ClusterState,
        controllers: ControllerSet,
        rng: &mut Rng,
        now: Time,
    ) -> Option<Request> {
        let pod = any(truth, rng, |it| it.kind == Kind::POD && it.is_ready())?;
        Some(match rng.u8(..4) {
            0 => unready(pod, "Failed"),
            1 if controllers == ControllerSet::OptIn => {
                let mark = json!({"type": "DisruptionTarget", "status": "True", "lastTransitionTime": now});
                patch_status(pod, json!({"conditions": [pod.holding(&["Ready"]), mark]}))
            }
            _ => unready(pod, "Running"),
        })
    }
}

fn is_task(pod: &Object) -> bool {
    pod.label(TASK_LABEL).is_some()
}

fn unready(pod: &Object, phase: &str) -> Request {
    let mark = pod.holding(&["DisruptionTarget"]).map(|mark| json!(mark));
    let conditions: Vec<_> =
        mark.into_iter().chain([json!({"type": "Ready", "status": "False"})]).collect();
    patch_status(pod, json!({"phase": phase, "conditions": conditions}))
}
