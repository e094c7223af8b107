//! Shows the engine's caches to [`rollcall_scheduler`].

use rollcall_engine::Context;
use rollcall_objects::policy::{DISRUPTION_BUDGETS, PodDisruptionBudget};
use rollcall_objects::storage::{
    CLAIMS, PersistentVolume, PersistentVolumeClaim, STORAGE_CLASSES, StorageClass, VOLUMES,
};
use rollcall_objects::{Key, Text, Time};
use rollcall_scheduler::{StorageLister, VictimLister};

use super::preemption::{PREEMPTED, Victims};
use crate::views::{KUBELET_PODS, is_assumed};

pub(super) struct Storage<'a>(pub(super) Context<'a>);

pub(super) struct Pods<'a>(pub(super) Context<'a>, pub(super) &'a Victims);

impl<'a> StorageLister<'a> for Storage<'a> {
    fn claim(&self, key: &Key) -> Option<&'a PersistentVolumeClaim> {
        self.0.cluster.objects(CLAIMS).get(key).map(AsRef::as_ref)
    }

    fn volume(&self, name: &Text) -> Option<&'a PersistentVolume> {
        self.0.cluster.objects(VOLUMES).get(&Key::cluster_scoped(name)).map(AsRef::as_ref)
    }

    fn volumes(&self) -> impl Iterator<Item = &'a PersistentVolume> {
        self.0.cluster.objects(VOLUMES).iter().map(AsRef::as_ref)
    }

    fn class(&self, name: &Text) -> Option<&'a StorageClass> {
        self.0.cluster.objects(STORAGE_CLASSES).get(&Key::cluster_scoped(name)).map(AsRef::as_ref)
    }

    fn is_assumed(&self, claim: &Key) -> bool {
        is_assumed(self.0.cluster, CLAIMS.kind, claim)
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
