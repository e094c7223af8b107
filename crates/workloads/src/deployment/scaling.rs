//! Spreads a change of `replicas` over the sets, without moving the rollout on.

use std::cmp::Reverse;

use rollcall_objects::apps::ReplicaSet;

use super::annotations::{DESIRED_REPLICAS, MAX_REPLICAS};
use super::availability::resize_unless_misled;
use super::replica_sets::{age_rank, available, ready};
use super::{Rollout, Step, annotations, recreate, writes};
use crate::Waiting;

type Sizes<'a> = Vec<(&'a ReplicaSet, u32)>;

/// Whether an active set was sized for another number of replicas.
pub(super) fn is_pending(rollout: &Rollout<'_>) -> bool {
    rollout.sets.active().any(|set| is_sized_for_now(rollout, set) == Some(false))
}

/// The next step of the scaling, if one is left.
pub(super) fn step(rollout: &Rollout<'_>) -> Option<Step> {
    let (sets, replicas) = (&rollout.sets, rollout.limits.replicas);
    let active: Vec<_> = sets.active().collect();
    if active.len() <= 1 {
        let set = active.first().copied().or(sets.current).or(sets.old.last().copied())?;
        if rollout.recreates()
            && set.spec.replicas < replicas
            && recreate::others_have_pods(rollout, Some(set))
        {
            return Some(Step::Wait(Waiting::OldPodsEnding));
        }
        // Even at the right size it must be marked, or the scaling would be pending for ever.
        let needs_write = set.spec.replicas != replicas || is_pending(rollout);
        return needs_write.then(|| Step::Write(vec![writes::resize(rollout, set, replicas)]));
    }
    if sets.has_stale_counts() {
        return Some(Step::Wait(Waiting::ReplicaSetStatus));
    }
    if sets.current.is_some_and(|set| is_sufficient(rollout, set)) {
        let old = sets.old.iter().filter(|set| set.spec.replicas > 0);
        return Some(resize_unless_misled(
            rollout,
            &old.map(|set| (*set, 0)).collect::<Sizes<'_>>(),
        ));
    }
    if rollout.recreates() {
        return None;
    }

    let mut sizes = proportional_sizes(rollout, active);
    protect(&mut sizes, ready, rollout.limits.min_available());
    protect(&mut sizes, available, rollout.limits.min_available());
    // One write at a time, so that an interruption changes nothing; shrinking first, for the surge.
    let due = sizes.into_iter().filter(|(set, size)| is_due(rollout, set, *size));
    // The rollout would take back at once what the current set gained beyond `replicas`. It goes
    // last, so that what it forgoes is not handed to the others.
    let overshoots = |set: &ReplicaSet, size: u32| {
        let is_current = sets.current.is_some_and(|it| it.meta.uid == set.meta.uid);
        is_current && size > replicas.max(set.spec.replicas) && !rollout.deployment.spec.paused
    };
    let (set, size) =
        due.min_by_key(|(set, size)| (*size >= set.spec.replicas, overshoots(set, *size)))?;
    let size = if overshoots(set, size) { replicas } else { size };
    Some(resize_unless_misled(rollout, &[(set, size)]))
}

/// Whether a set has yet to get this size, or the mark of the budget that it is for.
pub(super) fn is_due(rollout: &Rollout<'_>, set: &ReplicaSet, size: u32) -> bool {
    let marks = annotations::sized_for(rollout.limits);
    size != set.spec.replicas
        || marks.iter().any(|(name, mark)| set.annotations.get(name) != Some(mark))
}

fn is_sized_for_now(rollout: &Rollout<'_>, set: &ReplicaSet) -> Option<bool> {
    let desired: u32 = annotations::number(&set.annotations, DESIRED_REPLICAS)?;
    Some(desired == rollout.limits.replicas)
}

/// Whether a set alone gives all that the Deployment asks for.
pub(super) fn is_sufficient(rollout: &Rollout<'_>, set: &ReplicaSet) -> bool {
    let replicas = rollout.limits.replicas;
    is_sized_for_now(rollout, set) == Some(true)
        && set.spec.replicas == replicas
        && available(set) == replicas
}

/// Gives each set the share of the new total that it had of the total it was sized for.
///
/// Sets of 8 and 5, sized for 13, become 8 × 33/13 ≈ 20 and 5 × 33/13 ≈ 13. What rounding leaves
/// over goes to the largest. A set that an interrupted scaling has already sized is left alone.
pub(super) fn proportional_sizes<'a>(
    rollout: &Rollout<'_>,
    active: Vec<&'a ReplicaSet>,
) -> Sizes<'a> {
    let total = if rollout.limits.replicas == 0 { 0 } else { rollout.limits.max_pods() };
    let mut left =
        i64::from(total) - active.iter().map(|set| i64::from(set.spec.replicas)).sum::<i64>();
    let grows = left > 0;

    let is_pending = is_pending(rollout);
    let is_done = |set: &&ReplicaSet| is_pending && is_sized_for_now(rollout, set) == Some(true);
    let (done, mut open): (Vec<_>, Vec<_>) = active.into_iter().partition(is_done);
    // Among sets of one size, growth favours the newer and shrinkage the older.
    open.sort_by_key(|set| age_rank(set));
    if grows {
        open.reverse();
    }
    open.sort_by_key(|set| Reverse(set.spec.replicas));

    let mut sizes = Vec::new();
    for set in open {
        let change = share(rollout, set, total) - i64::from(set.spec.replicas);
        let change = match left {
            0 => 0,
            _ if grows => change.min(left),
            _ => change.max(left),
        };
        left -= change;
        sizes.push((set, i64::from(set.spec.replicas) + change));
    }
    sizes.extend(done.into_iter().map(|set| (set, set.spec.replicas.into())));
    let take_leftover = |(set, size): (&'a ReplicaSet, i64)| {
        let new_size = (size + left).max(0);
        left -= new_size - size;
        (set, u32::try_from(new_size).map_or(total, |size| size.min(total)))
    };
    sizes.into_iter().map(take_leftover).collect()
}

/// A set's share of `total`, to the nearest pod.
fn share(rollout: &Rollout<'_>, set: &ReplicaSet, total: u32) -> i64 {
    let sized_for = annotations::number::<u32>(&set.annotations, MAX_REPLICAS).filter(|it| *it > 0);
    let old_total = i64::from(sized_for.unwrap_or(rollout.deployment.status.replicas));
    let size = i64::from(set.spec.replicas);
    (size * i64::from(total) + old_total / 2).checked_div(old_total).unwrap_or(size)
}

/// Moves cuts from healthy pods to others, until `minimum` healthy ones stay or no more can.
///
/// Scaled from 4 to 3, a rollout stuck at 3 healthy and 2 broken pods would by proportion keep 2
/// and 2, though none may be unavailable. It keeps 3 and 1.
fn protect(sizes: &mut Sizes<'_>, healthy: fn(&ReplicaSet) -> u32, minimum: u32) {
    let sum = |count: &dyn Fn(u32, u32) -> u32| {
        sizes.iter().map(|(set, size)| count(*size, healthy(set))).fold(0, u32::saturating_add)
    };
    let kept = sum(&|size, healthy| size.min(healthy));
    let lost = sum(&|size, healthy| healthy.saturating_sub(size));
    let unhealthy = sum(&|size, healthy| size.saturating_sub(healthy));
    let moved = minimum.saturating_sub(kept).min(lost).min(unhealthy);
    let (mut to_restore, mut to_cut) = (moved, moved);
    for (set, size) in sizes {
        let restored = healthy(set).saturating_sub(*size).min(to_restore);
        let cut = size.saturating_sub(healthy(set)).min(to_cut);
        (*size, to_restore, to_cut) = (*size + restored - cut, to_restore - restored, to_cut - cut);
    }
}
