//! The view of a pod. There is one for every pod in the cluster, so it is kept small.

mod node_constraints;
mod resources;
pub(crate) mod template;

pub use node_constraints::{NodeConstraints, Scheduling, Taint, TaintEffect, Toleration};
pub use resources::{COMPUTE_RESOURCES, HostPort, PodResources, ResourceRequirements};
pub use template::{NAME_ALPHABET, PodParts, PodTemplate, TEMPLATE_HASH_LABEL, fill_pod_defaults};

use serde::Deserialize;

use self::node_constraints::Affinity;
use crate::codec::Encoded;
use crate::{Conditions, Interner, Kind, ObjectMeta, Source, Text, Time, View, WireMeta};

/// Pods.
pub const PODS: Source<Pod> = Source::new(Kind::POD);

/// Where a pod is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodPhase {
    /// A container ended in failure, and none will restart.
    Failed,
    /// Every container ended well, and none will restart.
    Succeeded,
    /// Its containers have not all started.
    #[default]
    Pending,
    /// Its containers have started.
    Running,
    /// Its node cannot say.
    #[serde(other)]
    Unknown,
}

/// What the workload controllers know of a pod.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct Pod {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// The node that it is bound to, or else the one that it requires by name.
    pub node: Option<Text>,
    /// Whether it is bound to a node.
    pub is_bound: bool,
    /// Its phase.
    pub phase: PodPhase,
    /// Whether it is ready.
    pub is_ready: bool,
    /// When it became ready, if it is and its node said when.
    pub ready_since: Option<Time>,
    /// The most restarts of any one container.
    pub restarts: u32,
    /// The most restarts of any one sidecar.
    pub sidecar_restarts: u32,
    /// How much its owner would rather keep it.
    pub deletion_cost: i32,
    /// All its conditions, if [`Pod::DISRUPTION_TARGET`] is true. Only [`View::decode`] fills them in.
    pub conditions_if_disrupted: Option<Box<Conditions>>,
}

impl View for Pod {
    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }

    fn decode(object: Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Wire {
            status: Status,
        }
        #[derive(Deserialize)]
        struct Status {
            conditions: Conditions,
        }
        let mut pod: Self = object.decode()?;
        // Few pods have that condition, so only these pay for reading every field of each.
        if let Some(conditions) = &mut pod.conditions_if_disrupted {
            **conditions = object.decode::<Wire>()?.status.conditions;
        }
        Ok(pod)
    }

    /// It keeps its place, and is not relied on to serve.
    fn stand_in(object: Encoded<'_>, earlier: Option<&Self>) -> Option<Self> {
        #[derive(Deserialize)]
        struct Wire {
            spec: Spec,
        }
        let node = match object.decode() {
            Ok(Wire { spec }) => spec.node(),
            Err(_) => earlier.and_then(|pod| pod.node.clone()),
        };
        let (meta, is_bound) = (object.metadata().ok()?, node.is_some());
        Some(Self { meta, node, is_bound, phase: PodPhase::Unknown, ..Self::default() })
    }

    fn share(&mut self, pool: &mut Interner) {
        if let Some(node) = &mut self.node {
            pool.share_text(node);
        }
    }
}

impl Pod {
    /// The condition that says that a pod is about to be evicted or preempted.
    pub const DISRUPTION_TARGET: &str = "DisruptionTarget";

    /// Whether its containers have ended for good.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// Whether it is neither finished nor being deleted.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.meta.deleting
    }

    /// From when it counts as available, if it stays as it is.
    pub fn available_from(&self, min_ready_seconds: u32) -> Option<Time> {
        match min_ready_seconds {
            // Without a delay, the node's clock does not matter, however far ahead it is.
            0 => self.is_ready.then_some(Time::from_unix_ms(i64::MIN)),
            seconds => self.ready_since.map(|since| since.plus_seconds(seconds)),
        }
    }

    /// Whether it has been ready for long enough.
    pub fn is_available(&self, min_ready_seconds: u32, now: Time) -> bool {
        self.available_from(min_ready_seconds).is_some_and(|from| from <= now)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: WireMeta<PodAnnotations>,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
struct PodAnnotations {
    #[serde(rename = "controller.kubernetes.io/pod-deletion-cost")]
    deletion_cost: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<Text>,
    affinity: Affinity,
    init_containers: Vec<InitContainer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InitContainer {
    name: String,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: PodPhase,
    conditions: Vec<PodCondition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodCondition {
    r#type: String,
    status: String,
    last_transition_time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    restart_count: i32,
}

impl Spec {
    fn node(&self) -> Option<Text> {
        self.node_name.as_ref().or_else(|| self.affinity.pinned_node()).cloned()
    }
}

impl From<Wire> for Pod {
    fn from(Wire { metadata, spec, status }: Wire) -> Self {
        let holding = |topic: &str| {
            status.conditions.iter().find(|it| it.r#type == topic).filter(|it| it.status == "True")
        };
        let ready = holding("Ready");
        let is_sidecar = |status: &&ContainerStatus| {
            let mut containers = spec.init_containers.iter();
            containers.any(|it| it.name == status.name && it.restart_policy == "Always")
        };
        // The server validates the cost; one that it let through unchecked counts as none.
        let cost = metadata.annotations.deletion_cost.as_ref().and_then(|it| it.parse().ok());
        Self {
            meta: metadata.meta(),
            is_bound: spec.node_name.is_some(),
            phase: status.phase,
            is_ready: ready.is_some(),
            ready_since: ready.and_then(|it| it.last_transition_time),
            restarts: most_restarts(status.container_statuses.iter()),
            sidecar_restarts: most_restarts(
                status.init_container_statuses.iter().filter(is_sidecar),
            ),
            deletion_cost: cost.unwrap_or(0),
            conditions_if_disrupted: holding(Self::DISRUPTION_TARGET).map(|_| Box::default()),
            node: spec.node(),
        }
    }
}

fn most_restarts<'a>(containers: impl Iterator<Item = &'a ContainerStatus>) -> u32 {
    containers.map(|it| it.restart_count.try_into().unwrap_or(0)).max().unwrap_or(0)
}
