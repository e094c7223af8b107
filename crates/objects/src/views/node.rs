//! The view of a node.

use serde::Deserialize;

use crate::{Meta, Taint, WireMeta, impl_view};

/// A node's name, labels and taints. Its heartbeats change none of them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct Node {
    /// Its metadata.
    pub meta: Meta,
    /// Its taints.
    pub taints: Vec<Taint>,
}

impl_view!(Node);

#[derive(Deserialize)]
struct Wire {
    metadata: WireMeta,
    #[serde(default)]
    spec: Spec,
}

#[derive(Default, Deserialize)]
struct Spec {
    #[serde(default)]
    taints: Vec<Taint>,
}

impl From<Wire> for Node {
    fn from(wire: Wire) -> Self {
        Self { meta: wire.metadata.meta(), taints: wire.spec.taints }
    }
}
