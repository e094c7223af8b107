//! The status that a kubelet writes for each stage of a pod.

use rollcall_objects::pod::Container;
use rollcall_objects::{Text, Time};
use serde_json::{Value, json};

use super::stage::PodStage;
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
        if matches!(self.stage, PodStage::Evicted) {
            status["reason"] = json!("Evicted");
        }
        patch
    }

    fn conditions(&self) -> Value {
        let Self { pod, summary, arrived, now, .. } = self;
        let is_initialized =
            pod.spec.init_containers.iter().all(|it| self.stage.waiting_reason(pod, it).is_none());
        let unready = if matches!(self.stage, PodStage::Ended(0)) {
            "PodCompleted"
        } else if summary.are_containers_ready {
            "ReadinessGatesNotReady"
        } else {
            "ContainersNotReady"
        };
        let own = [
            ("PodReadyToStartContainers", true, "", arrived),
            ("Initialized", is_initialized, "ContainersNotInitialized", arrived),
            ("Ready", summary.is_ready, unready, now),
            ("ContainersReady", summary.are_containers_ready, unready, now),
            ("PodScheduled", true, "", arrived),
        ];
        let own = own.into_iter().map(|(topic, holds, reason, since)| match holds {
            true => json!({"type": topic, "status": "True", "lastTransitionTime": since}),
            false => json!({"type": topic, "status": "False", "lastTransitionTime": since, "reason": reason}),
        });
        pod.other_conditions.iter().map(|it| json!(it)).chain(own).collect()
    }

    fn container(&self, container: &Container, is_init: bool) -> Value {
        let ended = |code, reason| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": self.arrived, "finishedAt": self.now}});
        let waiting_reason = self.stage.waiting_reason(self.pod, container);
        let has_done_its_job =
            is_init && container.restart_policy.is_none() && waiting_reason.is_none();
        let state = match (waiting_reason, self.stage) {
            (Some(reason), _) => json!({"waiting": {"reason": reason}}),
            _ if has_done_its_job => ended(0, "Completed"),
            (_, PodStage::Ended(0)) => ended(0, "Completed"),
            (_, PodStage::Ended(_)) if is_init => ended(0, "Completed"),
            (_, PodStage::Ended(code)) => ended(code, "Error"),
            (_, PodStage::Evicted) => ended(137, "ContainerStatusUnknown"),
            _ => json!({"running": {"startedAt": self.arrived}}),
        };
        let mut status = json!({
            "name": container.name,
            "image": container.image,
            "ready": self.summary.are_containers_ready || has_done_its_job,
            "started": state.get("running").is_some(),
            "restartCount": if is_init { 0 } else { self.summary.restarts },
        });
        status["state"] = state;
        if let (PodStage::CrashLooping { code, .. }, false) = (self.stage, is_init) {
            status["lastState"] = ended(code, "Error");
        }
        status
    }
}
