//! Lifts the finalizers that a real server puts on each claim and volume, once nothing uses it.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb};
use rollcall_objects::storage::{CLAIMS, VOLUMES};
use rollcall_objects::{Key, Kind, Source};

use crate::views::{KUBELET_PODS, PartialObjectMetadata, metadata_of};

/// Lets a deleted claim go after the last pod that mounts it.
pub(crate) struct ClaimProtection;

/// Lets a deleted volume go once it is not bound.
pub(crate) struct VolumeProtection;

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
            let keys = pod.spec.claims().map(|name| Key::new(&pod.meta.key.namespace, name));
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
        let Key { namespace, name } = &claim.meta.key;
        let is_mounted = || {
            let mut pods = context.cluster.objects(KUBELET_PODS).in_namespace(namespace);
            pods.any(|pod| pod.node.is_some() && pod.spec.claims().any(|it| it == name))
        };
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

fn remove_finalizer(
    kind: Kind,
    object: &PartialObjectMetadata,
    finalizer: &str,
    is_in_use: impl FnOnce() -> bool,
) -> Decision<Infallible> {
    let is_due = object.waits_for(finalizer) && !is_in_use();
    Decision::write(is_due.then(|| object.remove_finalizer(kind, finalizer)))
}
