//! A pod's affinity to nodes and to other pods, and its topology spread.
#![expect(missing_docs, reason = "the fields are those of the API")]

use serde::Deserialize;

use crate::count::count;
use crate::node::Node;
use crate::{LabelSelector, Labels, Operator, Requirement, Text, null_as_default};

/// A pod's `spec.affinity`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: NodeAffinity,
    pub pod_affinity: PodAffinity,
    pub pod_anti_affinity: PodAffinity,
}

/// The nodes that a pod requires and prefers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Option<NodeSelector>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<PreferredSchedulingTerm>,
}

/// A node must match one of the terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms", deserialize_with = "null_as_default")]
    pub terms: Vec<NodeSelectorTerm>,
}

/// Nodes that score more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PreferredSchedulingTerm {
    pub weight: i32,
    pub preference: NodeSelectorTerm,
}

/// A node must meet all the requirements.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelectorTerm {
    pub match_expressions: Vec<Requirement>,
    /// The server allows only `metadata.name` here.
    match_fields: Vec<Requirement>,
}

/// The pods that a pod must, and would rather, be near. For anti-affinity, away from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Vec<PodAffinityTerm>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<WeightedPodAffinityTerm>,
}

/// Pods whose nearness changes a node's score.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WeightedPodAffinityTerm {
    pub weight: i32,
    pub pod_affinity_term: PodAffinityTerm,
}

/// Some pods, and the node label whose value one must share to be near them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinityTerm {
    pub label_selector: Option<LabelSelector>,
    pub topology_key: Text,
    pub namespaces: Vec<Text>,
    pub namespace_selector: Option<LabelSelector>,
    match_label_keys: Vec<Text>,
    mismatch_label_keys: Vec<Text>,
}

/// How evenly some pods must be spread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologySpreadConstraint {
    #[serde(flatten)]
    pub term: PodAffinityTerm,
    #[serde(deserialize_with = "count")]
    pub max_skew: u32,
    #[serde(deserialize_with = "count")]
    pub min_domains: u32,
    pub when_unsatisfiable: Text,
    pub node_affinity_policy: Text,
    pub node_taints_policy: Text,
}

impl TopologySpreadConstraint {
    /// Whether it filters nodes. Otherwise it only scores them.
    pub fn is_hard(&self) -> bool {
        self.when_unsatisfiable == "DoNotSchedule"
    }
}

impl Affinity {
    /// Every term that selects other pods, required or preferred.
    pub fn pod_terms(&self) -> impl Iterator<Item = &PodAffinityTerm> {
        [&self.pod_affinity, &self.pod_anti_affinity].into_iter().flat_map(|side| {
            side.required.iter().chain(side.preferred.iter().map(|it| &it.pod_affinity_term))
        })
    }
}

impl NodeAffinity {
    /// Whether the node is among those that are required.
    pub fn matches(&self, node: &Node) -> bool {
        self.required.as_ref().is_none_or(|selector| selector.matches(node))
    }

    /// The node that is required by name, which is how an unscheduled daemon pod knows its node.
    pub fn pinned_node(&self) -> Option<&Text> {
        let mut fields = self.required.as_ref()?.terms.iter().flat_map(|term| &term.match_fields);
        fields.find(|field| field.operator == Operator::In)?.values.first()
    }
}

impl NodeSelector {
    /// Whether the node matches one of the terms.
    pub fn matches(&self, node: &Node) -> bool {
        self.terms.iter().any(|term| term.matches(node))
    }
}

impl NodeSelectorTerm {
    /// Unlike a label selector, an empty term matches nothing.
    pub fn matches(&self, node: &Node) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|test| test.matches(&node.meta.labels))
            && self.match_fields.iter().all(|test| test.accepts(Some(&node.meta.key.name)))
    }
}

impl PodAffinityTerm {
    /// Whether a pod has the labels, whatever its namespace.
    pub fn selects(&self, labels: &Labels) -> bool {
        self.label_selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// Narrows the selector by the pod's own values of the label keys that the term lists.
    pub(super) fn merge_label_keys(&mut self, labels: &Labels) {
        let Some(selector) = &mut self.label_selector else { return };
        for (keys, operator) in
            [(&self.match_label_keys, Operator::In), (&self.mismatch_label_keys, Operator::NotIn)]
        {
            selector.match_expressions.extend(keys.iter().filter_map(|key| {
                let values = vec![labels.get(key)?.clone()];
                Some(Requirement { key: key.clone(), operator: operator.clone(), values })
            }));
        }
    }
}
