//! A StatefulSet's pods come in order and with their claims, and go in the opposite order.

use std::ops::Range;

use rollcall_objects::Kind;

use super::object::amount;
use super::release::Release;
use super::{ClusterState, Object, Rule, Step, Verdict, count};

pub(super) fn members<'a>(
    state: &'a ClusterState,
    set: &'a Object,
) -> impl Iterator<Item = &'a Object> {
    state.of(set, Kind::POD).filter(|pod| set.names(pod))
}

/// How many of these ordinals have no available pod.
fn unavailable(step: &Step<'_>, ordinals: Range<i64>) -> i64 {
    let is_available = |ordinal: &i64| {
        members(step.before, step.owner)
            .any(|pod| pod.ordinal() == *ordinal && pod.is_available(step.owner, step.now))
    };
    count(ordinals.filter(|ordinal| !is_available(ordinal)))
}

pub(super) fn judge_creation(step: &Step<'_>) -> Verdict {
    let (set, name, ordinal) = (step.owner, step.object.name(), step.object.ordinal());
    Rule::NoExtraPod.require(ordinal < set.replicas(), format_args!("{name} is not wanted"))?;
    let claim = step.before.claim_of(step.object);
    Rule::Storage
        .require(claim.is_some_and(|it| !it.is_deleting()), format_args!("{name} has no claim"))?;
    Rule::Order.require(
        set.spec.mode == "Parallel" || unavailable(step, 0..ordinal) == 0,
        format_args!("{name} comes out of turn"),
    )
}

pub(super) fn judge_deletion(step: &Step<'_>) -> Verdict {
    let (set, pod, name, ordinal) =
        (step.owner, step.object, step.object.name(), step.object.ordinal());
    let mut higher = members(step.before, set).filter(|other| other.ordinal() > ordinal);
    if ordinal >= set.replicas() {
        let is_in_turn = higher.next().is_none() && unavailable(step, 0..set.replicas()) == 0;
        return Rule::Order.require(
            is_in_turn || set.spec.mode == "Parallel",
            format_args!("{name} goes out of turn"),
        );
    }
    Rule::Storage.require(
        !step.before.claim_of(pod).is_some_and(|claim| claim.is_owned_by(pod)),
        format_args!("{name} is wanted, and takes its claim with it"),
    )?;
    if pod.is_finished() {
        return Ok(());
    }
    let is_recorded =
        step.before.of(set, Kind::CONTROLLER_REVISION).any(|it| it.revision() == pod.revision());
    let limits = &set.spec.strategy.rolling_update;
    let release = Release::of(step.before, set);
    let most_new = release.record().and_then(|record| record.most(set.replicas()));
    let is_surplus = most_new.is_some_and(|most| count(release.pods_of(set)) > most);
    Rule::Restart.require(
        (pod.image() != set.image() || !is_recorded || is_surplus)
            && set.spec.strategy.r#type == "RollingUpdate"
            && ordinal >= limits.partition,
        format_args!("{name} is replaced, though no update is due for it"),
    )?;
    // A pod that serves nobody costs nothing to replace.
    if !pod.is_ready() {
        return Ok(());
    }
    let is_waiting = |other: &Object| {
        // At a step, pods of the stable revision stay, and in an abort the new ones are to go.
        let is_due = match most_new.zip(release.stable()) {
            Some((0, stable)) => other.image() != stable.image(),
            Some((_, stable)) => ![set.image(), stable.image()].contains(&other.image()),
            None => other.image() != set.image(),
        };
        other.ordinal() < set.replicas() && other.is_active() && is_due
    };
    let down = unavailable(step, 0..set.replicas()) + 1;
    let most = amount(&limits.max_unavailable, set.replicas(), true).max(1);
    Rule::Availability
        .require(down <= most, format_args!("{} has {down} pods down, over {most}", set.name()))?;
    // A higher one whose deletion is refused keeps its place in the budget.
    let waiting = count(higher.filter(|other| is_waiting(other) && other.is_ready()));
    Rule::Order.require(down + waiting <= most, format_args!("{name} is updated out of turn"))
}
