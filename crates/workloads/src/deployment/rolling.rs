//! RollingUpdate: grow the current set within the surge, shrink the old ones within availability.

use rollcall_objects::apps::ReplicaSet;

use super::availability::resize_unless_misled;
use super::replica_sets::{ReplicaSets, available, ready};
use super::{Rollout, Step, writes};
use crate::Waiting;
use crate::limits::RollingLimits;

pub(super) fn step(rollout: &Rollout<'_>) -> Step {
    let Rollout { limits, sets, .. } = rollout;
    let size = current_size(*limits, sets);
    let Some(current) = sets.current else {
        return Step::Write(vec![writes::create_current(rollout, size)]);
    };
    if size != current.spec.replicas {
        return Step::Write(vec![writes::resize(rollout, current, size)]);
    }
    if sets.old.iter().all(|set| set.spec.replicas == 0) {
        return Step::Rest;
    }
    if sets.has_stale_counts() {
        return Step::Wait(Waiting::ReplicaSetStatus);
    }
    let mut shrunk = old_sizes(*limits, sets, current);
    shrunk.retain(|(set, size)| *size < set.spec.replicas);
    if shrunk.is_empty() {
        let RollingLimits { max_surge, max_unavailable, .. } = *limits;
        return Step::Wait(Waiting::RollingLimitsReached { max_surge, max_unavailable });
    }
    resize_unless_misled(rollout, &shrunk)
}

/// The size that the current set may have without breaking the surge limit.
///
/// With 10 replicas and a surge of 3, sets of 8 and 2 leave room for 3 more, so it may have 5.
pub(super) fn current_size(limits: RollingLimits, sets: &ReplicaSets<'_>) -> u32 {
    let room = limits.max_pods().saturating_sub(sets.sum(|set| set.spec.replicas));
    let size = sets.current.map_or(0, |set| set.spec.replicas);
    size.saturating_add(room).min(limits.replicas)
}

/// The sizes that the old sets may shrink to, oldest set first within each kind of pod.
///
/// With 10 replicas and 2 unavailable, 8 pods must stay that are, or may become, available. So of
/// 8 old pods beside 5 new ones that are not available, none goes, whatever its health.
fn old_sizes<'a>(
    limits: RollingLimits,
    sets: &ReplicaSets<'a>,
    current: &ReplicaSet,
) -> Vec<(&'a ReplicaSet, u32)> {
    let mut sizes: Vec<_> = sets.old.iter().map(|set| (*set, set.spec.replicas)).collect();
    let beyond_minimum = |count: u32| count.saturating_sub(limits.min_available());
    let unproven = current.spec.replicas - available(current);
    let mut spare = beyond_minimum(sets.sum(|set| set.spec.replicas).saturating_sub(unproven));
    let mut cut = |most: u32, floor: fn(&ReplicaSet) -> u32| {
        let mut left = most.min(spare);
        for (set, size) in &mut sizes {
            let taken = size.saturating_sub(floor(set)).min(left);
            (*size, left, spare) = (*size - taken, left - taken, spare - taken);
        }
    };

    // Pods that are not ready serve nobody, and a set gives those up first.
    cut(u32::MAX, ready);
    // Pods that are ready but not yet available do serve. They go before the available ones, but
    // only from a set with no available pod, which might otherwise give up one of those instead.
    let serving = beyond_minimum(sets.sum(ready));
    let proven = beyond_minimum(sets.sum(available));
    cut(serving.saturating_sub(proven), |set| if available(set) == 0 { 0 } else { u32::MAX });
    cut(proven, |_| 0);
    sizes
}
