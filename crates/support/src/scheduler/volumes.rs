//! Has a pod's claims bound for the node that it is to go to, and tries it again when they change.

use rollcall_engine::{Setup, Verb, Wake, Write};
use rollcall_objects::storage::{CLAIMS, SELECTED_NODE, STORAGE_CLASSES, VOLUMES};
use rollcall_objects::{Key, Text};
use rollcall_scheduler::ClaimBinding;
use serde_json::json;

use super::Scheduler;
use crate::views::ASSUMPTIONS;
use crate::volumes::reserve;
use crate::waiters::wake_all;

pub(super) fn set_up(setup: &mut Setup<'_, Scheduler>) {
    setup.write(CLAIMS.kind, &[Verb::Patch]);
    setup.write(VOLUMES.kind, &[Verb::Patch]);
    setup.watch(CLAIMS, |change, wake| {
        change.states().take(1).for_each(|claim| retry_users(Some(&claim.meta.key), wake));
    });
    setup.watch(VOLUMES, |change, wake| {
        let is_free = change.new.as_ref().is_some_and(|volume| volume.spec.claim_ref.is_none());
        if let Some(volume) = change.states().next().filter(|_| !is_free) {
            wake.controller.chosen_volumes.remove(&volume.meta.key);
        }
        change.new.iter().for_each(|volume| retry_users(volume.claim().as_ref(), wake));
    });
    setup.watch(STORAGE_CLASSES, |_, wake| retry_users(None, wake));
    setup.watch(ASSUMPTIONS, |_, wake| retry_users(None, wake));
}

/// The write that lets the volume binder go on with a claim, unless that has been made.
pub(super) fn start_binding(binding: &ClaimBinding<'_>, node: &Text) -> Option<Write> {
    match *binding {
        ClaimBinding::Existing(claim, volume) => reserve(volume, claim),
        ClaimBinding::Provision(claim) => claim.selected_node.is_none().then(|| {
            let patch = json!({"metadata": {"annotations": {SELECTED_NODE: node}}});
            Write::patch(CLAIMS.kind, &claim.meta, patch)
        }),
    }
}

/// Tries the pods of one claim again, or else those of every claim.
fn retry_users(claim: Option<&Key>, wake: &mut Wake<'_, Scheduler>) {
    let users = &mut wake.controller.claim_users;
    for key in claim.map(|claim| users.take(claim)).unwrap_or_else(|| users.take_all()) {
        let Some(pod) = wake.subjects.get(&key).filter(|pod| pod.node.is_none()) else { continue };
        let next = wake.controller.queue.remove(&key);
        wake_all(wake, next);
        // News of a pod's own claim is rare, and the usual end of its wait.
        if claim.is_some() {
            wake.subject(pod).end_pause();
        } else {
            wake.subject(pod);
        }
    }
}
