//! Recreate: every old pod ends before a new one starts.

use rollcall_objects::apps::ReplicaSet;
use rollcall_objects::pod::PODS;

use super::replica_sets::is_empty;
use super::{Rollout, Step, writes};
use crate::Waiting;

pub(super) fn step(rollout: &Rollout<'_>) -> Step {
    let active = rollout.sets.old.iter().filter(|set| set.spec.replicas > 0);
    let emptying: Vec<_> = active.map(|set| writes::resize(rollout, set, 0)).collect();
    if !emptying.is_empty() {
        return Step::Write(emptying);
    }
    let replicas = rollout.limits.replicas;
    match rollout.sets.current {
        Some(set) if set.spec.replicas > replicas => {
            Step::Write(vec![writes::resize(rollout, set, replicas)])
        }
        current if others_have_pods(rollout, current) => Step::Wait(Waiting::OldPodsEnding),
        Some(set) if set.spec.replicas == replicas => Step::Rest,
        Some(set) => Step::Write(vec![writes::resize(rollout, set, replicas)]),
        None => Step::Write(vec![writes::create_current(rollout, replicas)]),
    }
}

/// Whether any set but `chosen` may have a running pod, be it one that is being deleted.
pub(super) fn others_have_pods(rollout: &Rollout<'_>, chosen: Option<&ReplicaSet>) -> bool {
    let pods = rollout.context.cluster.objects(PODS);
    let mut others =
        rollout.sets.all().filter(|set| chosen.is_none_or(|it| it.meta.uid != set.meta.uid));
    others.any(|set| !is_empty(set) || pods.controlled_by(&set.meta).any(|pod| !pod.is_finished()))
}
