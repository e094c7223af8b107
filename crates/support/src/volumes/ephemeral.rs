//! Generic ephemeral volumes: a claim that is made for one pod, and goes with it.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Event, Setup, Verb, Write};
use rollcall_objects::pod::{PodPhase, ephemeral_claim};
use rollcall_objects::policy::RESOURCE_QUOTAS;
use rollcall_objects::storage::{CLAIMS, PersistentVolumeClaim};
use rollcall_objects::{Kind, OwnerReference, Source};
use serde_json::json;

use crate::views::{KUBELET_PODS, KubeletPod};
use crate::waiters::wake_all;

/// Makes the claims.
pub(crate) struct EphemeralVolumes;

/// Deletes each when its pod has gone. A forecast runs no garbage collector, and would otherwise
/// go on charging a quota for it.
pub(crate) struct EphemeralClaimCollector;

impl Controller for EphemeralVolumes {
    type Subject = KubeletPod;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "ephemeral-volume-controller"
    }

    fn subjects(&self) -> Source<KubeletPod> {
        KUBELET_PODS
    }

    fn concerns(&self, pod: &KubeletPod) -> bool {
        pod.spec.ephemeral_volumes().next().is_some()
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(CLAIMS.kind, &[Verb::Create]);
        setup.set_owners(Kind::POD, CLAIMS.kind);
        // A claim is named `<pod>-<volume>`, and either may hold dashes.
        setup.watch(CLAIMS, |change, wake| {
            let (Some(gone), None) = (&change.old, &change.new) else { return };
            let key = &gone.meta.key;
            wake_all(
                wake,
                key.name.match_indices('-').map(|(dash, _)| key.sibling(&key.name[..dash])),
            );
        });
        setup.listen(RESOURCE_QUOTAS, |change, wake| {
            let Some(old) = &change.old else { return };
            if change.new.as_ref().is_none_or(|new| new.is_looser_than(old)) {
                wake.retry_refused(&old.meta.key.namespace);
            }
        });
    }

    fn decide(
        &mut self,
        pod: &KubeletPod,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        // A pod that was loaded as running has its volumes, though the dump may lack their claims.
        if pod.meta.deleting || pod.summary.phase != PodPhase::Pending {
            return Decision::default();
        }
        let writes = pod.spec.ephemeral_volumes().filter_map(|(volume, template)| {
            let key = ephemeral_claim(&pod.meta.key, volume);
            context.cluster.objects(CLAIMS).get(&key).is_none().then(|| {
                let claim = json!({
                    "metadata": {
                        "name": key.name,
                        "labels": template["metadata"]["labels"],
                        "annotations": template["metadata"]["annotations"],
                        "ownerReferences": [OwnerReference::controller(Kind::POD, &pod.meta)],
                    },
                    "spec": template["spec"],
                });
                let failure = format!("ephemeral volume {volume}: create PVC {}: ", key.name);
                Write::create(CLAIMS.kind, key, claim.to_string())
                    .on_failure(Event::warning("FailedBinding", failure))
            })
        });
        Decision::write(writes)
    }
}

impl Controller for EphemeralClaimCollector {
    type Subject = PersistentVolumeClaim;
    /// Whether its pod was seen to go.
    type Memory = bool;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "ephemeral-claim-collector"
    }

    fn subjects(&self) -> Source<PersistentVolumeClaim> {
        CLAIMS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(CLAIMS.kind, &[Verb::Delete]);
        setup.listen(KUBELET_PODS, |change, wake| {
            let (Some(gone), None) = (&change.old, &change.new) else { return };
            for (volume, _) in gone.spec.ephemeral_volumes() {
                let claim = wake.subjects.get(&ephemeral_claim(&gone.meta.key, volume));
                if let Some(claim) = claim.filter(|claim| claim.meta.is_controlled_by(&gone.meta)) {
                    *wake.subject(claim) = true;
                }
            }
        });
    }

    fn decide(
        &mut self,
        PersistentVolumeClaim { meta, .. }: &PersistentVolumeClaim,
        is_pod_gone: &mut bool,
        _: &Context<'_>,
    ) -> Decision<Infallible> {
        let is_due = *is_pod_gone && !meta.deleting && meta.owners.len() == 1;
        Decision::write(
            is_due.then(|| Write::delete_unchanged(CLAIMS.kind, meta, Default::default())),
        )
    }
}
