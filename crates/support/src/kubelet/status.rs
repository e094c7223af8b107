//! The status that a kubelet reports for each state of a pod.

use rollcall_objects::Time;
use serde_json::{Value, json};

use super::view::HostedPod;

pub(super) const PULL_FAILING: &str = "ImagePullBackOff";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Creating,
    PullFailing,
    Running { is_ready: bool },
    Succeeded,
    Failed,
}

pub(super) fn patch(pod: &HostedPod, state: State, arrived: Time, now: Time) -> Value {
    let (phase, container_state) = match state {
        State::Creating => ("Pending", json!({"waiting": {"reason": "ContainerCreating"}})),
        State::PullFailing => ("Pending", json!({"waiting": {"reason": PULL_FAILING}})),
        State::Running { .. } => ("Running", json!({"running": {"startedAt": arrived}})),
        State::Succeeded => {
            ("Succeeded", json!({"terminated": {"exitCode": 0, "reason": "Completed"}}))
        }
        State::Failed => ("Failed", json!({"terminated": {"exitCode": 1, "reason": "Error"}})),
    };
    let is_ready = state == State::Running { is_ready: true };
    let containers = pod.containers.iter().map(|container| {
        json!({
            "name": container.name,
            "image": container.image,
            "imageID": "",
            "ready": is_ready,
            "started": matches!(state, State::Running { .. }),
            "restartCount": 0,
            "state": container_state,
        })
    });
    let condition = |topic, holds, since| json!({"type": topic, "status": if holds { "True" } else { "False" }, "lastTransitionTime": since});
    json!({"status": {
        "phase": phase,
        "startTime": arrived,
        "containerStatuses": containers.collect::<Value>(),
        "conditions": [
            condition("Initialized", true, arrived),
            condition("Ready", is_ready, now),
            condition("ContainersReady", is_ready, now),
            condition("PodScheduled", true, arrived),
        ],
    }})
}
