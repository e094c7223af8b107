//! Counts pods by topology domain: the nodes that share one value of a label, such as a zone.

use std::collections::HashMap;

use rollcall_objects::Text;
use rollcall_objects::node::Node;

use crate::cache::{Cache, PodsByNode};

/// How many of some pods each domain of one topology holds.
pub(crate) struct DomainCounts<'a> {
    topology_key: &'a Text,
    pub(crate) counts: HashMap<&'a Text, u32>,
}

impl<'a> DomainCounts<'a> {
    /// Counts the pods of these groups, on the nodes that `counts_node` accepts.
    pub(crate) fn new(
        topology_key: &'a Text,
        groups: impl IntoIterator<Item = &'a PodsByNode>,
        cache: &'a Cache,
        counts_node: impl Fn(&Node) -> bool,
    ) -> Self {
        let mut counts = HashMap::new();
        for (name, pods) in groups.into_iter().flatten() {
            let node = cache.node(name).map(|(info, _)| &info.node).filter(|it| counts_node(it));
            if let Some(domain) = node.and_then(|node| node.meta.labels.get(topology_key)) {
                *counts.entry(domain).or_default() += pods;
            }
        }
        Self { topology_key, counts }
    }

    /// The pods in the node's domain. None if it lacks the label.
    pub(crate) fn near(&self, node: &Node) -> Option<u32> {
        let domain = node.meta.labels.get(self.topology_key)?;
        Some(self.counts.get(domain).copied().unwrap_or(0))
    }

    pub(crate) fn has_any_near(&self, node: &Node) -> bool {
        self.near(node) > Some(0)
    }
}
