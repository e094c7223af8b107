//! Keeps a ReadWriteOnce volume on one node at a time, as the attach-detach controller does.
//!
//! A volume is attached for every pod that lists it, whether or not a container mounts it. It stays
//! on its node until the last such pod there has ended.

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_engine::{Change, Cluster, Event, Setup, Wake};
use rollcall_objects::pod::PodPhase;
use rollcall_objects::storage::{CLAIMS, CSI_DRIVERS, VOLUMES};
use rollcall_objects::{Key, Text};
use rollcall_scheduler::Cache;

use super::Kubelets;
use crate::views::{KUBELET_PODS, KubeletPod};
use crate::waiters::wake_all;

#[derive(Default)]
pub(super) struct Attachments {
    /// A claim stands for its volume.
    by_claim: BTreeMap<Key, Attachment>,
    /// Pods that this cluster does not hold. They keep their volumes for good.
    foreign_pods: Arc<Cache>,
}

#[derive(Default)]
struct Attachment {
    /// The node of each pod that needs the volume.
    users: BTreeMap<Key, Text>,
    /// The node that came first. It keeps others out only if the volume is exclusive.
    node: Option<Text>,
}

impl Attachments {
    pub(super) fn new(foreign_pods: Arc<Cache>) -> Self {
        Self { foreign_pods, ..Self::default() }
    }

    pub(super) fn set_up(setup: &mut Setup<'_, Kubelets>) {
        setup.watch(KUBELET_PODS, pod_changed);
        setup.watch(VOLUMES, |change, wake| {
            change
                .states()
                .filter_map(|volume| volume.claim())
                .for_each(|claim| wake_users(&claim, wake));
        });
        setup.watch(CSI_DRIVERS, |_, wake| {
            let claims: Vec<_> = wake.controller.attachments.by_claim.keys().cloned().collect();
            claims.iter().for_each(|claim| wake_users(claim, wake));
        });
    }

    /// Attaches the volumes of a pod that has yet to start. Gives an event for each that another node has.
    pub(super) fn attach(&mut self, pod: &KubeletPod, cluster: &Cluster) -> Vec<Event> {
        let Some(node) = pod.node.as_ref().filter(|_| !has_volumes(pod)) else { return Vec::new() };
        let refusals = pod.spec.claims().filter_map(|name| {
            let claim = pod.meta.key.sibling(name);
            let volume = exclusive_volume(&claim, cluster)?;
            let Attachment { users, node: holder } = self.by_claim.get_mut(&claim)?;
            let foreign = || self.foreign_pods.claim_users(&claim);
            let holder = match foreign().next() {
                Some((_, holder)) => holder,
                None => holder.get_or_insert_with(|| node.clone()),
            };
            (holder != node).then(|| {
                let there = users.iter().chain(foreign()).filter(|(_, node)| *node == holder);
                let names = there.map(|(pod, _)| &*pod.name).collect::<Vec<_>>().join(", ");
                let message = format!(
                    "Multi-Attach error for volume {volume:?} Volume is already used by pod(s) {names}"
                );
                Event::warning("FailedAttachVolume", message)
            })
        });
        refusals.collect()
    }
}

/// A pod gets its address after its volumes.
fn has_volumes(pod: &KubeletPod) -> bool {
    pod.ip.is_some() || pod.summary.phase != PodPhase::Pending
}

/// The name of a claim's volume, if only one node at a time can have it.
fn exclusive_volume<'a>(claim: &Key, cluster: &'a Cluster) -> Option<&'a Text> {
    let name = cluster.objects(CLAIMS).get(claim)?.spec.volume_name.as_ref()?;
    let volume = cluster.objects(VOLUMES).get(&Key::cluster_scoped(name))?;
    let driver = |name: &Text| {
        cluster.objects(CSI_DRIVERS).get(&Key::cluster_scoped(name)).map(AsRef::as_ref)
    };
    volume.attaches_exclusively(driver).then_some(name)
}

fn pod_changed(change: &Change<KubeletPod>, wake: &mut Wake<'_, Kubelets>) {
    let Some(pod) = change.states().next() else { return };
    let user = change.new.as_ref().filter(|new| !new.is_finished());
    let user = user.and_then(|new| Some((new.node.as_ref()?, has_volumes(new))));
    let key = &pod.meta.key;
    for claim in pod.spec.claims().map(|name| key.sibling(name)) {
        let by_claim = &mut wake.controller.attachments.by_claim;
        if let Some((node, has_volume)) = user {
            let attachment = by_claim.entry(claim).or_default();
            attachment.users.insert(key.clone(), node.clone());
            if has_volume {
                attachment.node.get_or_insert_with(|| node.clone());
            }
        } else if let Some(Attachment { users, node: holder }) = by_claim.get_mut(&claim)
            && users.remove(key).is_some()
        {
            if users.is_empty() {
                by_claim.remove(&claim);
            } else if exclusive_volume(&claim, wake.cluster).is_some()
                && holder.take_if(|holder| !users.values().any(|node| node == holder)).is_some()
            {
                wake_users(&claim, wake);
            }
        }
    }
}

fn wake_users(claim: &Key, wake: &mut Wake<'_, Kubelets>) {
    let attachment = wake.controller.attachments.by_claim.get(claim);
    let users: Vec<_> =
        attachment.into_iter().flat_map(|attachment| attachment.users.keys().cloned()).collect();
    wake_all(wake, users);
}
