//! Topology spread constraints.

use rollcall_objects::node::{Node, TaintEffect};
use rollcall_objects::pod::{PodSchedulingSpec, TopologySpreadConstraint};
use rollcall_objects::{ObjectMeta, Text};

use crate::cache::Cache;
use crate::fit_error::UnschedulableReason;
use crate::topology::DomainCounts;

pub(crate) struct PodTopologySpread<'a> {
    /// Each `DoNotSchedule` constraint, with the most pods that a domain may already hold.
    /// With zones that hold 2, 2 and 1 and a `maxSkew` of 1, that is 1.
    hard: Vec<(DomainCounts<'a>, i64)>,
}

/// One of a pod's constraints.
pub(crate) struct Constraint<'a> {
    pub(crate) spread: &'a TopologySpreadConstraint,
    spec: &'a PodSchedulingSpec,
}

impl<'a> Constraint<'a> {
    /// Those that filter nodes, or else those that score them.
    pub(crate) fn all(spec: &'a PodSchedulingSpec, is_hard: bool) -> impl Iterator<Item = Self> {
        let spreads = spec.topology_spread.iter().filter(move |spread| spread.is_hard() == is_hard);
        spreads.map(move |spread| Self { spread, spec })
    }

    /// Whether the node has the label of every constraint that is as hard as this one.
    pub(crate) fn has_every_key(&self, node: &Node) -> bool {
        Self::all(self.spec, self.spread.is_hard())
            .all(|other| node.meta.labels.get(&other.spread.term.topology_key).is_some())
    }

    /// The pods of a namespace that it selects, on the nodes that count.
    pub(crate) fn count(&self, namespace: &Text, cache: &'a Cache) -> DomainCounts<'a> {
        let term = &self.spread.term;
        let groups = cache.groups().filter(|(group, _)| {
            !group.is_terminating && group.namespace == *namespace && term.selects(&group.labels)
        });
        let pods = groups.map(|(_, pods)| pods);
        DomainCounts::new(&term.topology_key, pods, cache, |node| self.is_eligible(node))
    }

    fn is_eligible(&self, node: &Node) -> bool {
        let constraints = &self.spec.constraints;
        let is_tainted = || {
            let effects = [TaintEffect::NoSchedule, TaintEffect::NoExecute];
            effects.into_iter().any(|effect| constraints.has_untolerated_taint(node, effect))
        };
        self.has_every_key(node)
            && (self.spread.node_affinity_policy == "Ignore" || constraints.selects(node))
            && (self.spread.node_taints_policy != "Honor" || !is_tainted())
    }
}

impl<'a> PodTopologySpread<'a> {
    pub(crate) fn new(pod: &'a ObjectMeta, spec: &'a PodSchedulingSpec, cache: &'a Cache) -> Self {
        let hard = Constraint::all(spec, true).map(|constraint| {
            let TopologySpreadConstraint { term, max_skew, min_domains, .. } = constraint.spread;
            let mut domains = constraint.count(&pod.key.namespace, cache);
            let nodes = cache.nodes().map(|(info, _)| &info.node);
            let eligible = nodes.filter(|node| constraint.is_eligible(node));
            for domain in eligible.filter_map(|node| node.meta.labels.get(&term.topology_key)) {
                domains.counts.entry(domain).or_default();
            }
            let has_enough_domains = domains.counts.len() >= *min_domains as usize;
            let least = domains.counts.values().copied().min().filter(|_| has_enough_domains);
            let most = i64::from(least.unwrap_or(0)) + i64::from(*max_skew);
            (domains, most - i64::from(term.selects(&pod.labels)))
        });
        Self { hard: hard.collect() }
    }

    pub(crate) fn filter(&self, node: &Node) -> Result<(), UnschedulableReason> {
        let mut pods = self.hard.iter().map(|(domains, most)| (domains.near(node), *most));
        UnschedulableReason::TopologyLabelMissing
            .unless(pods.clone().all(|(near, _)| near.is_some()))?;
        UnschedulableReason::TopologySpread
            .unless(pods.all(|(near, most)| near.map(i64::from) <= Some(most)))
    }
}
