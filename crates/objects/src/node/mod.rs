//! The view of a node.

mod runtime_class;

pub use runtime_class::RuntimeClass;

use serde::Deserialize;

use crate::pod::Taint;
use crate::{Kind, ObjectMeta, Source, WireMeta, impl_view};

/// Nodes.
pub const NODES: Source<Node> = Source::new(Kind::NODE);
/// RuntimeClasses.
pub const RUNTIME_CLASSES: Source<RuntimeClass> = Source::new(Kind::RUNTIME_CLASS);

/// A node's name, labels and taints. Its heartbeats change none of them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct Node {
    /// Its metadata.
    pub meta: ObjectMeta,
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
