//! Scores by the pods that a pod would rather be near or away from, and by what they want of it.

use std::collections::BTreeMap;

use rollcall_objects::Text;

use super::{Feasible, MAX_SCORE, Scores};
use crate::PendingPod;
use crate::cache::{Cache, PodsByNode, preferences};
use crate::topology::DomainCounts;

pub(super) fn score(pod: &PendingPod<'_>, nodes: &[Feasible<'_>], cache: &Cache) -> Scores {
    let (namespace, labels) = (&pod.meta.key.namespace, &pod.meta.labels);
    let mut weighted: Vec<(i32, &Text, &PodsByNode)> = Vec::new();
    for (weight, term) in preferences(&pod.spec.constraints.affinity) {
        let selected = (cache.groups().selected_by(term))
            .filter(|(group, _)| cache.selects(term, namespace, &group.namespace, &group.labels));
        weighted.extend(selected.map(|(_, pods)| (weight, &term.topology_key, pods)));
    }
    for (group, pods) in cache.groups().concerned_with(labels) {
        let selecting = (group.preferences.iter())
            .filter(|(_, term)| cache.selects(term, &group.namespace, namespace, labels));
        weighted.extend(selecting.map(|(weight, term)| (*weight, &term.topology_key, pods)));
    }
    if weighted.is_empty() {
        return Scores::new();
    }

    let mut topologies = BTreeMap::new();
    for (weight, key, pods) in weighted {
        let empty = || DomainCounts::new(key, [], cache, |_| true);
        topologies.entry(key).or_insert_with(empty).add(pods, weight, |_| true);
    }
    let sums = nodes
        .iter()
        .map(|(_, node)| topologies.values().filter_map(|it| it.near(node)).sum::<i64>());
    let sums: Vec<_> = sums.collect();
    match sums.iter().min().zip(sums.iter().max()) {
        Some((lowest, highest)) if lowest < highest => {
            sums.iter().map(|sum| MAX_SCORE * (sum - lowest) / (highest - lowest)).collect()
        }
        _ => Scores::new(),
    }
}
