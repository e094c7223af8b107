//! Which pods go when a set shrinks: the victims are those whose loss matters least.

use std::cmp::Reverse;
use std::collections::HashMap;

use rollcall_engine::Context;
use rollcall_objects::apps::ReplicaSet;
use rollcall_objects::pod::{PODS, Pod, PodPhase};
use rollcall_objects::{Source, Text, Time};

use crate::common::Owner;

/// The `count` active pods of a set to delete first.
pub(super) fn get_pods_to_delete<'a>(
    owner: Owner<'a>,
    sets: Source<ReplicaSet>,
    min_ready_seconds: u32,
    count: usize,
    context: &Context<'a>,
) -> Vec<&'a Pod> {
    let related_pods_per_node = related_pods_per_node(owner, sets, context);
    let pods = context.cluster.objects(PODS).controlled_by(owner.meta).map(|pod| &**pod);
    let rank = |pod: &'a Pod| {
        let related_pods_on_node =
            pod.node.as_ref().and_then(|node| related_pods_per_node.get(node));
        (
            DeletionRank::of(
                pod,
                related_pods_on_node.copied().unwrap_or(0),
                min_ready_seconds,
                context.now,
            ),
            pod,
        )
    };
    let mut ranked: Vec<_> =
        pods.filter(|pod| pod.is_active() && owner.keeps(&pod.meta)).map(rank).collect();
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, |one, other| one.0.cmp(&other.0));
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    ranked.into_iter().map(|(_, pod)| pod).collect()
}

/// How many pods of the set's Deployment, in all its sets, each node has.
fn related_pods_per_node<'a>(
    owner: Owner<'a>,
    sets: Source<ReplicaSet>,
    context: &Context<'a>,
) -> HashMap<&'a Text, u32> {
    let parent = owner.meta.controller().into_iter();
    let siblings = parent.flat_map(|parent| context.cluster.objects(sets).owned_by(&parent.uid));
    let pods = siblings.flat_map(|set| context.cluster.objects(PODS).controlled_by(&set.meta));
    let mut related_pods_per_node = HashMap::new();
    for node in
        pods.filter(|pod| pod.is_active() && pod.is_bound).filter_map(|pod| pod.node.as_ref())
    {
        *related_pods_per_node.entry(node).or_default() += 1;
    }
    related_pods_per_node
}

/// Upstream's `ActivePodsWithRanks`. The least goes first, and each field only breaks the ties of
/// those above it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DeletionRank<'a> {
    is_bound: bool,
    has_started: bool,
    is_running: bool,
    is_ready: bool,
    deletion_cost: i32,
    is_available: bool,
    related_pods_on_node: Reverse<u32>,
    ready_for: Option<u32>,
    restarts: Reverse<(u32, u32)>,
    age: Option<u32>,
    uid: &'a Text,
}

impl<'a> DeletionRank<'a> {
    fn of(pod: &'a Pod, related_pods_on_node: u32, min_ready_seconds: u32, now: Time) -> Self {
        // Ages within a factor of two count as equal. Otherwise the youngest would always go, and
        // with them whatever spread a zone's recovery had just restored.
        let magnitude = |since| now.since(since).as_nanos().checked_ilog2();
        Self {
            is_bound: pod.is_bound,
            has_started: pod.phase != PodPhase::Pending,
            is_running: pod.phase == PodPhase::Running,
            is_ready: pod.is_ready,
            deletion_cost: pod.deletion_cost,
            is_available: pod.is_available(min_ready_seconds, now),
            related_pods_on_node: Reverse(related_pods_on_node),
            ready_for: pod.ready_since.and_then(magnitude),
            restarts: Reverse((pod.restarts, pod.sidecar_restarts)),
            age: magnitude(pod.meta.created),
            uid: &pod.meta.uid,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_outranks_all_those_after_it() {
        let now = Time::default().plus_seconds(1000);
        // Each step takes one thing from a pod, from the least important on.
        let steps: [fn(&mut Pod, &mut u32); 11] = [
            |pod, _| pod.meta.created = Time::default().plus_seconds(900),
            |pod, _| pod.sidecar_restarts = 9,
            |pod, _| pod.restarts = 1,
            |pod, _| pod.ready_since = Some(Time::default().plus_seconds(990)),
            |_, related_pods_on_node| *related_pods_on_node = 2,
            |pod, _| pod.ready_since = Some(Time::default().plus_seconds(999)),
            |pod, _| pod.deletion_cost = -1,
            |pod, _| pod.is_ready = false,
            |pod, _| pod.phase = PodPhase::Unknown,
            |pod, _| pod.phase = PodPhase::Pending,
            |pod, _| pod.is_bound = false,
        ];
        let ready_since = Some(Time::default());
        let best = Pod {
            is_bound: true,
            phase: PodPhase::Running,
            is_ready: true,
            ready_since,
            ..Pod::default()
        };
        let (mut lacks_the_lesser, mut lesser_crowd) = (best.clone(), 1);
        for (index, step) in steps.into_iter().enumerate() {
            let (mut lacks_this, mut related_pods_on_node) = (best.clone(), 1);
            step(&mut lacks_this, &mut related_pods_on_node);
            let is_less = DeletionRank::of(&lacks_this, related_pods_on_node, 5, now)
                < DeletionRank::of(&lacks_the_lesser, lesser_crowd, 5, now);
            assert!(is_less, "step {index}");
            step(&mut lacks_the_lesser, &mut lesser_crowd);
        }
    }
}
