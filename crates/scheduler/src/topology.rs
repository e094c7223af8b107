//! Counts pods by topology domain: the nodes that share one value of a label, such as a zone.

use std::collections::HashMap;
use std::sync::Arc;

use rollcall_objects::node::Node;

use crate::cache::{Cache, NodeUsage, PodsByNode, Slot};

/// The domains of one label. They are numbered, since each pod asks about many nodes.
#[derive(Debug)]
pub(crate) struct Topology {
    /// By the node's slot.
    domains: Vec<Option<usize>>,
    count: usize,
}

impl Topology {
    /// `nodes` has one entry for each slot.
    pub(crate) fn new<'a>(key: &str, nodes: impl Iterator<Item = Option<&'a Node>>) -> Self {
        let mut numbers = HashMap::new();
        let domains = nodes.map(|node| {
            let next = numbers.len();
            Some(*numbers.entry(node?.meta.labels.get(key)?).or_insert(next))
        });
        Self { domains: domains.collect(), count: numbers.len() }
    }

    /// None if the node lacks the label.
    pub(crate) fn domain(&self, node: Slot) -> Option<usize> {
        *self.domains.get(node)?
    }

    /// The domains of some nodes, each once.
    pub(crate) fn domains_of(&self, nodes: impl Iterator<Item = Slot>) -> Vec<usize> {
        let mut is_seen = vec![false; self.count];
        let domains = nodes.filter_map(|node| self.domain(node));
        domains.filter(|domain| !std::mem::replace(&mut is_seen[*domain], true)).collect()
    }
}

/// How many of some pods each domain of one topology holds.
pub(crate) struct DomainCounts {
    pub(crate) topology: Arc<Topology>,
    /// By the domain's number.
    pub(crate) counts: Vec<i64>,
}

impl DomainCounts {
    /// Counts the pods of these groups, on the nodes that `counts_node` accepts.
    pub(crate) fn new<'a>(
        topology_key: &str,
        groups: impl IntoIterator<Item = &'a PodsByNode>,
        cache: &Cache,
        counts_node: impl Fn(Slot) -> bool,
    ) -> Self {
        let topology = cache.topology(topology_key);
        let mut domains = Self { counts: vec![0; topology.count], topology };
        groups.into_iter().for_each(|pods| domains.add(pods, 1, &counts_node));
        domains
    }

    /// Counts one more group, each pod with this weight.
    pub(crate) fn add(
        &mut self,
        pods: &PodsByNode,
        weight: i32,
        counts_node: impl Fn(Slot) -> bool,
    ) {
        for (node, pods) in pods {
            if let Some(domain) = self.topology.domain(*node).filter(|_| counts_node(*node)) {
                self.counts[domain] += i64::from(weight) * i64::from(*pods);
            }
        }
    }

    /// The pods in the node's domain. None if it lacks the label.
    pub(crate) fn near(&self, node: &NodeUsage) -> Option<i64> {
        self.topology.domain(node.slot).map(|domain| self.counts[domain])
    }

    pub(crate) fn has_any_near(&self, node: &NodeUsage) -> bool {
        self.near(node) > Some(0)
    }
}
