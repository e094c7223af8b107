//! ReplicaSets and ReplicationControllers move towards their size, and give up ready pods last.

use rollcall_objects::Kind;

use super::{ClusterState, Object, Rule, Step, Verdict, count};

pub(super) fn active_pods<'a>(
    state: &'a ClusterState,
    set: &'a Object,
) -> impl Iterator<Item = &'a Object> {
    state.of(set, Kind::POD).filter(|pod| pod.is_active())
}

pub(super) fn judge_creation(&Step { after, owner, .. }: &Step<'_>) -> Verdict {
    let (pods, name, wanted) = (count(active_pods(after, owner)), owner.name(), owner.replicas());
    Rule::NoExtraPod.require(pods <= wanted, format_args!("{name} gets {pods} pods of {wanted}"))
}

pub(super) fn judge_deletion(&Step { after, owner, object, now, .. }: &Step<'_>) -> Verdict {
    let (name, wanted) = (owner.name(), owner.replicas());
    let judge = |sort, is_such: &dyn Fn(&Object) -> bool| {
        let kept = count(active_pods(after, owner).filter(|pod| is_such(pod)));
        Rule::Availability.require(
            !is_such(object) || kept >= wanted,
            format_args!("{name} keeps {kept} {sort} pods of {wanted}"),
        )
    };
    judge("active", &|_| true)?;
    judge("ready", &Object::is_ready)?;
    judge("available", &|pod| pod.is_available(owner, now))
}
