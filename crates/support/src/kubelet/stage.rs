//! Where a simulated pod is in its life.

use std::time::Duration;

use rollcall_engine::{Backoff, Event};
use rollcall_objects::pod::{Container, PodPhase};
use rollcall_objects::{ConditionStatus, Text, Time};

use crate::views::{CONFIG_ERROR, KubeletPod, StatusSummary};

/// A real kubelet's, between the restarts of a container.
const RESTART_BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(10), cap: Duration::from_secs(300) };

pub(super) const DEADLINE_EXCEEDED: &str = "DeadlineExceeded";
pub(super) const DEADLINE_MESSAGE: &str =
    "Pod was active on the node longer than the specified deadline";

#[derive(Clone, Copy)]
pub(super) enum PodStage<'a> {
    /// Its volumes cannot all be mounted.
    Unmounted,
    Creating,
    /// This container's image cannot be pulled.
    Unpullable(&'a Container),
    /// These containers' variables cannot all be set, for these reasons.
    Misconfigured(&'a [(Text, String)]),
    Running {
        are_probes_passing: bool,
    },
    CrashLooping {
        restarts: u32,
        code: u8,
    },
    /// Its containers have exited with this code, for good.
    Ended(u8),
    /// It has failed, with no word from its containers.
    Aborted {
        reason: Option<&'static str>,
    },
}

impl PodStage<'_> {
    /// The stage of a pod whose containers have started, and when time alone changes it.
    pub(super) fn running(
        pod: &KubeletPod,
        stays_unready: bool,
        started: Time,
        now: Time,
    ) -> (Self, Option<Time>) {
        let containers = pod.spec.containers.iter().chain(&pod.spec.init_containers);
        let delays = containers
            .flat_map(|it| [&it.readiness_probe, &it.startup_probe])
            .map(|it| it.initial_delay_seconds);
        let first_probe = started.plus_seconds(delays.max().unwrap_or(0));
        let is_probed = first_probe <= now || pod.summary.are_containers_ready;
        (
            Self::Running { are_probes_passing: is_probed && !stays_unready },
            Some(first_probe).filter(|_| !is_probed),
        )
    }

    /// The stage of a pod whose containers keep crashing, and when they next restart.
    pub(super) fn crashing(
        pod: &KubeletPod,
        code: u8,
        since: Time,
        now: Time,
    ) -> (Self, Option<Time>) {
        if pod.spec.restart_policy == "Never" {
            return (Self::Ended(code), None);
        }
        let (mut restarts, mut next) = (0, since);
        while next <= now {
            restarts += 1;
            next = next + RESTART_BACKOFF.after(restarts);
        }
        (Self::CrashLooping { restarts: restarts.max(pod.summary.restarts), code }, Some(next))
    }

    pub(super) fn summary(self, pod: &KubeletPod, is_node_ready: bool) -> StatusSummary {
        let are_containers_ready = matches!(self, Self::Running { are_probes_passing: true });
        let is_open = |topic| {
            pod.other_conditions()
                .any(|it| it.r#type == topic && it.status == ConditionStatus::True)
        };
        let mut containers = pod.spec.all_containers();
        let config_errors = containers.clone().filter_map(|container| {
            Some((container.name.clone(), self.config_error(pod, container)?.to_owned()))
        });
        StatusSummary {
            config_errors: config_errors.collect(),
            lacks_sandbox: matches!(self, Self::Unmounted | Self::Aborted { .. } | Self::Ended(_)),
            phase: match self {
                Self::Unmounted | Self::Creating | Self::Unpullable(_) | Self::Misconfigured(_) => {
                    PodPhase::Pending
                }
                Self::Running { .. } | Self::CrashLooping { .. } => PodPhase::Running,
                Self::Ended(0) => PodPhase::Succeeded,
                Self::Ended(_) | Self::Aborted { .. } => PodPhase::Failed,
            },
            waiting_for: containers.find_map(|it| self.waiting_reason(pod, it)).map(Into::into),
            restarts: if let Self::CrashLooping { restarts, .. } = self {
                restarts
            } else {
                pod.summary.restarts
            },
            are_containers_ready,
            is_outdated: false,
            is_ready: are_containers_ready
                && is_node_ready
                && pod.spec.readiness_gates.iter().all(|it| is_open(&*it.condition_type)),
        }
    }

    /// Why a container is waiting, if it is.
    pub(super) fn waiting_reason(
        self,
        pod: &KubeletPod,
        container: &Container,
    ) -> Option<&'static str> {
        let place = |name: &Text| pod.spec.init_containers.iter().position(|it| it.name == *name);
        let comes_after = |stuck: &Text| {
            place(stuck).is_some_and(|stuck| place(&container.name).is_none_or(|own| own > stuck))
        };
        match (self, place(&container.name)) {
            (Self::Unmounted, _) if pod.spec.init_containers.is_empty() => {
                Some("ContainerCreating")
            }
            (Self::Unmounted, _) => Some("PodInitializing"),
            (Self::Misconfigured(errors), _) if errors.iter().any(|(it, _)| comes_after(it)) => {
                Some("PodInitializing")
            }
            (Self::Misconfigured(errors), _) => {
                errors.iter().any(|(name, _)| *name == container.name).then_some(CONFIG_ERROR)
            }
            (Self::Unpullable(broken), _) if broken.image == container.image => {
                Some("ImagePullBackOff")
            }
            (Self::Unpullable(broken), _) => comes_after(&broken.name).then_some("PodInitializing"),
            (Self::Creating, None) => Some("ContainerCreating"),
            (Self::CrashLooping { .. }, None) => Some("CrashLoopBackOff"),
            _ => None,
        }
    }

    /// The message of a container that waits with [`CONFIG_ERROR`].
    pub(super) fn config_error(&self, pod: &KubeletPod, container: &Container) -> Option<&str> {
        let Self::Misconfigured(errors) = self else { return None };
        let (_, message) = errors.iter().find(|(name, _)| *name == container.name)?;
        (self.waiting_reason(pod, container) == Some(CONFIG_ERROR)).then_some(message)
    }

    pub(super) fn warning(self, pod: &KubeletPod, stays_unready: bool) -> Option<Event> {
        let (reason, message) = match self {
            Self::Unpullable(container) => (
                "Failed",
                format!("Failed to pull image {:?}: it matches --broken-image", container.image),
            ),
            Self::CrashLooping { .. } => (
                "BackOff",
                format!(
                    "Back-off restarting failed container {}",
                    pod.spec.containers.first()?.name
                ),
            ),
            Self::Running { .. } if stays_unready => {
                ("Unhealthy", "Readiness probe failed: rollcall/ready is \"false\"".to_owned())
            }
            _ => return None,
        };
        Some(Event::warning(reason, message))
    }
}
