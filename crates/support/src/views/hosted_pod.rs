//! A pod as something that runs and has an address.

use std::sync::Arc;

use rollcall_objects::pod::PodPhase;
use rollcall_objects::{
    Annotations, Condition, ConditionStatus, Kind, Labels, ObjectMeta, Source, Text, Time,
    WireMeta, impl_view,
};
use serde::Deserialize;

pub(crate) const HOSTED_PODS: Source<HostedPod> = Source::new(Kind::POD);

const KUBELETS_CONDITIONS: [&str; 5] =
    ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];

#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub(crate) struct HostedPod {
    pub(crate) meta: ObjectMeta,
    pub(crate) node: Option<Text>,
    pub(crate) spec: Arc<Spec>,
    /// Its `rollcall/` annotations.
    pub(crate) script: Labels,
    /// Whether it is a Job's or a Helm hook, and so meant to end.
    pub(crate) is_task: bool,
    pub(crate) report: Report,
    pub(crate) ip: Option<Text>,
    pub(crate) start_time: Option<Time>,
    /// The conditions that others have set.
    pub(crate) other_conditions: Vec<Condition>,
    /// When its grace period ends, and how many seconds that is.
    pub(crate) deletion: Option<(Time, i64)>,
}

impl_view!(HostedPod, |pod, pool| {
    pool.share(&mut pod.spec);
    pool.share_labels(&mut pod.script);
    pod.node.iter_mut().for_each(|node| pool.share_text(node));
});

/// The gist of a pod's status.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Report {
    pub(crate) phase: PodPhase,
    /// Why a container is not running, an init container before the others.
    pub(crate) waiting_for: Option<Text>,
    pub(crate) restarts: u32,
    pub(crate) are_containers_ready: bool,
    pub(crate) is_ready: bool,
    /// Whether it is about an earlier spec, which may have had other images.
    pub(crate) is_outdated: bool,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    node_name: Option<Text>,
    pub(crate) containers: Vec<Container>,
    pub(crate) init_containers: Vec<Container>,
    pub(crate) restart_policy: Text,
    pub(crate) readiness_gates: Vec<Gate>,
    pub(crate) host_network: bool,
    pub(crate) hostname: Option<Text>,
    pub(crate) subdomain: Option<Text>,
    volumes: Vec<Volume>,
}

impl Spec {
    /// The names of the claims that it mounts.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &Text> {
        self.volumes.iter().filter_map(|it| Some(&it.persistent_volume_claim.as_ref()?.claim_name))
    }
}

#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume {
    persistent_volume_claim: Option<ClaimSource>,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Text,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Container {
    pub(crate) name: Text,
    pub(crate) image: Text,
    pub(crate) ports: Vec<Port>,
    /// Set only on a sidecar.
    pub(crate) restart_policy: Option<Text>,
    pub(crate) readiness_probe: Probe,
    pub(crate) startup_probe: Probe,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Port {
    pub(crate) name: Option<Text>,
    pub(crate) container_port: u16,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Probe {
    pub(crate) initial_delay_seconds: u32,
}

#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gate {
    pub(crate) condition_type: Text,
}

impl HostedPod {
    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.report.phase, PodPhase::Succeeded | PodPhase::Failed)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: WireMeta<Annotations>,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: PodPhase,
    observed_generation: Option<i64>,
    #[serde(rename = "podIP")]
    ip: Option<Text>,
    start_time: Option<Time>,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    restart_count: i32,
    state: ContainerState,
}

#[derive(Default, Deserialize)]
struct ContainerState {
    waiting: Option<Waiting>,
}

#[derive(Deserialize)]
struct Waiting {
    reason: Option<Text>,
}

impl From<Wire> for HostedPod {
    fn from(Wire { metadata, mut spec, status }: Wire) -> Self {
        let meta = metadata.meta();
        let holds = |topic| {
            status
                .conditions
                .iter()
                .any(|it| it.r#type == topic && it.status == ConditionStatus::True)
        };
        let mut containers =
            status.init_container_statuses.iter().chain(&status.container_statuses);
        let report = Report {
            phase: status.phase,
            waiting_for: containers.find_map(|it| it.state.waiting.as_ref()?.reason.clone()),
            restarts: status
                .container_statuses
                .first()
                .map_or(0, |it| it.restart_count.max(0).unsigned_abs()),
            is_outdated: status.observed_generation.is_some_and(|it| it < meta.generation),
            are_containers_ready: holds("ContainersReady"),
            is_ready: holds("Ready"),
        };
        let script = metadata.annotations.iter().filter(|(name, _)| name.starts_with("rollcall/"));
        let others =
            status.conditions.iter().filter(|it| !KUBELETS_CONDITIONS.contains(&&*it.r#type));
        let is_jobs = meta.controller().is_some_and(|owner| owner.kind == Kind::JOB.name());
        Self {
            is_task: is_jobs || metadata.annotations.contains_key("helm.sh/hook"),
            meta,
            node: spec.node_name.take(),
            spec: Arc::new(spec),
            script: script.map(|(name, value)| (&**name, &**value)).collect(),
            report,
            other_conditions: others.cloned().collect(),
            ip: status.ip,
            start_time: status.start_time,
            deletion: metadata
                .deletion_timestamp
                .map(|it| (it, metadata.deletion_grace_period_seconds.unwrap_or(0))),
        }
    }
}
