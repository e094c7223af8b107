//! Sizes the sets for a step: so many pods are new, the rest are stable, and no other set has any.

use rollcall_objects::apps::ReplicaSet;

use super::availability::resize_unless_misled;
use super::replica_sets::{available, ready};
use super::{Rollout, Step, recreate, rolling, scaling, writes};
use crate::Waiting;
use crate::limits::RollingLimits;
use crate::release::{Allowance, hash_of, is_on_trial};
use crate::revisions::revision;

/// None if the strategy may have its way.
pub(super) fn step(rollout: &Rollout<'_>) -> Option<Step> {
    let (sets, is_paused) = (&rollout.sets, rollout.deployment.spec.paused);
    match (&rollout.allowance, sets.current) {
        // Scaling as usual would give more pods to a release that was overtaken or has failed.
        (Allowance::Any | Allowance::Finishing(_), _) if !has_set_on_trial(rollout) => None,
        (Allowance::Any | Allowance::Finishing(_), _) if !is_paused => {
            (!rollout.recreates()).then(|| rolling::step(rollout))
        }
        (Allowance::Any | Allowance::Finishing(_), _) => Some(scale_the_rest(rollout)),
        (_, None) if is_paused => has_set_on_trial(rollout).then(|| scale_the_rest(rollout)),
        (_, None) => Some(Step::Write(vec![writes::create_current(rollout, 0)])),
        (Allowance::Undecided, _) => Some(Step::Wait(Waiting::Held)),
        (Allowance::Only(limit), Some(current)) => {
            let replicas = rollout.limits.replicas;
            let most = if is_paused { current.spec.replicas } else { replicas };
            let new_pods = limit.new_pods(replicas).min(most);
            Some(approach(rollout, &goals(rollout, &limit.stable, new_pods, replicas)))
        }
    }
}

fn has_set_on_trial(rollout: &Rollout<'_>) -> bool {
    rollout
        .sets
        .old
        .iter()
        .any(|set| set.spec.replicas > 0 && is_on_trial(&set.meta, revision(set)))
}

/// While paused, the largest set that is not on trial takes all of a change of size.
fn scale_the_rest(rollout: &Rollout<'_>) -> Step {
    let Rollout { sets, limits, .. } = rollout;
    let trusted = sets.active().filter(|set| !is_on_trial(&set.meta, revision(set)));
    let resized = trusted.max_by_key(|set| set.spec.replicas).and_then(|set| {
        let others = sets.active().filter(|other| other.meta.uid != set.meta.uid);
        let others = others.map(available).fold(0, u32::saturating_add);
        let room =
            limits.max_pods().saturating_sub(sets.sum(|set| set.spec.replicas) - set.spec.replicas);
        let size = limits.replicas.saturating_sub(others).min(room.max(set.spec.replicas));
        scaling::is_due(rollout, set, set.spec.replicas).then_some((set, size))
    });
    resized.map_or(Step::Wait(Waiting::Paused), |resized| resize_unless_misled(rollout, &[resized]))
}

/// Each set with the size that it should have, the current one first.
pub(super) fn goals<'a>(
    rollout: &Rollout<'a>,
    stable: &str,
    new_pods: u32,
    total: u32,
) -> Vec<(&'a ReplicaSet, u32)> {
    let old = rollout
        .sets
        .old
        .iter()
        .map(|set| (*set, if hash_of(set) == stable { total - new_pods } else { 0 }));
    rollout.sets.current.map(|set| (set, new_pods)).into_iter().chain(old).collect()
}

fn approach(rollout: &Rollout<'_>, goals: &[(&ReplicaSet, u32)]) -> Step {
    let Rollout { limits, sets, .. } = rollout;
    let room = limits.max_pods().saturating_sub(sets.sum(|set| set.spec.replicas));
    let short = goals.iter().find(|(set, goal)| set.spec.replicas < *goal);
    let mut large: Vec<_> = goals.iter().filter(|(set, goal)| set.spec.replicas > *goal).collect();
    if rollout.recreates() && !large.is_empty() {
        return Step::Write(
            large.iter().map(|(set, goal)| writes::resize(rollout, set, *goal)).collect(),
        );
    }
    if let Some((set, goal)) = short.filter(|_| room > 0) {
        if rollout.recreates() && recreate::others_have_pods(rollout, Some(set)) {
            return Step::Wait(Waiting::OldPodsEnding);
        }
        let size = set.spec.replicas.saturating_add(room).min(*goal);
        return Step::Write(vec![writes::resize(rollout, set, size)]);
    }
    if large.is_empty() {
        let unmarked = sets.active().find(|set| scaling::is_due(rollout, set, set.spec.replicas));
        let mark = |set| Step::Write(vec![writes::resize(rollout, set, set.spec.replicas)]);
        let waiting = if rollout.deployment.spec.paused { Waiting::Paused } else { Waiting::Held };
        return unmarked.map_or(Step::Wait(waiting), mark);
    }
    if sets.has_stale_counts() {
        return Step::Wait(Waiting::ReplicaSetStatus);
    }
    // What must go altogether goes before the stable set gives way.
    large.sort_by_key(|(_, goal)| *goal);
    let mut spare = spare(rollout);
    let sizes = large.into_iter().filter_map(|(set, goal)| {
        let size = least_size(set, &mut spare).max(*goal);
        (size < set.spec.replicas).then_some((*set, size))
    });
    match sizes.collect::<Vec<_>>() {
        none if none.is_empty() => {
            let RollingLimits { max_surge, max_unavailable, .. } = *limits;
            Step::Wait(Waiting::RollingLimitsReached { max_surge, max_unavailable })
        }
        sizes => resize_unless_misled(rollout, &sizes),
    }
}

/// How many available pods may go.
pub(super) fn spare(rollout: &Rollout<'_>) -> u32 {
    rollout.sets.sum(available).saturating_sub(rollout.limits.min_available())
}

/// A set gives up the pods that are not ready, and then as many as are spare.
pub(super) fn least_size(set: &ReplicaSet, spare: &mut u32) -> u32 {
    let taken = ready(set).min(*spare);
    *spare -= taken;
    ready(set) - taken
}
