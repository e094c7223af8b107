//! What a kubelet reports of a pod that is not ready, or has restarted.

use std::fmt;
use std::time::Duration;

use rollcall_objects::Text;
use rollcall_objects::pod::{self, ContainerStatus, ContainerTerminated, PodStatus, ReadinessGate};
use serde::Deserialize;

use crate::snapshot::SnapshotPod;

/// The exit codes of a process that SIGKILL or SIGTERM has ended.
const KILLED: [i32; 2] = [137, 143];
/// The reason of a container that the kernel has killed for its use of memory.
pub(crate) const OOM_KILLED: &str = "OOMKilled";

/// One of a container's three probes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    Startup,
    Liveness,
    Readiness,
}

/// The first thing that a pod must get past in order to be ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Holdup {
    /// A container has yet to be created: its volumes, its network or its image are not there.
    Creation,
    /// This init container is running.
    InitContainer(Text),
    /// This container runs, and has yet to pass the probe.
    Probe(Probe, Text),
    /// Its containers are ready, and this condition is not true.
    ReadinessGate(Text),
    /// It runs, and its status does not say more.
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PodReport {
    spec: Spec,
    pub(super) status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    init_containers: Vec<Container>,
    containers: Vec<Container>,
    readiness_gates: Vec<ReadinessGate>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: Text,
    restart_policy: Option<Text>,
    startup_probe: Option<pod::Probe>,
    liveness_probe: Option<pod::Probe>,
    readiness_probe: Option<pod::Probe>,
}

impl PodReport {
    /// A pod that no API server would have stored reports nothing, and so gets a vaguer cause.
    pub(super) fn of(pod: &SnapshotPod) -> Self {
        serde_json::from_str(&pod.json).unwrap_or_default()
    }

    /// Init containers come first.
    pub(super) fn statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    /// Whether no container has run yet.
    pub(super) fn is_uncreated(&self) -> bool {
        self.statuses().all(|status| status.state.waiting.is_some() && status.restart_count == 0)
    }

    pub(super) fn holdup(&self) -> Holdup {
        let conditions = &self.status.conditions;
        let are_containers_ready = conditions.holding("ContainersReady").is_some()
            || conditions.get("Ready").is_some_and(|it| it.reason == "ReadinessGatesNotReady");
        let mut unready = self.statuses().filter(|_| !are_containers_ready);
        let mut gates = self.spec.readiness_gates.iter().map(|gate| &gate.condition_type);
        match unready.find_map(|status| self.holdup_of(status)) {
            Some(holdup) => holdup,
            None if self.status.phase == pod::PodPhase::Pending => Holdup::Creation,
            None => gates
                .find(|gate| conditions.holding(gate).is_none())
                .map_or(Holdup::Unknown, |gate| Holdup::ReadinessGate(gate.clone())),
        }
    }

    fn holdup_of(&self, status: &ContainerStatus) -> Option<Holdup> {
        let (name, container) = (status.name.clone(), self.container(&status.name)?);
        let is_init = self.spec.init_containers.iter().any(|init| init.name == name);
        let runs_once = is_init && container.restart_policy.is_none();
        let has_succeeded = status.state.terminated.as_ref().is_some_and(|it| it.exit_code == 0);
        Some(match container {
            _ if runs_once && has_succeeded => return None,
            _ if status.state.waiting.is_some() => Holdup::Creation,
            _ if runs_once => Holdup::InitContainer(name),
            _ if status.ready => return None,
            Container { startup_probe: Some(_), .. } if status.started != Some(true) => {
                Holdup::Probe(Probe::Startup, name)
            }
            Container { readiness_probe: Some(_), .. } => Holdup::Probe(Probe::Readiness, name),
            _ => Holdup::Unknown,
        })
    }

    /// The probe for which the kubelet ended a container's last run, if it did.
    ///
    /// `failed` is the probe that events last told of. A process may end in any way when it is told
    /// to, so without an event only a signal counts, and only if there is one probe to blame.
    pub(super) fn killing_probe(&self, name: &Text, failed: Option<Probe>) -> Option<Probe> {
        let container = self.container(name)?;
        let exit = last_exit(self.statuses().find(|status| status.name == *name)?);
        let was_signalled = exit.is_some_and(|exit| KILLED.contains(&exit.exit_code));
        let probe = failed.or(match (&container.liveness_probe, &container.startup_probe) {
            (Some(_), None) if was_signalled => Some(Probe::Liveness),
            (None, Some(_)) if was_signalled => Some(Probe::Startup),
            _ => None,
        })?;
        let timing = match probe {
            Probe::Startup => container.startup_probe.as_ref(),
            Probe::Liveness => container.liveness_probe.as_ref(),
            Probe::Readiness => None,
        }?;
        let failures = u64::from(timing.failure_threshold.saturating_sub(1));
        let soonest = Duration::from_secs(failures * u64::from(timing.period_seconds));
        let ended_by_itself = exit.is_some_and(|exit| {
            let run = exit.finished_at.zip(exit.started_at).map(|(end, start)| end.since(start));
            let is_crash = !was_signalled && exit.exit_code != 0;
            exit.reason == OOM_KILLED || is_crash && run.is_some_and(|run| run < soonest)
        });
        (!ended_by_itself).then_some(probe)
    }

    fn container(&self, name: &Text) -> Option<&Container> {
        let mut all = self.spec.init_containers.iter().chain(&self.spec.containers);
        all.find(|container| container.name == *name)
    }
}

/// How a container's latest run ended.
pub(super) fn last_exit(status: &ContainerStatus) -> Option<&ContainerTerminated> {
    status.state.terminated.as_ref().or(status.last_state.terminated.as_ref())
}

impl Probe {
    /// Its field in a container.
    pub(crate) fn field(self) -> &'static str {
        match self {
            Self::Startup => "startupProbe",
            Self::Liveness => "livenessProbe",
            Self::Readiness => "readinessProbe",
        }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Startup => "startup probe",
            Self::Liveness => "liveness probe",
            Self::Readiness => "readiness probe",
        })
    }
}
