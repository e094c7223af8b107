//! Picks among the nodes that fit, by kube-scheduler's default plugins and their weights.
//!
//! Each plugin gives every node 0 to 100. `ImageLocality` is left out, as no image is pulled here.

mod inter_pod_affinity;
mod resources;
mod topology_spread;

use std::cmp::Reverse;

use rollcall_objects::node::{Node, NodeInfo, TaintEffect};
use rollcall_objects::pod::PodSchedulingSpec;

use crate::PendingPod;
use crate::cache::{Cache, NodeUsage};

const MAX_SCORE: i64 = 100;
/// How many nodes quick scoring compares.
const QUICK_SAMPLE: usize = 8;

/// A node that has passed the filters.
pub(crate) type Feasible<'a> = (&'a NodeInfo, &'a NodeUsage);
/// One for each feasible node, in their order. It is empty if the plugin has nothing to go by.
type Scores = Vec<i64>;

/// After how many feasible nodes the search ends: half of a small cluster's nodes, falling to 5%
/// of a large one's, and at least 100.
pub(crate) fn nodes_to_find(spec: &PodSchedulingSpec, cache: &Cache) -> usize {
    let has_preferences = spec.terms().next().is_some()
        || !spec.constraints.affinity.node_affinity.preferred.is_empty();
    if cache.has_quick_scoring() && !has_preferences {
        return QUICK_SAMPLE;
    }
    let nodes = cache.node_count() as usize;
    let percent = 50usize.saturating_sub(nodes / 125).max(5);
    (nodes * percent / 100).max(100)
}

/// The node with the highest total. Among equals, the cache's tie-break decides, and then their order.
pub(crate) fn best<'a>(
    pod: &PendingPod<'_>,
    nodes: &[Feasible<'a>],
    cache: &Cache,
) -> Option<&'a Node> {
    if let [(only, _)] = nodes {
        return Some(&only.node);
    }
    let weighted = [
        (3, taint_toleration(pod.spec, nodes)),
        (2, node_affinity(pod.spec, nodes)),
        (2, topology_spread::score(pod, nodes, cache)),
        (2, inter_pod_affinity::score(pod, nodes, cache)),
        (1, resources::least_allocated(&pod.spec.resources, nodes)),
        (1, resources::balanced_allocation(&pod.spec.resources, nodes)),
    ];
    let total = |index: usize| -> i64 {
        weighted.iter().filter_map(|(weight, scores)| Some(weight * scores.get(index)?)).sum()
    };
    let best = (nodes.iter().enumerate())
        .min_by_key(|(index, (_, usage))| (Reverse(total(*index)), usage.tie_break));
    best.map(|(_, (info, _))| &info.node)
}

/// The fewer `PreferNoSchedule` taints the pod does not tolerate, the better.
fn taint_toleration(spec: &PodSchedulingSpec, nodes: &[Feasible<'_>]) -> Scores {
    let counts = nodes.iter().map(|(info, _)| {
        let soft =
            info.node.taints.iter().filter(|taint| taint.effect == TaintEffect::PreferNoSchedule);
        soft.map(|taint| i64::from(!spec.constraints.tolerates(taint))).sum()
    });
    share_of_highest(counts.collect()).into_iter().map(|share| MAX_SCORE - share).collect()
}

fn node_affinity(spec: &PodSchedulingSpec, nodes: &[Feasible<'_>]) -> Scores {
    let preferred = &spec.constraints.affinity.node_affinity.preferred;
    let weights = nodes.iter().map(|(info, _)| {
        let met = preferred.iter().filter(|term| term.preference.matches(&info.node));
        met.map(|term| i64::from(term.weight)).sum()
    });
    share_of_highest(weights.collect())
}

fn share_of_highest(values: Vec<i64>) -> Scores {
    match values.iter().copied().max() {
        Some(highest @ 1..) => {
            values.into_iter().map(|value| MAX_SCORE * value / highest).collect()
        }
        _ => Scores::new(),
    }
}
