//! Keeps the scheduler's cache and queue up to date with namespaces, nodes and pods.

use std::sync::Arc;

use rollcall_engine::{Change, Setup, Wake};
use rollcall_objects::Kind;
use rollcall_objects::node::NODE_INFOS;
use rollcall_objects::pod::{POD_INFOS, PodInfo};

use super::{Scheduler, needs_node};
use crate::views::metadata_of;
use crate::waiters::wake_all;

pub(super) fn set_up(setup: &mut Setup<'_, Scheduler>) {
    setup.watch(metadata_of(Kind::NAMESPACE), |change, wake| {
        let Some(name) = change.states().next().map(|it| &it.meta.key.name) else { return };
        wake.controller.cache.set_namespace(name, change.new.as_ref().map(|it| &it.meta.labels));
        retry_unschedulable(wake, false);
    });
    setup.watch(NODE_INFOS, |change, wake| {
        let Some(info) = change.states().next() else { return };
        wake.controller.cache.set_node(&info.node.meta.key.name, change.new.clone());
        retry_unschedulable(wake, true);
    });
    setup.watch(POD_INFOS, pod_changed);
}

fn pod_changed(change: &Change<PodInfo>, wake: &mut Wake<'_, Scheduler>) {
    let Some(pod) = change.states().next() else { return };
    let (Scheduler { cache, queue, claim_users, .. }, key) = (&mut *wake.controller, &pod.meta.key);
    let was_pending = change.old.as_ref().is_some_and(|old| needs_node(old));
    if let Some(new) = change.new.as_ref().filter(|new| needs_node(new)) {
        if !was_pending {
            queue.activate(new);
        }
        if !was_pending || !Arc::ptr_eq(&pod.spec, &new.spec) || pod.meta.labels != new.meta.labels
        {
            let next = queue.remove(key);
            wake_all(wake, next);
        }
        // The room that was held for it on another node is free.
        if pod.nominated_node.is_some() && pod.nominated_node != new.nominated_node {
            retry_unschedulable(wake, true);
        }
        return;
    }
    let next = queue.remove(key);
    if was_pending {
        queue.deactivate(pod);
        pod.spec.claim_keys(key).for_each(|claim| claim_users.remove(&claim, key));
    }
    let placed = change.new.as_ref().filter(|new| !new.is_finished);
    let placed = placed.and_then(|new| Some((new, new.node.as_ref()?)));
    match placed {
        Some((new, node)) => cache.add_pod(&new.meta, &new.spec, node),
        None => cache.remove_pod(&pod.meta.uid),
    }
    wake_all(wake, next);
    retry_unschedulable(wake, placed.is_none());
}

fn retry_unschedulable(wake: &mut Wake<'_, Scheduler>, may_have_more_room: bool) {
    let scouts = wake.controller.queue.unsettle(may_have_more_room);
    wake_all(wake, scouts);
}
