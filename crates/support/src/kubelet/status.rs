//! The status that a kubelet writes for each stage of a pod.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rollcall_objects::pod::{Container, PodPhase, ResourceRequirements};
use rollcall_objects::{Text, Time};
use serde_json::{Value, json};

use super::stage::{DEADLINE_EXCEEDED, DEADLINE_MESSAGE, PodStage};
use crate::views::{KubeletPod, StatusSummary};

pub(super) struct Status<'a> {
    pub(super) pod: &'a KubeletPod,
    pub(super) stage: PodStage<'a>,
    pub(super) summary: StatusSummary,
    pub(super) ip: Option<&'a Text>,
    pub(super) host_ip: Option<&'a Text>,
    pub(super) arrived: Time,
    pub(super) now: Time,
}

impl Status<'_> {
    pub(super) fn patch(&self) -> Value {
        let spec = &self.pod.spec;
        let statuses = |containers: &[Container], is_init| {
            containers.iter().map(|it| self.container(it, is_init)).collect::<Value>()
        };
        let listed = |ip: Option<&Text>| ip.map(|ip| json!([{"ip": ip}]));
        let mut patch = json!({"status": {
            "phase": format!("{:?}", self.summary.phase),
            "observedGeneration": self.pod.meta.generation,
            "startTime": self.pod.start_time.unwrap_or(self.arrived),
            "podIP": self.ip,
            "hostIP": self.host_ip,
        }});
        let status = &mut patch["status"];
        status["podIPs"] = listed(self.ip).into();
        status["hostIPs"] = listed(self.host_ip).into();
        status["conditions"] = self.conditions();
        status["containerStatuses"] = statuses(&spec.containers, false);
        status["initContainerStatuses"] = statuses(&spec.init_containers, true);
        if let PodStage::Aborted { reason: Some(reason) } = self.stage {
            status["reason"] = json!(reason);
            status["message"] = json!((reason == DEADLINE_EXCEEDED).then_some(DEADLINE_MESSAGE));
        }
        patch
    }

    fn conditions(&self) -> Value {
        let Self { pod, summary, arrived, now, .. } = self;
        let is_initialized =
            pod.spec.init_containers.iter().all(|it| self.stage.waiting_reason(pod, it).is_none());
        let unready = if summary.phase == PodPhase::Succeeded {
            "PodCompleted"
        } else if summary.phase == PodPhase::Failed {
            "PodFailed"
        } else if summary.are_containers_ready && pod.spec.readiness_gates.is_empty() {
            "NodeNotReady"
        } else if summary.are_containers_ready {
            "ReadinessGatesNotReady"
        } else {
            "ContainersNotReady"
        };
        let own = [
            ("PodReadyToStartContainers", !summary.lacks_sandbox, "", arrived),
            ("Initialized", is_initialized, "ContainersNotInitialized", arrived),
            ("Ready", summary.is_ready, unready, now),
            ("ContainersReady", summary.are_containers_ready, unready, now),
            ("PodScheduled", true, "", arrived),
        ];
        let own = own.into_iter().map(|(topic, holds, reason, since)| match holds {
            true => json!({"type": topic, "status": "True", "lastTransitionTime": since}),
            false => json!({
                "type": topic, "status": "False", "lastTransitionTime": since, "reason": reason,
                "message": self.explanation(reason),
            }),
        });
        pod.other_conditions().map(|it| json!(it)).chain(own).collect()
    }

    /// The message that goes with a condition's reason.
    fn explanation(&self, reason: &str) -> String {
        let (containers, what) = match reason {
            "ContainersNotReady" => (&self.pod.spec.containers, "unready"),
            "ContainersNotInitialized" => (&self.pod.spec.init_containers, "incomplete"),
            _ => return String::new(),
        };
        let is_holding_up = |container: &&Container| match self.stage {
            PodStage::Running { .. } => true,
            PodStage::Unpullable(_) if what == "unready" => true,
            stage => stage.waiting_reason(self.pod, container).is_some(),
        };
        let names: Vec<_> = containers.iter().filter(is_holding_up).map(|it| &*it.name).collect();
        format!("containers with {what} status: [{}]", names.join(" "))
    }

    /// Each restart makes a new container.
    fn container_id(&self, container: &Container, restarts: u32) -> String {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let [a, b, c, d] = [0, 1, 2, 3]
            .map(|part| hasher.hash_one((part, &self.pod.meta.uid, &container.name, restarts)));
        format!("simulated://{a:016x}{b:016x}{c:016x}{d:016x}")
    }

    fn container(&self, container: &Container, is_init: bool) -> Value {
        let restarts = if is_init { 0 } else { self.summary.restarts };
        let waiting_reason = self.stage.waiting_reason(self.pod, container);
        let was_created = match self.stage {
            PodStage::Aborted { .. } => self.pod.summary.phase == PodPhase::Running,
            _ => waiting_reason.is_none() || restarts > 0,
        };
        let id = was_created.then(|| self.container_id(container, restarts));
        let ended = |code, reason| {
            json!({"terminated": {
                "exitCode": code, "reason": reason, "startedAt": self.arrived, "finishedAt": self.now, "containerID": id,
            }})
        };
        let has_done_its_job = is_init
            && container.restart_policy.is_none()
            && was_created
            && waiting_reason.is_none();
        let state = match (waiting_reason, self.stage) {
            (Some(reason), _) => {
                json!({"waiting": {"reason": reason, "message": self.stage.config_error(self.pod, container)}})
            }
            _ if has_done_its_job => ended(0, "Completed"),
            (_, PodStage::Ended(0)) => ended(0, "Completed"),
            (_, PodStage::Ended(_)) if is_init => ended(0, "Completed"),
            (_, PodStage::Ended(code)) => ended(code, "Error"),
            (_, PodStage::Aborted { .. }) => ended(137, "ContainerStatusUnknown"),
            _ => json!({"running": {"startedAt": self.arrived}}),
        };
        let runs_beside_others =
            matches!(self.stage, PodStage::Misconfigured(_)) && waiting_reason.is_none();
        let mut status = json!({
            "containerID": id,
            "name": container.name,
            "image": container.image,
            "ready": self.summary.are_containers_ready || has_done_its_job || runs_beside_others,
            "started": state.get("running").is_some(),
            "restartCount": restarts,
        });
        // The API lets a running pod be resized only if its kubelet reports these.
        let ResourceRequirements { requests, limits } = &container.resources;
        if was_created && !(requests.is_empty() && limits.is_empty()) {
            status["resources"] = json!({"requests": requests, "limits": limits});
        }
        status["state"] = state;
        if let (PodStage::CrashLooping { code, .. }, false) = (self.stage, is_init) {
            status["lastState"] = ended(code, "Error");
        }
        status
    }
}
