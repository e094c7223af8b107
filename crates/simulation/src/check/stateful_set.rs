//! A StatefulSet's pods come in order and with their claims, and go in the opposite order.

use std::ops::Range;

use rollcall_objects::Kind;

use super::{Rule, Step, Verdict};

/// Whether each of these ordinals has an available pod.
fn are_available(step: &Step<'_>, mut ordinals: Range<i64>) -> bool {
    let pods = || step.before.of(step.owner, Kind::POD);
    ordinals.all(|ordinal| {
        pods().any(|it| it.ordinal() == ordinal && it.is_available(step.owner, step.now))
    })
}

pub(super) fn judge_creation(step: &Step<'_>) -> Verdict {
    let (set, name, ordinal) = (step.owner, step.object.name(), step.object.ordinal());
    Rule::NoExtraPod.require(ordinal < set.replicas(), format_args!("{name} is not wanted"))?;
    let claim = step.before.named(Kind::PERSISTENT_VOLUME_CLAIM, &format!("data-{name}"));
    Rule::Storage
        .require(claim.is_some_and(|it| !it.is_deleting()), format_args!("{name} has no claim"))?;
    Rule::Order.require(
        set.spec.mode == "Parallel" || are_available(step, 0..ordinal),
        format_args!("{name} comes out of turn"),
    )
}

pub(super) fn judge_deletion(step: &Step<'_>) -> Verdict {
    let (set, pod, ordinal) = (step.owner, step.object, step.object.ordinal());
    let (is_ordered, strategy) = (set.spec.mode != "Parallel", &set.spec.strategy);
    let is_in_turn = if ordinal >= set.replicas() {
        let is_last = step.before.of(set, Kind::POD).all(|it| it.ordinal() <= ordinal);
        !is_ordered || is_last && are_available(step, 0..set.replicas())
    } else {
        pod.is_finished()
            || pod.image() != set.image()
                && strategy.r#type == "RollingUpdate"
                && ordinal >= strategy.rolling_update.partition
                && are_available(step, if is_ordered { 0 } else { ordinal + 1 }..set.replicas())
    };
    Rule::Order.require(is_in_turn, format_args!("{} goes out of turn", pod.name()))
}
