//! Which nodes a pod may be on: node selectors, node affinity, taints and tolerations.

use serde::Deserialize;

use super::Affinity;
use crate::node::{Node, Scheduling, Taint, TaintEffect, Toleration};
use crate::{Labels, Text};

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
    pub(super) runtime_selector: Labels,
    /// The labels that a node must have.
    pub node_selector: Labels,
    /// Its affinity to nodes, and to other pods.
    pub affinity: Affinity,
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
        self.node_name.as_ref().is_none_or(|name| *name == node.meta.key.name)
            && node.meta.labels.includes(&self.node_selector)
            && self.affinity.node_affinity.matches(node)
    }

    /// Whether one of the node's taints keeps a new pod off it.
    pub fn is_repelled_by(&self, node: &Node) -> bool {
        let effects = [TaintEffect::NoSchedule, TaintEffect::NoExecute];
        effects.into_iter().any(|effect| self.has_untolerated_taint(node, effect))
    }

    /// Whether the node has a taint of that effect which the pod does not tolerate.
    pub fn has_untolerated_taint(&self, node: &Node, effect: TaintEffect) -> bool {
        node.taints.iter().any(|taint| taint.effect == effect && !self.tolerates(taint))
    }

    /// The node that the pod requires by name, if any.
    pub fn pinned_node(&self) -> Option<&Text> {
        self.affinity.node_affinity.pinned_node()
    }

    /// Whether the pod consents to the taint.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn node() -> Node {
        let node = json!({
            "metadata": {"name": "n1", "labels": {"zone": "a"}},
            "spec": {"taints": [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]},
        });
        crate::View::decode(&crate::codec::Decoder::new(&node.to_string()), None).unwrap()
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
    fn a_toleration_must_fit_key_value_and_effect() {
        for (toleration, repelled) in [
            (json!({"operator": "Exists"}), false),
            (json!({"key": "gpu", "value": "yes"}), false),
            (json!({"key": "gpu", "value": "no"}), true),
            (json!({"key": "disk", "operator": "Exists"}), true),
            (json!({"key": "gpu", "operator": "Exists", "effect": "NoExecute"}), true),
        ] {
            let pod = NodeConstraints::deserialize(json!({"tolerations": [&toleration]})).unwrap();
            assert_eq!(
                pod.has_untolerated_taint(&node(), TaintEffect::NoSchedule),
                repelled,
                "{toleration}"
            );
        }
    }
}
