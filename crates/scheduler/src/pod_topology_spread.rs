//! Topology spread constraints.

use std::sync::Arc;

use rollcall_objects::pod::{PodSchedulingSpec, TopologySpreadConstraint};
use rollcall_objects::{ObjectMeta, Text};

use crate::cache::{Cache, NodeUsage, Slot};
use crate::fit_error::UnschedulableReason;
use crate::topology::{DomainCounts, Topology};

pub(crate) struct PodTopologySpread {
    /// Each `DoNotSchedule` constraint, with the most pods that a domain may already hold.
    /// With zones that hold 2, 2 and 1 and a `maxSkew` of 1, that is 1.
    hard: Vec<(DomainCounts, i64)>,
}

/// One of a pod's constraints.
pub(crate) struct Constraint<'a> {
    pub(crate) spread: &'a TopologySpreadConstraint,
    spec: &'a PodSchedulingSpec,
    cache: &'a Cache,
    /// Those of every constraint that is as hard as this one.
    topologies: Vec<Arc<Topology>>,
}

impl<'a> Constraint<'a> {
    /// Those that filter nodes, or else those that score them.
    pub(crate) fn all(
        spec: &'a PodSchedulingSpec,
        is_hard: bool,
        cache: &'a Cache,
    ) -> impl Iterator<Item = Self> {
        let spreads = spec.topology_spread.iter().filter(move |spread| spread.is_hard() == is_hard);
        let topologies: Vec<_> =
            spreads.clone().map(|spread| cache.topology(&spread.term.topology_key)).collect();
        spreads.map(move |spread| Self { spread, spec, cache, topologies: topologies.clone() })
    }

    /// Whether the node has the label of every constraint that is as hard as this one.
    pub(crate) fn has_every_key(&self, node: Slot) -> bool {
        self.topologies.iter().all(|topology| topology.domain(node).is_some())
    }

    /// The pods of a namespace that it selects, on the nodes that count.
    pub(crate) fn count(&self, namespace: &Text) -> DomainCounts {
        let term = &self.spread.term;
        let groups = (self.cache.groups().selected_by(term))
            .filter(|(group, _)| !group.is_terminating && group.namespace == *namespace);
        let pods = groups.map(|(_, pods)| pods);
        DomainCounts::new(&term.topology_key, pods, self.cache, self.eligibility())
    }

    /// Says whether a node counts.
    fn eligibility(&self) -> impl Fn(Slot) -> bool {
        let constraints = &self.spec.constraints;
        let has_selector = constraints.node_name.is_some()
            || !constraints.node_selector.is_empty()
            || constraints.affinity.node_affinity.required.is_some();
        let heeds_selector = has_selector && self.spread.node_affinity_policy != "Ignore";
        let heeds_taints = self.spread.node_taints_policy == "Honor";
        move |slot| {
            let Some(node) = self.cache.node_in(slot) else { return false };
            self.has_every_key(slot)
                && (!heeds_selector || constraints.selects(node))
                && (!heeds_taints || !constraints.is_repelled_by(node))
        }
    }
}

impl PodTopologySpread {
    pub(crate) fn new(pod: &ObjectMeta, spec: &PodSchedulingSpec, cache: &Cache) -> Self {
        let hard = Constraint::all(spec, true, cache).map(|constraint| {
            let TopologySpreadConstraint { term, max_skew, min_domains, .. } = constraint.spread;
            let (pods, is_eligible) =
                (constraint.count(&pod.key.namespace), constraint.eligibility());
            let domains = pods.topology.domains_of(cache.slots().filter(|it| is_eligible(*it)));
            let has_enough_domains = domains.len() >= *min_domains as usize;
            let least =
                domains.iter().map(|it| pods.counts[*it]).min().filter(|_| has_enough_domains);
            let most = least.unwrap_or(0) + i64::from(*max_skew);
            (pods, most - i64::from(term.selects(&pod.labels)))
        });
        Self { hard: hard.collect() }
    }

    pub(crate) fn filter(&self, node: &NodeUsage) -> Result<(), UnschedulableReason> {
        let mut pods = self.hard.iter().map(|(domains, most)| (domains.near(node), *most));
        UnschedulableReason::TopologyLabelMissing
            .unless(pods.clone().all(|(near, _)| near.is_some()))?;
        UnschedulableReason::TopologySpread.unless(pods.all(|(near, most)| near <= Some(most)))
    }
}
