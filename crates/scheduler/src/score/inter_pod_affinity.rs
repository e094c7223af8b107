//! Scores by the pods that a pod would rather be near or away from, and by what they want of it.

use std::collections::{BTreeMap, HashMap};

use rollcall_objects::Text;

use super::{Feasible, MAX_SCORE, Scores};
use crate::PendingPod;
use crate::cache::{Cache, PodsByNode, preferences};
use crate::topology::DomainCounts;

pub(super) fn score(pod: &PendingPod<'_>, nodes: &[Feasible<'_>], cache: &Cache) -> Scores {
    let (namespace, labels) = (&pod.meta.key.namespace, &pod.meta.labels);
    let mut weighted: Vec<(i32, &Text, &PodsByNode)> = Vec::new();
    for (weight, term) in preferences(&pod.spec.constraints.affinity) {
        let selected = (cache.groups())
            .filter(|(group, _)| cache.selects(term, namespace, &group.namespace, &group.labels));
        weighted.extend(selected.map(|(_, pods)| (weight, &term.topology_key, pods)));
    }
    for (group, pods) in cache.groups_with_terms() {
        let selecting = (group.preferences.iter())
            .filter(|(_, term)| cache.selects(term, &group.namespace, namespace, labels));
        weighted.extend(selecting.map(|(weight, term)| (*weight, &term.topology_key, pods)));
    }
    if weighted.is_empty() {
        return Scores::new();
    }

    let mut topologies = BTreeMap::<_, HashMap<_, i64>>::new();
    for (weight, key, pods) in weighted {
        let domains = topologies.entry(key).or_default();
        for (domain, count) in DomainCounts::new(key, [pods], cache, |_| true).counts {
            *domains.entry(domain).or_default() += i64::from(weight) * i64::from(count);
        }
    }
    let sums = nodes.iter().map(|(info, _)| {
        let labels = &info.node.meta.labels;
        topologies.iter().filter_map(|(key, domains)| domains.get(labels.get(key)?)).sum::<i64>()
    });
    let sums: Vec<_> = sums.collect();
    match sums.iter().min().zip(sums.iter().max()) {
        Some((lowest, highest)) if lowest < highest => {
            sums.iter().map(|sum| MAX_SCORE * (sum - lowest) / (highest - lowest)).collect()
        }
        _ => Scores::new(),
    }
}
