//! What the user assumes and asks for.

use std::time::Duration;

use rollcall_objects::{IntOrPercent, LabelSelector};
use serde::Serialize;

/// What runs a cluster's workload controllers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Manager {
    /// kube-controller-manager, with its known faults.
    #[default]
    #[serde(rename = "kube-controller-manager")]
    Stock,
    /// rollcall.
    #[serde(rename = "rollcall")]
    Rollcall,
}

/// What the user assumes and asks for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long every new pod takes to turn ready.
    pub startup: Option<Duration>,
    /// How long every pod takes to end, within its grace period.
    pub shutdown: Option<Duration>,
    /// Patterns of the images that cannot be pulled.
    pub broken_images: Vec<String>,
    /// How many roomy nodes to assume, if none is known.
    pub nodes: Option<u32>,
    /// The fewest available pods that each workload may have.
    pub min_available: Option<IntOrPercent>,
    /// Whose controllers to play, if not those that the cluster's Lease tells of.
    pub manager: Option<Manager>,
    /// Whether the server has been asked to admit the objects and their pods.
    pub asks_server: bool,
    /// Whether an unknown outcome is acceptable.
    pub allows_unknown: bool,
    /// Whether the workloads that the release had, and the manifests lack, are removed.
    pub prunes: bool,
    /// The labels of the release's workloads.
    pub release: Option<LabelSelector>,
    /// What happens to nodes.
    pub node_events: NodeEvents,
    /// What every suggested kubectl command needs to reach the cluster.
    pub kubectl_flags: Vec<String>,
}

/// What happens to nodes.
#[derive(Clone, Debug, Default)]
pub struct NodeEvents {
    /// The nodes to drain, once the manifests have been rolled out.
    pub drain: Option<LabelSelector>,
    /// How many are drained at a time, and at least one.
    pub parallel: u32,
    /// The nodes that are lost, just before any drain.
    pub lose: Option<LabelSelector>,
    /// How many nodes an autoscaler may add.
    pub max_new_nodes: Option<u32>,
}

impl NodeEvents {
    /// Whether they take pods from nodes.
    pub(crate) fn disrupts(&self) -> bool {
        self.drain.is_some() || self.lose.is_some()
    }
}
