//! Scores by how few of a pod's like a node and its zone have.
//!
//! A pod with no constraint of its own is spread among the pods of its ReplicaSet,
//! ReplicationController or StatefulSet.

use std::collections::BTreeSet;

use rollcall_objects::Text;
use rollcall_objects::node::{HOSTNAME_LABEL, Node, ZONE_LABEL};

use super::{Feasible, MAX_SCORE, Scores};
use crate::PendingPod;
use crate::cache::Cache;
use crate::pod_topology_spread::Constraint;

const DEFAULT_NODE_SKEW: u32 = 3;
const DEFAULT_ZONE_SKEW: u32 = 5;

/// For each node, how crowded it is. None for one that lacks a label which a constraint needs.
struct Crowding<'a>(Vec<(&'a Node, Option<f64>)>);

pub(super) fn score(pod: &PendingPod<'_>, nodes: &[Feasible<'_>], cache: &Cache) -> Scores {
    let mut crowding = Crowding(nodes.iter().map(|(info, _)| (&info.node, Some(0.0))).collect());
    for constraint in Constraint::all(pod.spec, false) {
        let counts = constraint.count(&pod.meta.key.namespace, cache);
        for (_, sum) in crowding.0.iter_mut().filter(|(node, _)| !constraint.has_every_key(node)) {
            *sum = None;
        }
        let spread = constraint.spread;
        crowding.add(&spread.term.topology_key, spread.max_skew, |node, _| counts.near(node));
    }
    if let Some(siblings) = cache.siblings(pod.meta).filter(|_| pod.spec.topology_spread.is_empty())
    {
        crowding.add(HOSTNAME_LABEL, DEFAULT_NODE_SKEW, |node, _| {
            siblings.by_node.get(&node.meta.key.name).copied()
        });
        crowding.add(ZONE_LABEL, DEFAULT_ZONE_SKEW, |_, zone| siblings.by_zone.get(zone).copied());
    }
    crowding.scores()
}

impl Crowding<'_> {
    /// A pod weighs more in a topology of many domains, and a large `maxSkew` dampens the differences.
    fn add(&mut self, key: &str, max_skew: u32, pods_near: impl Fn(&Node, &Text) -> Option<u32>) {
        let counted = self.0.iter().filter(|(_, sum)| sum.is_some());
        let domains = match key {
            HOSTNAME_LABEL => counted.count(),
            _ => counted.map(|(node, _)| node.meta.labels.get(key)).collect::<BTreeSet<_>>().len(),
        };
        let weight = (domains as f64 + 2.0).ln();
        for (node, sum) in &mut self.0 {
            if let Some((sum, domain)) = sum.as_mut().zip(node.meta.labels.get(key)) {
                let pods = pods_near(node, domain).unwrap_or(0);
                *sum += f64::from(pods) * weight + f64::from(max_skew.saturating_sub(1));
            }
        }
    }

    fn scores(&self) -> Scores {
        let sums = self.0.iter().map(|(_, sum)| sum.map(|sum| sum.round() as i64));
        let lowest = sums.clone().flatten().min().unwrap_or(0);
        let highest = sums.clone().flatten().max().unwrap_or(0);
        let score = |sum: i64| {
            (MAX_SCORE * (highest + lowest - sum)).checked_div(highest).unwrap_or(MAX_SCORE)
        };
        sums.map(|sum| sum.map_or(0, score)).collect()
    }
}
