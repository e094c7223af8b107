//! Shows the engine's caches to [`rollcall_scheduler`].

use std::collections::BTreeMap;

use rollcall_engine::Context;
use rollcall_objects::pod::POD_INFOS;
use rollcall_objects::policy::{DISRUPTION_BUDGETS, PodDisruptionBudget};
use rollcall_objects::storage::{
    CLAIMS, PersistentVolume, PersistentVolumeClaim, STORAGE_CLASSES, StorageClass, VOLUMES,
};
use rollcall_objects::{Key, Text, Time};
use rollcall_scheduler::{StorageLister, VictimLister};

use super::needs_node;
use super::preemption::{PREEMPTED, Victims};
use crate::views::{KUBELET_PODS, is_assumed, volumes_for};

/// The storage as one pod sees it, without the volumes that others have chosen.
pub(super) struct Storage<'a, 'b> {
    pub(super) context: Context<'a>,
    pub(super) chosen_volumes: &'b BTreeMap<Key, Key>,
    pub(super) pod: &'b Key,
}

pub(super) struct Pods<'a>(pub(super) Context<'a>, pub(super) &'a Victims);

impl<'a> StorageLister<'a> for Storage<'a, '_> {
    fn claim(&self, key: &Key) -> Option<&'a PersistentVolumeClaim> {
        self.context.cluster.objects(CLAIMS).get(key).map(AsRef::as_ref)
    }

    fn volume(&self, name: &Text) -> Option<&'a PersistentVolume> {
        self.context.cluster.objects(VOLUMES).get(&Key::cluster_scoped(name)).map(AsRef::as_ref)
    }

    fn volumes_for(&self, claim: &Key) -> impl Iterator<Item = &'a PersistentVolume> {
        let pods = self.context.cluster.objects(POD_INFOS);
        let is_anothers = move |volume: &PersistentVolume| {
            let chooser = self.chosen_volumes.get(&volume.meta.key).filter(|pod| *pod != self.pod);
            chooser.and_then(|pod| pods.get(pod)).is_some_and(|pod| needs_node(pod))
        };
        volumes_for(self.context.cluster, claim)
            .map(AsRef::as_ref)
            .filter(move |volume| !is_anothers(volume))
    }

    fn class(&self, name: &Text) -> Option<&'a StorageClass> {
        self.context
            .cluster
            .objects(STORAGE_CLASSES)
            .get(&Key::cluster_scoped(name))
            .map(AsRef::as_ref)
    }

    fn is_assumed(&self, claim: &Key) -> bool {
        is_assumed(self.context.cluster, CLAIMS.kind, claim)
    }
}

impl VictimLister for Pods<'_> {
    fn start_time(&self, pod: &Key) -> Time {
        let pod = self.0.cluster.objects(KUBELET_PODS).get(pod);
        pod.and_then(|pod| pod.start_time).unwrap_or(self.0.now)
    }

    fn is_preempted(&self, pod: &Key) -> bool {
        let pod = self.0.cluster.objects(KUBELET_PODS).get(pod);
        pod.is_some_and(|pod| {
            self.1.contains(pod) || pod.meta.deleting && pod.is_disrupted_for(PREEMPTED)
        })
    }

    fn budgets(&self, namespace: &Text) -> impl Iterator<Item = &PodDisruptionBudget> {
        self.0.cluster.objects(DISRUPTION_BUDGETS).in_namespace(namespace).map(AsRef::as_ref)
    }
}
