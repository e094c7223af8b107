//! Binds each claim at once: to a volume that fits, or else to one that is made up for its class.

mod protection;

use std::convert::Infallible;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::storage::{
    CLAIMS, PersistentVolume, PersistentVolumeClaim, STORAGE_CLASSES, StorageClass, StorageStatus,
    VOLUMES,
};
use rollcall_objects::{Key, Source};
use serde_json::{Value, json};

pub(crate) use self::protection::{ClaimProtection, VolumeProtection};

/// Finds each claim a volume.
pub(crate) struct VolumeBinder;

/// Keeps each volume's phase, and reclaims it after its claim.
pub(crate) struct Reclaimer;

impl Controller for VolumeBinder {
    type Subject = PersistentVolumeClaim;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "persistentvolume-controller"
    }

    fn subjects(&self) -> Source<PersistentVolumeClaim> {
        CLAIMS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(CLAIMS.kind, &[Verb::Patch, Verb::PatchStatus]);
        setup.write(VOLUMES.kind, &[Verb::Create, Verb::Patch]);
        setup.watch(STORAGE_CLASSES, |_, wake| wake_unbound(wake));
        setup.watch(VOLUMES, |change: &Change<PersistentVolume>, wake| {
            match change.new.as_ref().and_then(|it| claim_of(it)) {
                Some(key) => drop(wake.subjects.get(&key).map(|claim| wake.subject(claim))),
                None => wake_unbound(wake),
            }
        });
    }

    fn decide(
        &mut self,
        claim: &PersistentVolumeClaim,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let (spec, volumes) = (&claim.spec, context.cluster.objects(VOLUMES));
        let size = |volume: &PersistentVolume| volume.spec.capacity.get("storage").copied();
        let volume = match &spec.volume_name {
            _ if claim.meta.deleting => return Decision::default(),
            Some(name) => {
                volumes.get(&Key::cluster_scoped(name)).filter(|it| is_open_to(it, claim))
            }
            None => {
                let fitting = volumes.iter().filter(|it| is_open_to(it, claim) && fits(it, claim));
                fitting.min_by_key(|it| (it.spec.claim_ref.is_none(), size(it)))
            }
        };
        let Some(volume) = volume else {
            let class = context
                .cluster
                .objects(STORAGE_CLASSES)
                .get(&Key::cluster_scoped(&spec.storage_class_name));
            return match class.filter(|it| it.provisioner != "kubernetes.io/no-provisioner") {
                _ if spec.volume_name.is_some() => Decision::default(),
                Some(class) => Decision::write([provision(claim, class)]),
                None => {
                    let message = format!(
                        "No volume fits, and no storage class {:?} makes any",
                        spec.storage_class_name
                    );
                    Decision {
                        warning: Some(Event::warning("ProvisioningFailed", message)),
                        ..Decision::default()
                    }
                }
            };
        };
        Decision::write(if volume.spec.claim_ref.as_ref().is_none_or(|it| it.uid.is_none()) {
            Some(Write::patch(
                VOLUMES.kind,
                &volume.meta,
                json!({"spec": {"claimRef": reference(claim)}}),
            ))
        } else if spec.volume_name.is_none() {
            Some(Write::patch(
                CLAIMS.kind,
                &claim.meta,
                json!({"spec": {"volumeName": volume.meta.key.name}}),
            ))
        } else {
            let (access_modes, capacity) =
                (volume.spec.access_modes.clone(), volume.spec.capacity.clone());
            Write::status(
                CLAIMS.kind,
                &claim.meta,
                &claim.status,
                &StorageStatus { phase: "Bound".into(), access_modes, capacity },
            )
        })
    }
}

impl Controller for Reclaimer {
    type Subject = PersistentVolume;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "persistentvolume-reclaim-controller"
    }

    fn subjects(&self) -> Source<PersistentVolume> {
        VOLUMES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(VOLUMES.kind, &[Verb::PatchStatus, Verb::Delete]);
        setup.write(CLAIMS.kind, &[]);
        setup.watch(CLAIMS, |change, wake| {
            let (Some(gone), None) = (&change.old, &change.new) else { return };
            for volume in
                wake.subjects.iter().filter(|it| claim_of(it).as_ref() == Some(&gone.meta.key))
            {
                wake.subject(volume);
            }
        });
    }

    fn decide(
        &mut self,
        volume: &PersistentVolume,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let set_phase = |phase: &str| {
            Write::status(
                VOLUMES.kind,
                &volume.meta,
                &volume.status,
                &StorageStatus { phase: phase.into(), ..StorageStatus::default() },
            )
        };
        let uid = volume.spec.claim_ref.as_ref().and_then(|it| it.uid.as_ref());
        let Some((key, uid)) = claim_of(volume).zip(uid) else {
            return Decision::write(set_phase("Available"));
        };
        if context.cluster.objects(CLAIMS).get(&key).is_some_and(|claim| claim.meta.uid == *uid) {
            return Decision::write(set_phase("Bound"));
        }
        let write = match &*volume.spec.persistent_volume_reclaim_policy {
            "Delete" if !volume.meta.deleting => Some(Write::delete(VOLUMES.kind, &volume.meta)),
            _ => set_phase("Released"),
        };
        // The claim may only be too new for its watch.
        Decision::write(write.map(|write| write.after_reading(CLAIMS.kind, key)))
    }
}

fn wake_unbound(wake: &mut Wake<'_, VolumeBinder>) {
    for claim in wake.subjects.iter().filter(|it| it.status.phase != "Bound") {
        wake.subject(claim);
    }
}

fn claim_of(volume: &PersistentVolume) -> Option<Key> {
    volume.spec.claim_ref.as_ref().map(|it| Key::new(&it.namespace, &it.name))
}

fn is_open_to(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    volume.spec.claim_ref.as_ref().is_none_or(|it| {
        it.namespace == claim.meta.key.namespace
            && it.name == claim.meta.key.name
            && it.uid.as_ref().is_none_or(|uid| *uid == claim.meta.uid)
    })
}

fn fits(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    let (has, wants) = (&volume.spec, &claim.spec);
    has.claim_ref.is_some()
        || (&has.storage_class_name, &has.volume_mode)
            == (&wants.storage_class_name, &wants.volume_mode)
            && has.capacity.get("storage") >= wants.resources.requests.get("storage")
            && wants.access_modes.iter().all(|mode| has.access_modes.contains(mode))
            && wants.selector.as_ref().is_none_or(|it| it.matches(&volume.meta.labels))
}

fn reference(claim: &PersistentVolumeClaim) -> Value {
    let key = &claim.meta.key;
    json!({"apiVersion": "v1", "kind": CLAIMS.kind.name(), "namespace": key.namespace, "name": key.name, "uid": claim.meta.uid})
}

fn provision(claim: &PersistentVolumeClaim, class: &StorageClass) -> Write {
    let (name, spec) = (format!("pvc-{}", claim.meta.uid), &claim.spec);
    let volume = json!({"metadata": {"name": name}, "spec": {
        "accessModes": spec.access_modes,
        "capacity": spec.resources.requests,
        "claimRef": reference(claim),
        "csi": {"driver": "simulated.rollcall", "volumeHandle": name},
        "persistentVolumeReclaimPolicy": class.reclaim_policy,
        "storageClassName": class.meta.key.name,
        "volumeMode": spec.volume_mode,
    }});
    let notice =
        Event::normal("ProvisioningSucceeded", format!("Successfully provisioned volume {name}"));
    Write::create(VOLUMES.kind, Key::cluster_scoped(name), volume.to_string()).on_success(notice)
}
