//! RollingUpdate: grow the current set within the surge, shrink the old ones within availability.

use rollcall_objects::apps::ReplicaSet;

use super::availability::resize_unless_misled;
use super::replica_sets::{ReplicaSets, available, ready};
use super::{Rollout, Step, writes};
use crate::Waiting;
use crate::limits::RollingLimits;

pub(super) fn step(rollout: &Rollout<'_>) -> Step {
    step_with(rollout, shrink)
}

/// `shrink` picks the old pods that go.
pub(super) fn step_with(rollout: &Rollout<'_>, shrink: fn(&mut Shrinkage<'_, '_>)) -> Step {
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
    let mut shrinkage = Shrinkage::new(rollout, current);
    shrink(&mut shrinkage);
    let mut shrunk = shrinkage.sizes;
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

/// The sizes that the old sets shrink to, oldest set first within each cut.
pub(super) struct Shrinkage<'a, 'b> {
    rollout: &'b Rollout<'a>,
    sizes: Vec<(&'a ReplicaSet, u32)>,
    /// How many more pods may go.
    spare: u32,
}

impl<'a, 'b> Shrinkage<'a, 'b> {
    /// With 10 replicas and 2 unavailable, 8 pods must stay that are, or may become, available. So
    /// of 8 old pods beside 5 new ones that are not available, none goes, whatever its health.
    fn new(rollout: &'b Rollout<'a>, current: &ReplicaSet) -> Self {
        let Rollout { limits, sets, .. } = rollout;
        let unproven = current.spec.replicas - available(current);
        let hopeful = sets.sum(|set| set.spec.replicas).saturating_sub(unproven);
        let sizes = sets.old.iter().map(|set| (*set, set.spec.replicas)).collect();
        Self { rollout, sizes, spare: hopeful.saturating_sub(limits.min_available()) }
    }

    /// By how many the pods of some health outnumber those that must be available.
    pub(super) fn beyond_minimum(&self, count: fn(&ReplicaSet) -> u32) -> u32 {
        self.rollout.sets.sum(count).saturating_sub(self.rollout.limits.min_available())
    }

    /// Takes up to `most` pods, and leaves each set its `floor`.
    pub(super) fn cut(&mut self, most: u32, floor: fn(&ReplicaSet) -> u32) {
        let mut left = most.min(self.spare);
        for (set, size) in &mut self.sizes {
            let taken = size.saturating_sub(floor(set)).min(left);
            (*size, left, self.spare) = (*size - taken, left - taken, self.spare - taken);
        }
    }
}

fn shrink(shrinkage: &mut Shrinkage<'_, '_>) {
    // Pods that are not ready serve nobody, and a set gives those up first.
    shrinkage.cut(u32::MAX, ready);
    // Pods that are ready but not yet available do serve. They go before the available ones, but
    // only from a set with no available pod, which might otherwise give up one of those instead.
    let serving = shrinkage.beyond_minimum(ready);
    let proven = shrinkage.beyond_minimum(available);
    shrinkage
        .cut(serving.saturating_sub(proven), |set| if available(set) == 0 { 0 } else { u32::MAX });
    shrinkage.cut(proven, |_| 0);
}
