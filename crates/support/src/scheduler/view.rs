//! A pod as the scheduler sees it.

use rollcall_objects::{Meta, Node, NodeConstraints, Phase, Selector, Text, impl_view};
use serde::Deserialize;
use serde_json::value::RawValue;

/// A pod as the scheduler sees it.
#[derive(PartialEq, Deserialize)]
#[serde(try_from = "Wire")]
pub struct PlacedPod {
    pub(super) meta: Meta,
    pub(super) constraints: NodeConstraints,
    /// Its required pod affinity.
    pub(super) seeks: Vec<Term>,
    /// Its required pod anti-affinity.
    pub(super) shuns: Vec<Term>,
    pub(super) is_finished: bool,
}

impl_view!(PlacedPod);

/// Some pods of the same namespace, and what it means to be near them.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Term {
    label_selector: Option<Selector>,
    topology_key: Text,
}

impl Term {
    /// Whether this term of `owner` is about `other`.
    pub(super) fn selects(&self, owner: &PlacedPod, other: &PlacedPod) -> bool {
        owner.meta.key.namespace == other.meta.key.namespace
            && self.label_selector.as_ref().is_some_and(|it| it.matches(&other.meta.labels))
    }

    /// Whether two nodes are near each other.
    pub(super) fn joins(&self, one: &Node, other: &Node) -> bool {
        let domain = one.meta.labels.get(&self.topology_key);
        domain.is_some() && domain == other.meta.labels.get(&self.topology_key)
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: Meta,
    spec: Box<RawValue>,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: Phase,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    affinity: Affinity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    pod_affinity: Terms,
    pod_anti_affinity: Terms,
}

#[derive(Default, Deserialize)]
struct Terms {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Vec<Term>,
}

impl TryFrom<Wire> for PlacedPod {
    type Error = serde_json::Error;

    fn try_from(wire: Wire) -> Result<Self, Self::Error> {
        let Spec { affinity } = serde_json::from_str(wire.spec.get())?;
        Ok(Self {
            meta: wire.metadata,
            constraints: serde_json::from_str(wire.spec.get())?,
            seeks: affinity.pod_affinity.required,
            shuns: affinity.pod_anti_affinity.required,
            is_finished: matches!(wire.status.phase, Phase::Succeeded | Phase::Failed),
        })
    }
}
