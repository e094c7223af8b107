//! The last check before a set shrinks: its status may be older than its pods.

use rollcall_objects::apps::ReplicaSet;

use super::{Rollout, Step, writes};
use crate::Waiting;
use crate::common::tallies::{Group, tallies};

/// Gives the sets these sizes, unless a status is wrong and that would cost pods that must stay.
///
/// With 4 replicas and 1 unavailable, statuses of 3 old and 1 new ready pod let one old pod go. If
/// the new pod has just crashed, the old one stays.
pub(super) fn resize_unless_misled(rollout: &Rollout<'_>, sizes: &[(&ReplicaSet, u32)]) -> Step {
    let (mut is_misled, mut before, mut after) = (false, [0; 2], [0; 2]);
    for set in rollout.sets.active() {
        let counted = ready_and_available(rollout, set);
        is_misled |= counted != [set.status.ready_replicas, set.status.available_replicas];
        let resized = sizes.iter().find(|(it, _)| it.meta.uid == set.meta.uid);
        let size = resized.map_or(set.spec.replicas, |(_, size)| *size);
        for (index, count) in counted.into_iter().enumerate() {
            before[index] += count.min(set.spec.replicas);
            after[index] += count.min(size);
        }
    }
    let minimum = rollout.limits.min_available();
    if is_misled && before.into_iter().zip(after).any(|(had, has)| has < minimum.min(had)) {
        return Step::Wait(Waiting::ReplicaSetStatus);
    }
    Step::Write(sizes.iter().map(|(set, size)| writes::resize(rollout, set, *size)).collect())
}

fn ready_and_available(rollout: &Rollout<'_>, set: &ReplicaSet) -> [u32; 2] {
    let mut counts = [0, 0];
    for (group, tally) in tallies(rollout.context.cluster, &set.meta) {
        if matches!(group, Group::Labelled(labels) if set.spec.selector.matches(labels)) {
            counts[0] += tally.ready;
            counts[1] += tally.available(set.spec.min_ready_seconds, rollout.context.now);
        }
    }
    counts
}
