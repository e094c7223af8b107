//! Why a pod's containers do not run, from what its kubelet reports.

use std::time::Duration;

use super::{ContainerTerminated, PodSpec, PodStatus};
use crate::Text;

/// A crash this long before a pod turned unready is not the cause of that.
const UNRELATED_AFTER: Duration = Duration::from_secs(60);

/// What is wrong with one of a pod's containers.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "`container` is its name, and `message` the kubelet's words")]
pub enum PodFailure {
    /// Its image cannot be pulled.
    ImagePull { container: Text, image: Text, message: String },
    /// It keeps crashing.
    CrashLoop { container: Text, exit: Option<ContainerTerminated>, is_init: bool },
    /// It cannot be created, as when its ConfigMap is missing.
    Configuration { container: Text, message: String },
}

impl PodFailure {
    /// The failure of the first container that has one, init containers first.
    pub fn of(spec: &PodSpec, status: &PodStatus) -> Option<Self> {
        let inits = status.init_container_statuses.iter().map(|it| (it, true));
        let mut containers = inits.chain(status.container_statuses.iter().map(|it| (it, false)));
        let unready_since = status.conditions.get("Ready").and_then(|it| it.last_transition_time);
        containers.find_map(|(status, is_init)| {
            let (container, waiting) = (status.name.clone(), status.state.waiting.clone());
            let (reason, message) = waiting.map(|it| (it.reason, it.message)).unwrap_or_default();
            let exit = status.state.terminated.clone().or(status.last_state.terminated.clone());
            // Between its pauses, a container that keeps crashing is running or has just ended.
            let is_crash = |exit: &ContainerTerminated| {
                let is_meant_to_end = is_init || spec.restart_policy != "Always";
                let quiet = unready_since.zip(exit.finished_at).map(|(from, end)| from.since(end));
                (exit.exit_code != 0 || !is_meant_to_end)
                    && quiet.is_none_or(|quiet| quiet < UNRELATED_AFTER)
            };
            let has_crashed_again =
                status.restart_count >= 2 && !status.ready && exit.as_ref().is_some_and(is_crash);
            match &*reason.unwrap_or_default() {
                "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                    let image =
                        spec.all_containers().find(|it| it.name == container)?.image.clone();
                    Some(Self::ImagePull { container, image, message })
                }
                "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                    Some(Self::Configuration { container, message })
                }
                reason => (reason == "CrashLoopBackOff" || has_crashed_again)
                    .then_some(Self::CrashLoop { container, exit, is_init }),
            }
        })
    }

    /// Whether the kubelet's next try may well succeed.
    pub fn is_transient(&self) -> bool {
        const SIGNS: [&str; 5] =
            ["timeout", "connection reset", "Too Many Requests", "Unavailable", "QPS exceeded"];
        matches!(self, Self::ImagePull { message, .. } if SIGNS.iter().any(|it| message.contains(it)))
    }
}
