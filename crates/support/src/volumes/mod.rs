//! Binds each claim: to a volume that fits, or else to one that is made up for its class. If that
//! class waits for the first consumer, the scheduler picks the volume or the node first.

mod ephemeral;
mod free_volumes;
mod protection;

use std::convert::Infallible;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::names::format::dns_subdomain;
use rollcall_objects::node::{NODES, Node, ZONE_LABEL};
use rollcall_objects::storage::{
    CLAIMS, PersistentVolume, PersistentVolumeClaim, STORAGE_CLASSES, StorageClass, StorageStatus,
    VOLUMES,
};
use rollcall_objects::{Key, Source};
use serde_json::{Value, json};

pub(crate) use self::ephemeral::{EphemeralClaimCollector, EphemeralVolumes};
use self::free_volumes::FreeVolumes;
pub(crate) use self::protection::{AttributesClassProtection, ClaimProtection, VolumeProtection};
use crate::views::{OfClaim, Unbound};
use crate::waiters::{wake_all, wake_by};

/// Finds each claim a volume.
#[derive(Default)]
pub(crate) struct VolumeBinder(FreeVolumes);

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
        setup.read(NODES);
        setup.watch(STORAGE_CLASSES, |_, wake| wake_by::<Unbound, _>(wake, Key::default()));
        setup.watch(VOLUMES, volume_changed);
        setup.watch(CLAIMS, |change, wake| {
            let (Some(gone), None) = (&change.old, &change.new) else { return };
            let Self(free) = wake.controller;
            let next = free
                .give_up(&gone.meta.key, wake.cluster)
                .and_then(|it| free.offer(it, wake.cluster));
            wake_all(wake, next);
        });
    }

    fn decide(
        &mut self,
        claim: &PersistentVolumeClaim,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let earlier = self.0.give_up(&claim.meta.key, context.cluster);
        let decision = self.bind(claim, context);
        let next = earlier.and_then(|volume| self.0.offer(volume, context.cluster));
        Decision { others: Vec::from_iter(next), ..decision }
    }
}

impl VolumeBinder {
    fn bind(
        &mut self,
        claim: &PersistentVolumeClaim,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let (spec, volumes) = (&claim.spec, context.cluster.objects(VOLUMES));
        let class = context
            .cluster
            .objects(STORAGE_CLASSES)
            .get(&Key::cluster_scoped(&spec.storage_class_name));
        let waits = class.is_some_and(|class| class.waits_for_consumer());
        let volume = match &spec.volume_name {
            _ if claim.meta.deleting => return Decision::default(),
            Some(name) => volumes.get(&Key::cluster_scoped(name)).filter(|it| it.is_open_to(claim)),
            None => {
                let reserved =
                    volumes.by::<OfClaim>(claim.meta.key.clone()).filter(|it| it.is_open_to(claim));
                let free = || (!waits).then(|| self.0.choose(claim, context.cluster))?;
                reserved.min_by_key(|volume| volume.size()).or_else(free)
            }
        };
        let Some(volume) = volume else {
            return match spec.volume_name {
                Some(_) => Decision::default(),
                None => provision_or_wait(claim, class.map(AsRef::as_ref), context),
            };
        };
        Decision::write(if let Some(write) = reserve(volume, claim) {
            Some(write)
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
            wake_by::<OfClaim, _>(wake, gone.meta.key.clone());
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
        let Some((key, uid)) = volume.claim().zip(uid) else {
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

fn volume_changed(change: &Change<PersistentVolume>, wake: &mut Wake<'_, VolumeBinder>) {
    let VolumeBinder(free) = wake.controller;
    let mut claims = Vec::from_iter(change.old.as_ref().and_then(|old| free.remove(old)));
    if let Some(new) = &change.new {
        free.add(new);
        claims.extend(free.offer(new, wake.cluster));
    }
    claims.extend(change.states().filter_map(|volume| volume.claim()));
    wake_all(wake, claims);
    change.new.iter().for_each(|volume| wake_by::<Unbound, _>(wake, volume.meta.key.clone()));
}

/// The write that gives a volume to a claim, unless it is that claim's already.
pub(crate) fn reserve(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> Option<Write> {
    let is_free = volume.spec.claim_ref.as_ref().is_none_or(|holder| holder.uid.is_none());
    let patch = || json!({"spec": {"claimRef": reference(claim)}});
    is_free.then(|| Write::patch(VOLUMES.kind, &volume.meta, patch()))
}

/// For a claim that no volume fits.
fn provision_or_wait(
    claim: &PersistentVolumeClaim,
    class: Option<&StorageClass>,
    context: &Context<'_>,
) -> Decision<Infallible> {
    let name = &claim.spec.storage_class_name;
    let event = match class {
        Some(class) if class.waits_for_consumer() && claim.selected_node.is_none() => {
            Event::normal(
                "WaitForFirstConsumer",
                "waiting for first consumer to be created before binding",
            )
        }
        Some(class) if class.provisions() => {
            let selected = claim.selected_node.as_ref().map(Key::cluster_scoped);
            let node = selected.and_then(|key| context.cluster.objects(NODES).get(&key));
            return Decision::write([provision(claim, class, node.map(AsRef::as_ref))]);
        }
        Some(class) => Event::warning(
            "ProvisioningFailed",
            format!("no volume plugin matched name: {}", class.provisioner),
        ),
        None if name.is_empty() => Event::normal(
            "FailedBinding",
            "no persistent volumes available for this claim and no storage class is set",
        ),
        None => Event::warning(
            "ProvisioningFailed",
            format!("storageclass.storage.k8s.io {name:?} not found"),
        ),
    };
    Decision { warning: Some(event), ..Decision::default() }
}

/// As a cloud's disk is, a volume for one node at a time is made in that node's zone.
fn node_affinity(
    claim: &PersistentVolumeClaim,
    class: &StorageClass,
    node: Option<&Node>,
) -> Value {
    let is_shared = claim.spec.access_modes.iter().any(|mode| mode.ends_with("Many"));
    let zone = node.filter(|_| !is_shared).and_then(|node| node.meta.labels.get(ZONE_LABEL));
    let requirement =
        |key: &str, values: Value| json!({"key": key, "operator": "In", "values": values});
    let in_zone = zone.map(|zone| requirement(ZONE_LABEL, json!([zone])));
    let allowed = class.allowed_topologies.iter().map(|term| &term.match_label_expressions[..]);
    let anywhere = class.allowed_topologies.is_empty().then_some(&[][..]);
    let terms = allowed.chain(anywhere).filter_map(|labels| {
        let others = labels.iter().filter(|label| zone.is_none() || label.key != ZONE_LABEL);
        let others = others.map(|label| requirement(&label.key, json!(label.values)));
        let all: Vec<_> = others.chain(in_zone.clone()).collect();
        (!all.is_empty()).then(|| json!({"matchExpressions": all}))
    });
    let terms: Vec<_> = terms.collect();
    (!terms.is_empty()).then(|| json!({"required": {"nodeSelectorTerms": terms}})).into()
}

fn reference(claim: &PersistentVolumeClaim) -> Value {
    let key = &claim.meta.key;
    json!({"apiVersion": "v1", "kind": CLAIMS.kind.name(), "namespace": key.namespace, "name": key.name, "uid": claim.meta.uid})
}

/// The field and the source of a volume that a class makes. They decide whether it is attached.
fn source(provisioner: &str, volume: &str) -> (&'static str, Value) {
    let csi = |driver: &str| ("csi", json!({"driver": driver, "volumeHandle": volume}));
    match provisioner.split_once('/') {
        None if dns_subdomain(provisioner).is_empty() => csi(provisioner),
        None | Some(("kubernetes.io" | "rollcall", _)) => csi("simulated.rollcall"),
        // No CSI driver has such a name. These provisioners hand out folders, local or over NFS.
        Some(_) => ("hostPath", json!({"path": format!("/var/lib/volumes/{volume}")})),
    }
}

fn provision(claim: &PersistentVolumeClaim, class: &StorageClass, node: Option<&Node>) -> Write {
    let (name, spec) = (format!("pvc-{}", claim.meta.uid), &claim.spec);
    let (field, source) = source(&class.provisioner, &name);
    let volume = json!({"metadata": {"name": name}, "spec": {
        "accessModes": spec.access_modes,
        "capacity": spec.resources.requests,
        "claimRef": reference(claim),
        field: source,
        "nodeAffinity": node_affinity(claim, class, node),
        "persistentVolumeReclaimPolicy": class.reclaim_policy,
        "storageClassName": class.meta.key.name,
        "volumeMode": spec.volume_mode,
    }});
    let notice =
        Event::normal("ProvisioningSucceeded", format!("Successfully provisioned volume {name}"));
    Write::create(VOLUMES.kind, Key::cluster_scoped(name), volume.to_string()).on_success(notice)
}
