//! The fields of a pod's spec that a scheduler, a kubelet or a forecast reads.
#![expect(missing_docs, reason = "the fields are those of the API")]

use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Affinity, TopologySpreadConstraint};
use crate::codec::Decoder;
use crate::count::count;
use crate::node::Toleration;
use crate::{Annotations, Key, Labels, ResourceList, Text, WireMeta, null_as_default};

/// Any object's `spec`.
#[derive(Deserialize)]
pub(super) struct WithSpec<T: Default> {
    #[serde(default)]
    pub(super) spec: T,
}

/// A pod template, typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodTemplateSpec {
    pub metadata: WireMeta<Annotations>,
    pub spec: PodSpec,
}

/// A pod's spec without its `nodeName`, so that the pods of one template can share it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    #[serde(deserialize_with = "null_as_default")]
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    /// For the pod as a whole.
    pub resources: ResourceRequirements,
    pub overhead: ResourceList,
    pub restart_policy: Text,
    pub active_deadline_seconds: Option<i64>,
    pub termination_grace_period_seconds: Option<i64>,
    pub readiness_gates: Vec<ReadinessGate>,
    pub hostname: Option<Text>,
    pub subdomain: Option<Text>,
    pub host_network: bool,
    pub service_account_name: Text,
    pub image_pull_secrets: Vec<Named>,
    pub scheduler_name: Text,
    pub scheduling_gates: Vec<Named>,
    pub priority_class_name: Option<Text>,
    pub priority: i32,
    pub preemption_policy: Text,
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
    pub topology_spread_constraints: Vec<TopologySpreadConstraint>,
    #[serde(deserialize_with = "volumes_with_claims")]
    volumes: Vec<Volume>,
}

impl PodSpec {
    /// The spec of a pod, read once for all its views.
    pub fn of(pod: &Decoder<'_>) -> Result<Arc<Self>, serde_json::Error> {
        pod.spec()
    }

    /// The init containers, and then the others.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> + Clone {
        self.init_containers.iter().chain(&self.containers)
    }

    /// The names of the claims that it mounts.
    pub fn claims(&self) -> impl Iterator<Item = &Text> {
        let sources = self.volumes.iter().flat_map(|volume| &volume.persistent_volume_claim);
        sources.map(|source| &source.claim_name)
    }

    /// The name and the `volumeClaimTemplate` of each generic ephemeral volume.
    pub fn ephemeral_volumes(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.volumes.iter().filter_map(|volume| {
            Some((&volume.name, &volume.ephemeral.as_ref()?.volume_claim_template))
        })
    }

    /// The claims of this pod: those that it names, and those of its ephemeral volumes.
    pub fn claim_keys(&self, pod: &Key) -> impl Iterator<Item = Key> {
        let ephemeral = self.ephemeral_volumes().map(|(volume, _)| ephemeral_claim(pod, volume));
        self.claims().map(|name| pod.sibling(name)).chain(ephemeral)
    }
}

/// The claim that is made for a pod's generic ephemeral volume.
pub fn ephemeral_claim(pod: &Key, volume: &str) -> Key {
    pod.sibling(format!("{}-{volume}", pod.name))
}

/// The others are dropped. A token's volume has a random name, so no two pods would share a spec.
fn volumes_with_claims<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Volume>, D::Error> {
    let mut volumes = Vec::<Volume>::deserialize(from)?;
    volumes.retain(|volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some());
    volumes.shrink_to_fit();
    Ok(volumes)
}

/// One container.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Text,
    pub image: Text,
    pub resources: ResourceRequirements,
    pub ports: Vec<ContainerPort>,
    /// On an init container, `Always` makes it a sidecar.
    pub restart_policy: Option<Text>,
    pub readiness_probe: Probe,
    pub startup_probe: Probe,
    pub lifecycle: Lifecycle,
    pub stdin_once: bool,
}

/// What a container, a pod or a claim asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceRequirements {
    pub requests: ResourceList,
    pub limits: ResourceList,
}

/// A port of a container, and the port of its node that it may hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPort {
    pub name: Option<Text>,
    pub protocol: Text,
    pub container_port: i32,
    pub host_port: i32,
    #[serde(rename = "hostIP")]
    pub host_ip: Text,
}

/// The timing of a probe. All is 0 if there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Probe {
    #[serde(deserialize_with = "count")]
    pub initial_delay_seconds: u32,
    #[serde(deserialize_with = "count")]
    pub period_seconds: u32,
    #[serde(deserialize_with = "count")]
    pub failure_threshold: u32,
}

/// A container's hooks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lifecycle {
    pub pre_stop: LifecycleHandler,
}

/// What a hook does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LifecycleHandler {
    pub exec: ExecAction,
    pub sleep: Option<SleepAction>,
}

/// A command to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExecAction {
    pub command: Vec<Text>,
}

/// A pause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SleepAction {
    pub seconds: i64,
}

/// A condition that must be true before the pod is ready.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReadinessGate {
    pub condition_type: Text,
}

/// A scheduling gate, a volume's mount, or a reference to a Secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Named {
    pub name: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: Text,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<EphemeralSource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EphemeralSource {
    volume_claim_template: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Text,
}
