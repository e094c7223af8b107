//! A Deployment's budgets, counted in pods and never taken from a status.

use rollcall_objects::{Kind, Time};

use super::object::amount;
use super::replica_set::active_pods;
use super::{ClusterState, Object, Rule, Step, Verdict, count};

pub(super) fn recreates(deployment: &Object) -> bool {
    deployment.spec.strategy.r#type == "Recreate"
}

/// The most pods that its sets may ask for, and the fewest that must stay available.
fn bounds(deployment: &Object) -> (i64, i64) {
    let (replicas, limits) = (deployment.replicas(), &deployment.spec.strategy.rolling_update);
    if recreates(deployment) {
        return (replicas, 0);
    }
    let surge = amount(&limits.max_surge, replicas, true);
    let unavailable = amount(&limits.max_unavailable, replicas, false);
    (replicas + surge, replicas - if surge == 0 { unavailable.max(1) } else { unavailable })
}

pub(super) fn judge_growth(&Step { before, after, owner, object, .. }: &Step<'_>) -> Verdict {
    let asked =
        |it: &ClusterState| it.of(owner, Kind::REPLICA_SET).map(Object::replicas).sum::<i64>();
    let (name, total, (most, _)) = (owner.name(), asked(after), bounds(owner));
    if total == asked(before) {
        return Ok(());
    }
    Rule::Surge
        .require(total <= most, format_args!("{name} asks for {total} pods, over {most}"))?;
    let runs =
        |set: &Object| after.all(Kind::POD).any(|pod| set.controls(pod) && !pod.is_finished());
    let mut others = after.of(owner, Kind::REPLICA_SET).filter(|set| set.name() != object.name());
    Rule::Exclusion.require(
        !recreates(owner) || !others.any(|set| set.replicas() > 0 || runs(set)),
        format_args!("{} grows beside the pods of another set", object.name()),
    )
}

pub(super) fn judge_shrinking(&Step { before, after, owner, now, .. }: &Step<'_>) -> Verdict {
    let ([had, has], (_, fewest)) =
        ([before, after].map(|it| survivors(it, owner, now)), bounds(owner));
    (0..2).try_for_each(|index| {
        let (name, sort, has) = (owner.name(), ["ready", "available"][index], has[index]);
        Rule::Availability.require(
            has >= had[index].min(fewest),
            format_args!("{name} keeps {has} {sort} pods of {}, under {fewest}", had[index]),
        )
    })
}

pub(super) fn judge_pruning(&Step { object, .. }: &Step<'_>) -> Verdict {
    let name = object.name();
    Rule::Availability
        .require(object.replicas() == 0, format_args!("{name} is deleted while in use"))
}

/// The ready and the available pods that are left once each set has its size.
fn survivors(state: &ClusterState, deployment: &Object, now: Time) -> [i64; 2] {
    state.of(deployment, Kind::REPLICA_SET).fold([0, 0], |[ready, available], set| {
        let kept = |test: &dyn Fn(&&Object) -> bool| {
            count(active_pods(state, set).filter(test)).min(set.replicas())
        };
        [ready + kept(&|pod| pod.is_ready()), available + kept(&|pod| pod.is_available(set, now))]
    })
}
