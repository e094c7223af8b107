//! The volumes that no claim has, and those that are being reserved. No two claims try for one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_engine::Cluster;
use rollcall_objects::storage::{
    CLAIMS, PersistentVolume, PersistentVolumeClaim, STORAGE_CLASSES, VOLUMES,
};
use rollcall_objects::{Key, Quantity, Text};

use crate::views::{OfClaim, Unbound};

/// A volume's class, size and name.
type Place = (Text, Option<Quantity>, Key);

#[derive(Default)]
pub(super) struct FreeVolumes {
    unchosen: BTreeSet<Place>,
    /// The volume that each claim has chosen, and the other way round.
    choices: BTreeMap<Key, Key>,
    choosers: BTreeMap<Key, Key>,
}

impl FreeVolumes {
    /// The smallest that fits a claim. It is that claim's until [`Self::give_up`].
    pub(super) fn choose<'a>(
        &mut self,
        claim: &PersistentVolumeClaim,
        cluster: &'a Cluster,
    ) -> Option<&'a Arc<PersistentVolume>> {
        let class = &claim.spec.storage_class_name;
        let from = self.unchosen.range((class.clone(), claim.requested(), Key::default())..);
        let of_class = from.take_while(|(other, ..)| other == class);
        let mut volumes = of_class.filter_map(|(.., key)| cluster.objects(VOLUMES).get(key));
        volumes
            .find(|volume| volume.would_do_for(claim))
            .inspect(|volume| self.assign(volume, claim))
    }

    /// Ends a claim's choice, and gives the volume if it is still free.
    pub(super) fn give_up<'a>(
        &mut self,
        claim: &Key,
        cluster: &'a Cluster,
    ) -> Option<&'a Arc<PersistentVolume>> {
        let key = self.choices.remove(claim)?;
        self.choosers.remove(&key);
        cluster.objects(VOLUMES).get(&key).inspect(|volume| self.add(volume))
    }

    pub(super) fn add(&mut self, volume: &PersistentVolume) {
        self.unchosen.extend(volume.spec.claim_ref.is_none().then(|| place(volume)));
    }

    /// Forgets a state of a volume, and gives the claim that had chosen it.
    pub(super) fn remove(&mut self, volume: &PersistentVolume) -> Option<Key> {
        self.unchosen.remove(&place(volume));
        self.choosers.remove(&volume.meta.key).inspect(|claim| _ = self.choices.remove(claim))
    }

    /// Gives a volume that nobody has chosen to the first claim that waits for such a one.
    pub(super) fn offer(&mut self, volume: &PersistentVolume, cluster: &Cluster) -> Option<Key> {
        self.unchosen.get(&place(volume))?;
        let is_taker = |claim: &&Arc<PersistentVolumeClaim>| {
            let class = || {
                cluster
                    .objects(STORAGE_CLASSES)
                    .get(&Key::cluster_scoped(&claim.spec.storage_class_name))
            };
            claim.spec.volume_name.is_none()
                && !claim.meta.deleting
                && !self.choices.contains_key(&claim.meta.key)
                && volume.would_do_for(claim)
                && class().is_none_or(|class| !class.waits_for_consumer())
                && cluster
                    .objects(VOLUMES)
                    .by::<OfClaim>(claim.meta.key.clone())
                    .all(|it| !it.is_open_to(claim))
        };
        let claim = cluster.objects(CLAIMS).by::<Unbound>(Key::default()).find(is_taker)?;
        self.assign(volume, claim);
        Some(claim.meta.key.clone())
    }

    fn assign(&mut self, volume: &PersistentVolume, claim: &PersistentVolumeClaim) {
        self.unchosen.remove(&place(volume));
        self.choices.insert(claim.meta.key.clone(), volume.meta.key.clone());
        self.choosers.insert(volume.meta.key.clone(), claim.meta.key.clone());
    }
}

fn place(volume: &PersistentVolume) -> Place {
    (volume.spec.storage_class_name.clone(), volume.size(), volume.meta.key.clone())
}
