//! The ways in which pods and volumes are found by what they name.

use std::sync::Arc;

use rollcall_engine::{Cluster, IndexFunc};
use rollcall_objects::Key;
use rollcall_objects::storage::{PersistentVolume, PersistentVolumeClaim, VOLUMES};

use super::KubeletPod;

/// Pods by their node.
pub(crate) struct OnNode;

impl IndexFunc<KubeletPod> for OnNode {
    fn terms(pod: &KubeletPod) -> Vec<Key> {
        pod.node.iter().map(Key::cluster_scoped).collect()
    }
}

/// Pods that have a node, and volumes, by their claims. A free volume is under the blank key.
pub(crate) struct OfClaim;

impl IndexFunc<KubeletPod> for OfClaim {
    fn terms(pod: &KubeletPod) -> Vec<Key> {
        pod.spec.claim_keys(&pod.meta.key).filter(|_| pod.node.is_some()).collect()
    }
}

impl IndexFunc<PersistentVolume> for OfClaim {
    fn terms(volume: &PersistentVolume) -> Vec<Key> {
        vec![volume.claim().unwrap_or_default()]
    }
}

/// The claims that are not bound, under the blank key and under the volume that they name.
pub(crate) struct Unbound;

impl IndexFunc<PersistentVolumeClaim> for Unbound {
    fn terms(claim: &PersistentVolumeClaim) -> Vec<Key> {
        let terms = claim.spec.volume_name.iter().map(Key::cluster_scoped).chain([Key::default()]);
        terms.filter(|_| claim.status.phase != "Bound").collect()
    }
}

/// The volumes that are reserved for a claim of this name, and then those that are free.
pub(crate) fn volumes_for<'a>(
    cluster: &'a Cluster,
    claim: &Key,
) -> impl Iterator<Item = &'a Arc<PersistentVolume>> + use<'a> {
    [claim.clone(), Key::default()]
        .into_iter()
        .flat_map(|term| cluster.objects(VOLUMES).by::<OfClaim>(term))
}
