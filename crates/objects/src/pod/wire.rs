//! What changes in a pod's life. Every view of a pod is made from one parse into [`WirePod`].
#![expect(missing_docs, reason = "the fields are those of the API")]

use std::rc::Rc;
use std::sync::Arc;

use serde::Deserialize;

use super::NodeAffinity;
use crate::codec::{Decoder, SharedSpec};
use crate::{Annotations, Conditions, ObjectMeta, Text, Time, WireMeta};

/// A pod's metadata, node and status. The rest of its spec is read once for each generation.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WirePod {
    pub metadata: WireMeta<Annotations>,
    spec: WireSpec,
    /// It has all of `spec` but the node, if the pod shares that with others.
    #[serde(skip)]
    shared_spec: Option<Arc<WireSpec>>,
    pub status: PodStatus,
}

impl WirePod {
    /// Reads a pod, once for all its views.
    pub fn of(object: &Decoder<'_>) -> Result<Rc<Self>, serde_json::Error> {
        let (head, shared) = object.encoded.split();
        object.once(|| {
            Ok(Self { shared_spec: shared.map(SharedSpec::view).transpose()?, ..head.decode()? })
        })
    }

    /// As much as can be read of a pod that cannot be read whole.
    pub(crate) fn salvage(object: &Decoder<'_>) -> Option<Self> {
        let spec = object.encoded.decode().map(|super::spec::WithSpec { spec }| spec);
        let status = PodStatus { phase: PodPhase::Unknown, ..PodStatus::default() };
        Some(Self {
            metadata: object.encoded.metadata().ok()?,
            spec: spec.unwrap_or_default(),
            shared_spec: None,
            status,
        })
    }

    /// The node that it is bound to.
    pub fn node_name(&self) -> Option<&Text> {
        self.spec.node_name.as_ref()
    }

    /// Since 1.34, every change to a pod's spec but its binding starts a new generation.
    pub fn has_spec_of(&self, earlier: &ObjectMeta) -> bool {
        earlier.generation > 0 && earlier.generation == self.metadata.generation
    }

    pub(super) fn pinned_node(&self) -> Option<&Text> {
        self.rest_of_spec().affinity.node_affinity.pinned_node()
    }

    pub(super) fn is_sidecar(&self, container: &Text) -> bool {
        let mut containers = self.rest_of_spec().init_containers.iter();
        containers.any(|it| it.name == *container && it.restart_policy == "Always")
    }

    fn rest_of_spec(&self) -> &WireSpec {
        self.shared_spec.as_deref().unwrap_or(&self.spec)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireSpec {
    node_name: Option<Text>,
    affinity: OnlyNodeAffinity,
    init_containers: Vec<InitContainer>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OnlyNodeAffinity {
    node_affinity: NodeAffinity,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InitContainer {
    name: Text,
    restart_policy: Text,
}

/// Where a pod is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodPhase {
    Failed,
    Succeeded,
    #[default]
    Pending,
    Running,
    #[serde(other)]
    Unknown,
}

impl PodPhase {
    /// Whether the containers have ended, and none will restart.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

/// A pod's `status`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: PodPhase,
    pub observed_generation: Option<i64>,
    #[serde(rename = "podIP")]
    pub pod_ip: Option<Text>,
    pub nominated_node_name: Option<Text>,
    pub start_time: Option<Time>,
    pub conditions: Conditions,
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
}

/// What a kubelet reports of one container.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Text,
    #[serde(deserialize_with = "crate::count::count")]
    pub restart_count: u32,
    pub ready: bool,
    pub started: Option<bool>,
    pub state: ContainerState,
    pub last_state: ContainerState,
}

/// A container that is neither waiting nor terminated is running.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerState {
    pub waiting: Option<ContainerWaiting>,
    pub terminated: Option<ContainerTerminated>,
}

/// Why a container is not running yet.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerWaiting {
    pub reason: Option<Text>,
    pub message: String,
}

/// How a container ended.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerTerminated {
    pub exit_code: i32,
    pub reason: Text,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}
