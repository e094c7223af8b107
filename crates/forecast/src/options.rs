//! What the user assumes and asks for.

use std::time::Duration;

use rollcall_objects::IntOrPercent;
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
    /// What every suggested kubectl command needs to reach the cluster.
    pub kubectl_flags: Vec<String>,
}
