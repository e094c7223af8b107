//! Where a forecast passes through a known fault of kube-controller-manager, which rollcall lacks.
//!
//! The simulation plays the faults that decide a verdict or the fewest available pods. These notes
//! say which it met, and add those that it cannot play. Each follows "under kube-controller-manager, ".

use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::apps::Strategy;
use rollcall_workloads::revisions::REVISION;

use crate::simulation::Meter;
use crate::snapshot::{
    AnyWorkload, PodRevision, Snapshot, SnapshotPod, TypedWorkload, WorkloadHistory,
};

/// The faults that bear on one workload, given the cluster before the change and what then happened.
pub(crate) fn stock_faults(
    snapshot: &Snapshot,
    meter: &Meter,
    history: &WorkloadHistory,
    completes: bool,
) -> Vec<&'static str> {
    let (new, start) = (&history.workload, meter.start());
    let Some(old) = snapshot.workloads.get(&new.name) else { return Vec::new() };
    let active: Vec<_> = history.sets.values().filter(|set| set.wanted > 0).collect();
    let (is_scaled, recreates) =
        (old.wanted != new.wanted, new.strategy() == Some(&Strategy::Recreate));
    let is_maturing = |(it, revision): (&SnapshotPod, PodRevision)| {
        !revision.is_current
            && it.pod.is_ready
            && !it.pod.is_available(new.min_ready_seconds, snapshot.now)
    };
    let is_altered = |set: &&Arc<AnyWorkload>| {
        set.annotations.get(REVISION) == old.annotations.get(REVISION)
            && !set.template.equal_ignore_hash(&old.template)
    };
    let was_paused = matches!(&old.kind, TypedWorkload::Deployment(it) if it.spec.paused);
    let faults = [
        (
            !completes
                && is_scaled
                && matches!(*active, [only] if only.wanted == new.wanted && !only.template.equal_ignore_hash(&new.template)),
            "it stays where it is for good, as replicas now equals the size of the only active ReplicaSet, an old one",
        ),
        (
            !completes && is_scaled && recreates && active.len() > 1,
            "it stays where it is for good, as replicas changes under Recreate in mid-rollout",
        ),
        (
            !is_scaled && recreates && old.strategy() != new.strategy() && active.len() > 1,
            "a switch to Recreate in mid-rollout stalls until the progress deadline or another edit, if the old pods take time to end",
        ),
        (
            is_scaled && !recreates && active.len() > 1,
            "scaling in mid-rollout goes by proportion alone, so it may cut healthy pods past maxUnavailable or make spare ones",
        ),
        (
            meter.was_refused && completes,
            "it may take longer than forecast, as a pod that the quota refused is not tried again as soon as there is room",
        ),
        (
            new.name.kind == Kind::DAEMON_SET && new.min_ready_seconds > 0 && start.old > 0,
            "it may take longer than forecast, as pods are counted as available up to minReadySeconds late",
        ),
        (
            !new.is(Kind::STATEFUL_SET) && snapshot.pods_of(history).any(is_maturing),
            "old pods that are ready but not yet available may all go at once, whatever maxUnavailable says",
        ),
        (
            old.is_observed && !was_paused && active.iter().any(is_altered),
            "it makes ReplicaSets without end, as a webhook alters their template",
        ),
    ];
    faults.into_iter().filter_map(|(applies, fault)| applies.then_some(fault)).collect()
}
