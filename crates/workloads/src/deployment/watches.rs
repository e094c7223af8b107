//! Which Deployment a change of a ReplicaSet or of a pod concerns.

use rollcall_engine::{Change, Wake};
use rollcall_objects::apps::{REPLICA_SETS, ReplicaSet, Strategy};
use rollcall_objects::pod::Pod;

use super::{DeploymentController, stock};
use crate::common::ControllerRefManager;

pub(super) fn set_changed(change: &Change<ReplicaSet>, wake: &mut Wake<'_, DeploymentController>) {
    ControllerRefManager::route(
        change,
        wake,
        |deployment| &deployment.spec.selector,
        |memory| &mut memory.replica_set_refs,
    );
    for set in change.states() {
        let Some((_, memory)) = wake.controller_of(&set.meta) else { continue };
        memory.has_set_changed |= stock::is_noticed(change);
        match (&change.old, &change.new) {
            (Some(old), Some(new)) if is_edit_of_template(old, new) => {
                memory.edited.insert(set.meta.uid.clone());
            }
            (_, None) => drop(memory.edited.remove(&set.meta.uid)),
            _ => {}
        }
    }
}

/// A webhook may alter the template along with any write of ours, and each of those changes more.
fn is_edit_of_template(old: &ReplicaSet, new: &ReplicaSet) -> bool {
    old.meta.generation != new.meta.generation
        && (old.spec.replicas, old.spec.min_ready_seconds, &old.annotations)
            == (new.spec.replicas, new.spec.min_ready_seconds, &new.annotations)
        && !old.spec.template.equal_ignore_hash(&new.spec.template)
}

/// A pod that is being deleted has left its ReplicaSet's status, yet Recreate waits for its end.
pub(super) fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, DeploymentController>) {
    let Some(old) = change.old.as_ref().filter(|old| !old.is_finished()) else { return };
    let has_left = change
        .new
        .as_ref()
        .is_none_or(|new| new.is_finished() || new.meta.owners != old.meta.owners);
    if has_left
        && let Some(set) = wake.cluster.objects(REPLICA_SETS).controller_of(&old.meta)
        && let Some(deployment) = wake.subjects.controller_of(&set.meta)
        && deployment.spec.strategy == Strategy::Recreate
    {
        wake.subject(deployment);
    }
}
