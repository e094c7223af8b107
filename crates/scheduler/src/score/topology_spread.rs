//! Scores by how few of a pod's like a node and its zone have.
//!
//! A pod with no constraint of its own is spread among the pods of its ReplicaSet,
//! ReplicationController or StatefulSet.

use rollcall_objects::node::{HOSTNAME_LABEL, ZONE_LABEL};

use super::{Feasible, MAX_SCORE, Scores};
use crate::PendingPod;
use crate::cache::Cache;
use crate::pod_topology_spread::Constraint;

const DEFAULT_NODE_SKEW: u32 = 3;
const DEFAULT_ZONE_SKEW: u32 = 5;

/// For each node, how crowded it is. None for one that lacks a label which a constraint needs.
struct Crowding<'a> {
    nodes: Vec<(Feasible<'a>, Option<f64>)>,
    cache: &'a Cache,
}

pub(super) fn score(pod: &PendingPod<'_>, nodes: &[Feasible<'_>], cache: &Cache) -> Scores {
    let mut crowding = Crowding { nodes: nodes.iter().map(|it| (*it, Some(0.0))).collect(), cache };
    for constraint in Constraint::all(pod.spec, false, cache) {
        let counts = constraint.count(&pod.meta.key.namespace);
        for ((_, node), sum) in &mut crowding.nodes {
            sum.take_if(|_| !constraint.has_every_key(node.slot));
        }
        let spread = constraint.spread;
        crowding.add(&spread.term.topology_key, spread.max_skew, |(_, node)| counts.near(node));
    }
    if let Some(siblings) = cache.siblings(pod.meta).filter(|_| pod.spec.topology_spread.is_empty())
    {
        crowding.add(HOSTNAME_LABEL, DEFAULT_NODE_SKEW, |(_, node)| {
            siblings.by_node.get(&node.slot).copied().map(i64::from)
        });
        crowding.add(ZONE_LABEL, DEFAULT_ZONE_SKEW, |(_, node)| {
            siblings.by_zone.get(node.zone.as_ref()?).copied().map(i64::from)
        });
    }
    crowding.scores()
}

impl Crowding<'_> {
    /// A pod weighs more in a topology of many domains, and a large `maxSkew` dampens the differences.
    fn add(&mut self, key: &str, max_skew: u32, pods_near: impl Fn(Feasible<'_>) -> Option<i64>) {
        let topology = self.cache.topology(key);
        let counted = self.nodes.iter().filter(|(_, sum)| sum.is_some());
        let mut domains: Vec<_> =
            counted.map(|((_, node), _)| topology.domain(node.slot)).collect();
        if key != HOSTNAME_LABEL {
            domains.sort_unstable();
            domains.dedup();
        }
        let weight = (domains.len() as f64 + 2.0).ln();
        for (node, sum) in &mut self.nodes {
            if let Some(sum) = sum.as_mut().filter(|_| topology.domain(node.1.slot).is_some()) {
                let pods = pods_near(*node).unwrap_or(0);
                *sum += pods as f64 * weight + f64::from(max_skew.saturating_sub(1));
            }
        }
    }

    fn scores(&self) -> Scores {
        let sums = self.nodes.iter().map(|(_, sum)| sum.map(|sum| sum.round() as i64));
        let lowest = sums.clone().flatten().min().unwrap_or(0);
        let highest = sums.clone().flatten().max().unwrap_or(0);
        let score = |sum: i64| {
            (MAX_SCORE * (highest + lowest - sum)).checked_div(highest).unwrap_or(MAX_SCORE)
        };
        sums.map(|sum| sum.map_or(0, score)).collect()
    }
}
