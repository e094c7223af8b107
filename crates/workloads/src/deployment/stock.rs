//! Where kube-controller-manager sizes a Deployment's sets otherwise than rollcall does.

use rollcall_engine::Change;
use rollcall_objects::apps::ReplicaSet;

use super::availability::resize_unless_misled;
use super::replica_sets::available;
use super::rolling::Shrinkage;
use super::{Rollout, Step, recreate, rollback, rolling, scaling, writes};
use crate::{StockFault, Waiting};

/// What stock knows beyond the state of the cluster.
#[derive(Clone, Copy)]
pub(super) struct Stock {
    /// Whether a set has changed since the last decision, which would have woken it.
    pub(super) has_set_changed: bool,
}

/// Whether stock 1.34 would see this change. Its sets do not count terminating pods.
pub(super) fn is_noticed(change: &Change<ReplicaSet>) -> bool {
    let seen = |ReplicaSet { meta, status, .. }: &ReplicaSet| {
        let counts = [status.replicas, status.ready_replicas, status.available_replicas];
        (meta.generation, status.observed_generation, counts)
    };
    change.old.as_ref().zip(change.new.as_ref()).is_some_and(|(old, new)| seen(old) != seen(new))
}

impl Stock {
    /// While any active set is marked for another `replicas`, stock only scales.
    pub(super) fn step(self, rollout: &Rollout<'_>) -> Step {
        if rollout.deployment.spec.paused {
            return scale(rollout).unwrap_or(Step::Wait(Waiting::Paused));
        }
        if let Some(write) = rollback::step(rollout) {
            return Step::Write(vec![write]);
        }
        if scaling::is_pending(rollout) {
            return scale(rollout).unwrap_or_else(|| after_idle_scaling(rollout));
        }
        if rollout.recreates() {
            self.recreate(rollout)
        } else {
            rolling::step_with(rollout, shrink)
        }
    }

    /// The end of a pod wakes stock only if it was the Deployment's very last.
    fn recreate(self, rollout: &Rollout<'_>) -> Step {
        let (deployment, sets) = (rollout.deployment, &rollout.sets);
        let is_awake = self.has_set_changed
            || deployment.status.observed_generation < deployment.meta.generation;
        let is_short = |set: &ReplicaSet| {
            set.status.replicas > 0 && set.spec.replicas < rollout.limits.replicas
        };
        if !is_awake
            && sets.current.is_some_and(is_short)
            && !recreate::others_have_pods(rollout, sets.current)
        {
            return Step::Wait(Waiting::StockFault(StockFault::RecreateNotResumed));
        }
        recreate::step(rollout)
    }
}

/// A lone set of the right size keeps its old mark. Several are scaled by proportion alone,
/// whatever their health, and under Recreate not at all.
fn scale(rollout: &Rollout<'_>) -> Option<Step> {
    let (sets, replicas) = (&rollout.sets, rollout.limits.replicas);
    let active: Vec<_> = sets.active().collect();
    if active.len() <= 1 {
        let set = active.first().copied().or(sets.current).or(sets.old.last().copied())?;
        let resize = || Step::Write(vec![writes::resize(rollout, set, replicas)]);
        return (set.spec.replicas != replicas).then(resize);
    }
    if rollout.recreates() || sets.current.is_some_and(|set| scaling::is_sufficient(rollout, set)) {
        return scaling::step(rollout);
    }
    let mut sizes = scaling::proportional_sizes(rollout, active);
    sizes.retain(|(set, size)| scaling::is_due(rollout, set, *size));
    (!sizes.is_empty()).then(|| resize_unless_misled(rollout, &sizes))
}

/// The marks stay as they are, so stock takes every later change for a scaling too.
fn after_idle_scaling(rollout: &Rollout<'_>) -> Step {
    let fault = match rollout.sets.old.iter().find(|set| set.spec.replicas > 0) {
        None => return Step::Rest,
        Some(_) if rollout.sets.active().nth(1).is_some() => StockFault::ScaledUnderRecreate,
        Some(set) => StockFault::ScaledToOldSet(set.meta.key.name.clone()),
    };
    Step::Wait(Waiting::StockFault(fault))
}

/// An old pod that is ready but not yet available goes as freely as one that is not ready.
fn shrink(shrinkage: &mut Shrinkage<'_, '_>) {
    shrinkage.cut(u32::MAX, available);
    shrinkage.cut(shrinkage.beyond_minimum(available), |_| 0);
}
