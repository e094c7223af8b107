//! Topology spread constraints.

use rollcall_objects::ObjectMeta;
use rollcall_objects::node::{Node, TaintEffect};
use rollcall_objects::pod::PodSchedulingSpec;

use crate::cache::Cache;
use crate::fit_error::UnschedulableReason;
use crate::topology::DomainCounts;

#[derive(Default)]
pub(crate) struct PodTopologySpread<'a> {
    /// Each `DoNotSchedule` constraint, with the most pods that a domain may already hold.
    /// With zones that hold 2, 2 and 1 and a `maxSkew` of 1, that is 1.
    hard: Vec<(DomainCounts<'a>, i64)>,
    soft: Vec<DomainCounts<'a>>,
}

impl<'a> PodTopologySpread<'a> {
    pub(crate) fn new(pod: &'a ObjectMeta, spec: &'a PodSchedulingSpec, cache: &'a Cache) -> Self {
        let (namespace, constraints, mut this) =
            (&pod.key.namespace, &spec.constraints, Self::default());
        let is_tainted = |node: &Node| {
            let effects = [TaintEffect::NoSchedule, TaintEffect::NoExecute];
            effects.into_iter().any(|effect| constraints.has_untolerated_taint(node, effect))
        };
        let hard = spec.topology_spread.iter().filter(|spread| spread.is_hard());
        let has_every_hard_key = |node: &Node| {
            hard.clone().all(|spread| node.meta.labels.get(&spread.term.topology_key).is_some())
        };
        for spread in &spec.topology_spread {
            let (term, key) = (&spread.term, &spread.term.topology_key);
            let is_eligible = |node: &Node| {
                has_every_hard_key(node)
                    && (spread.node_affinity_policy == "Ignore" || constraints.selects(node))
                    && (spread.node_taints_policy != "Honor" || !is_tainted(node))
            };
            let groups = cache.groups().filter(|(group, _)| {
                !group.is_terminating
                    && group.namespace == *namespace
                    && term.selects(&group.labels)
            });
            let mut domains =
                DomainCounts::new(key, groups.map(|(_, pods)| pods), cache, is_eligible);
            if !spread.is_hard() {
                this.soft.push(domains);
                continue;
            }
            let eligible =
                cache.nodes().map(|(info, _)| &info.node).filter(|node| is_eligible(node));
            for domain in eligible.filter_map(|node| node.meta.labels.get(key)) {
                domains.counts.entry(domain).or_default();
            }
            let has_enough_domains = domains.counts.len() >= spread.min_domains as usize;
            let least = domains.counts.values().copied().min().filter(|_| has_enough_domains);
            let most = i64::from(least.unwrap_or(0)) + i64::from(spread.max_skew);
            this.hard.push((domains, most - i64::from(term.selects(&pod.labels))));
        }
        this
    }

    pub(crate) fn filter(&self, node: &Node) -> Result<(), UnschedulableReason> {
        let mut pods = self.hard.iter().map(|(domains, most)| (domains.near(node), *most));
        UnschedulableReason::TopologyLabelMissing
            .unless(pods.clone().all(|(near, _)| near.is_some()))?;
        UnschedulableReason::TopologySpread
            .unless(pods.all(|(near, most)| near.map(i64::from) <= Some(most)))
    }

    /// A node that lacks a constraint's label ranks below the fullest domain.
    pub(crate) fn score(&self, node: &Node) -> i64 {
        let pods = |domains: &DomainCounts<'_>| {
            domains.near(node).unwrap_or_else(|| domains.counts.values().max().unwrap_or(&0) + 1)
        };
        self.soft.iter().map(|domains| -i64::from(pods(domains))).sum()
    }
}
