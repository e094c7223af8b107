//! Sizes the sets of a paused Deployment that kube-controller-manager runs.
//!
//! Stock gives a lone set `replicas`. It keeps the sum of several at `replicas` plus the surge, and
//! puts any difference on the largest. So pods are only ever moved from one set to another.

use std::collections::BTreeSet;

use rollcall_engine::{Context, Write};
use rollcall_objects::apps::{Deployment, ReplicaSet};

use super::{Rollout, canary, status, writes};
use crate::release::{Limit, hash_of};

/// `goal` has the stable set's hash and the number of new pods. Without one, it only makes the
/// current set, which stock leaves undone while paused.
pub(crate) fn size_while_paused(
    deployment: &Deployment,
    goal: Option<(&str, u32)>,
    context: &Context<'_>,
) -> Vec<Write> {
    // Stock says what is wrong with an invalid one.
    let Ok(rollout) = Rollout::new(deployment, &BTreeSet::new(), context) else {
        return Vec::new();
    };
    match (rollout.sets.current, goal) {
        (None, _) if rollout.collision_pause().is_none() => {
            vec![writes::create_current(&rollout, 0)]
        }
        (Some(_), Some(goal)) if !rollout.recreates() => shift(&rollout, goal).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// Has `kubectl rollout status` fail while the release has failed, and no longer.
pub(crate) fn report_failure(
    deployment: &Deployment,
    limit: Option<&Limit>,
    context: &Context<'_>,
) -> Option<Write> {
    let rollout = Rollout::new(deployment, &BTreeSet::new(), context).ok()?;
    status::while_paused(&rollout, limit.is_some_and(|limit| limit.has_failed))
}

fn shift(rollout: &Rollout<'_>, (stable, new_pods): (&str, u32)) -> Option<Vec<Write>> {
    let Rollout { limits, sets, .. } = rollout;
    let total_of = |sets: usize| if sets > 1 { limits.max_pods() } else { limits.replicas };
    let sum = sets.sum(|set| set.spec.replicas);
    if sum != total_of(sets.active().count()) || sets.has_stale_counts() {
        return None;
    }
    // The stable set takes whatever stock keeps beyond the new pods, until it is alone.
    let goals = canary::goals(rollout, stable, new_pods, limits.max_pods());
    let &(to, goal) = goals.iter().find(|(set, goal)| set.spec.replicas < *goal)?;
    if to.spec.replicas == 0 && sum < limits.max_pods() {
        // Beside a lone set, the surge is free.
        return Some(vec![writes::resize(rollout, to, goal.min(limits.max_surge))]);
    }
    let large = goals.iter().filter(|(set, goal)| set.spec.replicas > *goal);
    let donors = large.map(|(set, goal)| {
        (*set, *goal, canary::least_size(set, &mut canary::spare(rollout)).max(*goal))
    });
    let donors = donors.filter(|(set, _, least)| *least < set.spec.replicas);
    let (from, _, least) = donors.min_by_key(|(_, goal, _)| *goal)?;
    let moved = (from.spec.replicas - least).min(goal - to.spec.replicas);
    let rest = sets.active().filter(|set| !is(set, from) && !is(set, to));
    let rest = rest.map(|set| set.spec.replicas).max().unwrap_or(0);
    let (large, small) = (from.spec.replicas, to.spec.replicas);
    let lower = |pods| writes::resize(rollout, from, large - pods);
    let raise = |pods| writes::resize(rollout, to, small + pods);
    // Stock makes the other half of a move on the largest set, and among equals adds to the newer.
    // A second write of ours would race with it.
    let is_lowered_by = |pods: u32| {
        small > rest
            && (small > large - pods
                || small == large - pods && to.meta.created > from.meta.created)
    };
    let most_raised = large.saturating_sub(small + 1).min(moved);
    let has_one_more = canary::least_size(from, &mut canary::spare(rollout)) + moved < large;
    Some(if is_lowered_by(moved) {
        vec![lower(moved)]
    } else if most_raised > 0 && large > rest {
        vec![raise(most_raised)]
    } else if has_one_more && is_lowered_by(moved + 1) && hash_of(to) == stable {
        vec![lower(moved + 1)]
    } else {
        vec![raise(moved), lower(moved)]
    })
}

fn is(set: &ReplicaSet, other: &ReplicaSet) -> bool {
    set.meta.uid == other.meta.uid
}
