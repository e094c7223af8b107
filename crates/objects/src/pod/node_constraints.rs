//! Which nodes a pod may be on: node selectors, node affinity, taints and tolerations.

use serde::{Deserialize, Serialize};

use crate::node::Node;
use crate::{Labels, Requirement, Text, null_as_default};

/// What a taint does to pods that do not tolerate it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TaintEffect {
    /// None may come.
    NoSchedule,
    /// None may come or stay.
    NoExecute,
    /// `PreferNoSchedule`, or an effect of a newer Kubernetes: it excludes no pod.
    #[default]
    #[serde(other)]
    Advisory,
}

/// A mark on a node that repels pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Taint {
    /// Its name.
    pub key: Text,
    /// Its value, often empty.
    pub value: Text,
    /// What it does.
    pub effect: TaintEffect,
}

/// A pod's consent to some taints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Toleration {
    /// The taint's name; empty for every name.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub key: Text,
    /// `Exists`, `Gt`, `Lt`, or `Equal`, which empty means too.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub operator: Text,
    /// The taint's value, or the bound on it.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub value: Text,
    /// The taint's effect; none for every effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<TaintEffect>,
}

impl Toleration {
    /// Whether it covers the taint.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        // As for the scheduler, `07` and `+7` are no numbers.
        let number = |text: &str| text.parse::<i64>().ok().filter(|it| it.to_string() == text);
        let numbers = || number(&taint.value).zip(number(&self.value));
        let value_fits = match &*self.operator {
            "" | "Equal" => self.value == taint.value,
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            operator => operator == "Exists",
        };
        value_fits
            && (self.key.is_empty() || self.key == taint.key)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

/// The fields of a pod's spec that rule nodes in or out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeConstraints {
    /// The node that the pod is bound to.
    pub node_name: Option<Text>,
    /// The taints that it consents to.
    pub tolerations: Vec<Toleration>,
    /// Whether it uses the node's network.
    pub host_network: bool,
    /// The RuntimeClass whose [`Scheduling`] admission adds to these.
    pub runtime_class_name: Option<Text>,
    /// What that class asks of a node beyond `node_selector`.
    #[serde(skip)]
    runtime_selector: Labels,
    node_selector: Labels,
    affinity: Affinity,
}

/// What a RuntimeClass adds to the [`NodeConstraints`] of its pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    node_selector: Labels,
    tolerations: Vec<Toleration>,
}

impl NodeConstraints {
    /// Adds what admission will. Where the selectors conflict the pod's own stands, so that the
    /// pod is still asked for and the server's refusal names the conflict.
    pub fn add(&mut self, class: &Scheduling) {
        let added =
            class.node_selector.iter().filter(|(key, _)| self.node_selector.get(key).is_none());
        self.runtime_selector = added.collect();
        self.tolerations.extend(class.tolerations.iter().cloned());
    }

    /// Whether the node has the labels that the RuntimeClass asks for.
    pub fn has_runtime(&self, node: &Node) -> bool {
        node.meta.labels.includes(&self.runtime_selector)
    }

    /// Whether the node has the name, labels and fields that the pod requires.
    pub fn selects(&self, node: &Node) -> bool {
        let any_term_matches = |terms: &[Term]| terms.iter().any(|term| term.matches(node));
        self.node_name.as_ref().is_none_or(|name| *name == node.meta.key.name)
            && node.meta.labels.includes(&self.node_selector)
            && self.affinity.required_terms().is_none_or(any_term_matches)
    }

    /// Whether the node has a taint of that effect which the pod does not tolerate.
    pub fn is_repelled(&self, node: &Node, effect: TaintEffect) -> bool {
        node.taints.iter().any(|taint| taint.effect == effect && !self.tolerates(taint))
    }

    /// The node that the pod requires by name, if any.
    pub fn pinned_node(&self) -> Option<&Text> {
        self.affinity.pinned_node()
    }

    /// Whether the pod consents to the taint.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }

    /// Whether the pod likes some nodes better than others.
    pub fn has_preferences(&self) -> bool {
        !self.affinity.node_affinity.preferred.is_empty()
    }

    /// The sum of the weights of the preferences that the node meets.
    pub fn liking_for(&self, node: &Node) -> i64 {
        let preferences = self.affinity.node_affinity.preferred.iter();
        preferences.filter(|it| it.preference.matches(node)).map(|it| i64::from(it.weight)).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Affinity {
    node_affinity: NodeAffinity,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<NodeSelector>,
    #[serde(default, rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<Preference>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
struct Preference {
    weight: i32,
    preference: Term,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
struct NodeSelector {
    #[serde(rename = "nodeSelectorTerms", default, deserialize_with = "null_as_default")]
    terms: Vec<Term>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<Requirement>,
    /// The server allows only `metadata.name` here.
    match_fields: Vec<Requirement>,
}

impl Affinity {
    fn required_terms(&self) -> Option<&[Term]> {
        self.node_affinity.required.as_ref().map(|selector| &*selector.terms)
    }

    /// The node that is required by name, which is how an unscheduled daemon pod knows its node.
    pub(crate) fn pinned_node(&self) -> Option<&Text> {
        let mut fields = self.required_terms()?.iter().flat_map(|term| &term.match_fields);
        fields.find(|field| field.operator == crate::Operator::In)?.values.first()
    }
}

impl Term {
    fn matches(&self, node: &Node) -> bool {
        // Unlike a label selector, an empty term matches nothing.
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|test| test.matches(&node.meta.labels))
            && self.match_fields.iter().all(|test| test.accepts(Some(&node.meta.key.name)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn node() -> Node {
        Node::deserialize(json!({
            "metadata": {"name": "n1", "labels": {"zone": "a"}},
            "spec": {"taints": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]},
        }))
        .unwrap()
    }

    #[test]
    fn terms_are_alternatives_and_an_empty_one_matches_nothing() {
        let selects = |terms: Value| {
            let required = json!({"nodeSelectorTerms": terms});
            let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": required});
            let spec = json!({"affinity": {"nodeAffinity": affinity}});
            NodeConstraints::deserialize(spec).unwrap().selects(&node())
        };
        let zone = |zone| json!([{"key": "zone", "operator": "In", "values": [zone]}]);
        let name = |name| json!([{"key": "metadata.name", "operator": "In", "values": [name]}]);
        assert!(selects(json!([{"matchExpressions": zone("b")}, {"matchFields": name("n1")}])));
        assert!(!selects(json!([{"matchExpressions": zone("a"), "matchFields": name("n2")}])));
        assert!(!selects(json!([{}])));
        assert!(!selects(Value::Null));
    }

    #[test]
    fn a_numeric_toleration_compares_plain_integers() {
        let tolerates = |value: &str, operator: &str, bound: &str| {
            let (operator, bound) = (operator.into(), bound.into());
            Toleration { operator, value: bound, ..Toleration::default() }
                .tolerates(&Taint { value: value.into(), ..Taint::default() })
        };
        assert!(tolerates("950", "Gt", "90") && tolerates("-1", "Lt", "0"));
        assert!(!tolerates("90", "Gt", "90") && !tolerates("0950", "Gt", "90"));
    }

    #[test]
    fn a_toleration_must_fit_key_value_and_effect() {
        for (toleration, repelled) in [
            (json!({"operator": "Exists"}), false),
            (json!({"key": "gpu", "value": "yes"}), false),
            (json!({"key": "gpu", "value": "no"}), true),
            (json!({"key": "disk", "operator": "Exists"}), true),
            (json!({"key": "gpu", "operator": "Exists", "effect": "NoExecute"}), true),
        ] {
            let pod = NodeConstraints::deserialize(json!({"tolerations": [&toleration]})).unwrap();
            assert_eq!(pod.is_repelled(&node(), TaintEffect::NoSchedule), repelled, "{toleration}");
        }
    }
}
