//! What the pods around a node mean for one more: affinity, anti-affinity and spread.

use std::collections::{BTreeMap, HashMap};

use rollcall_engine::Cluster;
use rollcall_objects::node::Node;
use rollcall_objects::pod::TaintEffect;
use rollcall_objects::{Key, Kind, Labels, Text};

use super::occupancy::Occupancy;
use crate::views::{PlacedPod, Spread, Term, relatives};

/// How many pods of some description each domain of a topology holds.
struct Census<'a> {
    topology_key: &'a Text,
    counts: HashMap<&'a Text, u32>,
}

/// One spread constraint, with the most pods that a domain may already hold.
struct Ceiling<'a> {
    census: Census<'a>,
    most: i64,
}

/// Worked out once for a pod, and then asked about each node.
#[derive(Default)]
pub(super) struct Neighbours<'a> {
    sought: Vec<Census<'a>>,
    /// The first of a group that seeks its own kind has to start somewhere.
    is_founder: bool,
    shunned: Vec<Census<'a>>,
    shunning: Vec<Census<'a>>,
    ceilings: Vec<Ceiling<'a>>,
    liked: Vec<(i64, Census<'a>)>,
}

struct Surveyor<'a> {
    pod: &'a PlacedPod,
    occupancy: &'a Occupancy,
    cluster: &'a Cluster,
}

impl<'a> Neighbours<'a> {
    pub(super) fn of(pod: &'a PlacedPod, occupancy: &'a Occupancy, cluster: &'a Cluster) -> Self {
        let (surveyor, needs) = (Surveyor { pod, occupancy, cluster }, &pod.needs);
        let census = |term| surveyor.census(term, true, |_| true);
        let mut this = Self {
            sought: needs.seeks.iter().map(census).collect(),
            shunned: needs.shuns.iter().map(census).collect(),
            liked: needs.likes.iter().map(|(weight, term)| (*weight, census(term))).collect(),
            ..Self::default()
        };
        let namespace = &pod.meta.key.namespace;
        let is_about_pod =
            |term, owner: &Text| surveyor.selects(term, owner, namespace, &pod.meta.labels);
        this.is_founder = this.sought.iter().all(|it| it.counts.is_empty())
            && needs.seeks.iter().all(|term| is_about_pod(term, namespace));
        for (group, nodes) in occupancy.shunning_groups() {
            for term in group.shuns.iter().filter(|term| is_about_pod(term, &group.namespace)) {
                this.shunning
                    .push(surveyor.tally(&term.topology_key, [nodes].into_iter(), |_| true));
            }
        }
        for spread in &needs.spreads {
            let ceiling = surveyor.ceiling(spread, is_about_pod(&spread.term, namespace));
            if spread.when_unsatisfiable == "DoNotSchedule" {
                this.ceilings.push(ceiling);
            } else {
                this.liked.push((-1, ceiling.census));
            }
        }
        this
    }

    /// Why the pod may not go there, in the real scheduler's words.
    pub(super) fn objection(&self, node: &Node) -> Option<&'static str> {
        let has_any = |census: &Census<'_>| census.near(node).is_some_and(|count| count > 0);
        let is_met =
            |census: &Census<'_>| has_any(census) || self.is_founder && census.near(node).is_some();
        if self.ceilings.iter().any(|it| it.census.near(node).is_none()) {
            Some("node(s) didn't match pod topology spread constraints (missing required label)")
        } else if self.ceilings.iter().any(|it| it.census.near(node).map(i64::from) > Some(it.most))
        {
            Some("node(s) didn't match pod topology spread constraints")
        } else if !self.sought.iter().all(is_met) {
            Some("node(s) didn't match pod affinity rules")
        } else if self.shunned.iter().any(has_any) {
            Some("node(s) didn't match pod anti-affinity rules")
        } else {
            self.shunning
                .iter()
                .any(has_any)
                .then_some("node(s) didn't satisfy existing pods anti-affinity rules")
        }
    }

    /// Whether any node could be liked better than one with no such neighbours.
    pub(super) fn attracts(&self) -> bool {
        self.liked.iter().any(|(weight, _)| *weight > 0)
    }

    pub(super) fn liking_for(&self, node: &Node) -> i64 {
        self.liked
            .iter()
            .map(|(weight, census)| weight * i64::from(census.near(node).unwrap_or(0)))
            .sum()
    }
}

impl Census<'_> {
    /// None if the node is in no domain.
    fn near(&self, node: &Node) -> Option<u32> {
        node.meta
            .labels
            .get(self.topology_key)
            .map(|domain| self.counts.get(domain).copied().unwrap_or(0))
    }
}

impl<'a> Surveyor<'a> {
    fn census(
        &self,
        term: &'a Term,
        counts_leaving: bool,
        counts_node: impl Fn(&Node) -> bool,
    ) -> Census<'a> {
        let owner = &self.pod.meta.key.namespace;
        let groups = self.occupancy.groups().filter(|(group, _)| {
            (counts_leaving || !group.is_leaving)
                && self.selects(term, owner, &group.namespace, &group.labels)
        });
        self.tally(&term.topology_key, groups.map(|(_, nodes)| nodes), counts_node)
    }

    fn tally(
        &self,
        topology_key: &'a Text,
        groups: impl Iterator<Item = &'a BTreeMap<Text, u32>>,
        counts_node: impl Fn(&Node) -> bool,
    ) -> Census<'a> {
        let mut counts = HashMap::new();
        for (name, count) in groups.flatten() {
            let node = self
                .occupancy
                .site(name)
                .map(|(host, _)| &host.node)
                .filter(|node| counts_node(node));
            if let Some(domain) = node.and_then(|node| node.meta.labels.get(topology_key)) {
                *counts.entry(domain).or_default() += count;
            }
        }
        Census { topology_key, counts }
    }

    /// With zones that hold 2, 2 and 1 and a `maxSkew` of 1, a zone may already hold 1.
    fn ceiling(&self, spread: &'a Spread, counts_itself: bool) -> Ceiling<'a> {
        let constraints = &self.pod.needs.constraints;
        let is_repelled = |node: &Node| {
            [TaintEffect::NoSchedule, TaintEffect::NoExecute]
                .iter()
                .any(|it| constraints.is_repelled(node, *it))
        };
        let is_eligible = |node: &Node| {
            (spread.node_affinity_policy.as_deref() == Some("Ignore") || constraints.selects(node))
                && (spread.node_taints_policy.as_deref() != Some("Honor") || !is_repelled(node))
        };
        let mut census = self.census(&spread.term, false, is_eligible);
        let eligible =
            self.occupancy.sites().map(|(host, _)| &host.node).filter(|node| is_eligible(node));
        for domain in eligible.filter_map(|node| node.meta.labels.get(census.topology_key)) {
            census.counts.entry(domain).or_default();
        }
        let has_enough_domains = census.counts.len() >= spread.min_domains.unwrap_or(1);
        let least =
            census.counts.values().copied().min().filter(|_| has_enough_domains).unwrap_or(0);
        Ceiling {
            most: i64::from(least) + i64::from(spread.max_skew) - i64::from(counts_itself),
            census,
        }
    }

    /// Whether a term of a pod in the namespace `owner` is about pods with this namespace and labels.
    fn selects(&self, term: &Term, owner: &Text, namespace: &Text, labels: &Labels) -> bool {
        let is_in_scope = || match &term.namespace_selector {
            _ if term.namespaces.contains(namespace) => true,
            None => term.namespaces.is_empty() && namespace == owner,
            Some(selector) => {
                let namespace =
                    self.cluster.objects(relatives(Kind::NAMESPACE)).get(&Key::global(namespace));
                namespace.is_some_and(|it| selector.matches(&it.meta.labels))
            }
        };
        term.label_selector.as_ref().is_some_and(|it| it.matches(labels)) && is_in_scope()
    }
}
