//! Lifts the finalizer that admission puts on a storage object, once nothing uses that object.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb};
use rollcall_objects::storage::{CLAIMS, VOLUMES};
use rollcall_objects::{Key, Kind, Source};

use crate::views::{KUBELET_PODS, OfClaim, PartialObjectMetadata, metadata_of};
use crate::waiters::wake_all;

/// Lets a deleted claim go after the last pod that mounts it.
pub(crate) struct ClaimProtection;

/// Lets a deleted volume go once it is not bound.
pub(crate) struct VolumeProtection;

/// Lets a deleted VolumeAttributesClass go once no claim or volume names it.
pub(crate) struct AttributesClassProtection;

impl Controller for ClaimProtection {
    type Subject = PartialObjectMetadata;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "persistentvolumeclaim-protection-controller"
    }

    fn subjects(&self) -> Source<PartialObjectMetadata> {
        metadata_of(CLAIMS.kind)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(CLAIMS.kind, &[Verb::Patch]);
        setup.watch(KUBELET_PODS, |change, wake| {
            let (Some(pod), None) = (&change.old, &change.new) else { return };
            let claims = wake.subjects;
            let keys = pod.spec.claim_keys(&pod.meta.key);
            for claim in keys.filter_map(|key| claims.get(&key)) {
                wake.subject(claim);
            }
        });
    }

    fn decide(
        &mut self,
        claim: &PartialObjectMetadata,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let key = &claim.meta.key;
        let is_mounted =
            || context.cluster.objects(KUBELET_PODS).by::<OfClaim>(key.clone()).next().is_some();
        remove_finalizer(CLAIMS.kind, claim, "kubernetes.io/pvc-protection", is_mounted)
    }
}

impl Controller for VolumeProtection {
    type Subject = PartialObjectMetadata;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "persistentvolume-protection-controller"
    }

    fn subjects(&self) -> Source<PartialObjectMetadata> {
        metadata_of(VOLUMES.kind)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(VOLUMES.kind, &[Verb::Patch]);
        setup.watch(VOLUMES, |change, wake| {
            if let Some(volume) = change.new.as_ref().and_then(|it| wake.subjects.get(&it.meta.key))
            {
                wake.subject(volume);
            }
        });
    }

    fn decide(
        &mut self,
        volume: &PartialObjectMetadata,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let is_bound = || {
            let volume = context.cluster.objects(VOLUMES).get(&volume.meta.key);
            volume.is_some_and(|it| it.status.phase == "Bound")
        };
        remove_finalizer(VOLUMES.kind, volume, "kubernetes.io/pv-protection", is_bound)
    }
}

impl Controller for AttributesClassProtection {
    type Subject = PartialObjectMetadata;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "volumeattributesclass-protection-controller"
    }

    fn subjects(&self) -> Source<PartialObjectMetadata> {
        metadata_of(Kind::new(
            "storage.k8s.io/v1",
            "VolumeAttributesClass",
            "volumeattributesclasses",
            false,
        ))
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(self.subjects().kind, &[Verb::Patch]);
        setup.watch(CLAIMS, |change, wake| {
            wake_all(
                wake,
                change
                    .old
                    .iter()
                    .map(|it| Key::cluster_scoped(&it.spec.volume_attributes_class_name)),
            );
        });
        setup.watch(VOLUMES, |change, wake| {
            wake_all(
                wake,
                change
                    .old
                    .iter()
                    .map(|it| Key::cluster_scoped(&it.spec.volume_attributes_class_name)),
            );
        });
    }

    fn decide(
        &mut self,
        class: &PartialObjectMetadata,
        (): &mut (),
        Context { cluster, .. }: &Context<'_>,
    ) -> Decision<Infallible> {
        let is_named = || {
            let claims =
                cluster.objects(CLAIMS).iter().map(|it| &it.spec.volume_attributes_class_name);
            let volumes =
                cluster.objects(VOLUMES).iter().map(|it| &it.spec.volume_attributes_class_name);
            claims.chain(volumes).any(|name| *name == class.meta.key.name)
        };
        remove_finalizer(self.subjects().kind, class, "kubernetes.io/vac-protection", is_named)
    }
}

fn remove_finalizer(
    kind: Kind,
    object: &PartialObjectMetadata,
    finalizer: &str,
    is_in_use: impl FnOnce() -> bool,
) -> Decision<Infallible> {
    let is_due = object.waits_for(finalizer) && !is_in_use();
    Decision::write(is_due.then(|| object.remove_finalizer(kind, finalizer)))
}
