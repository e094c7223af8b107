//! The pods that a simulation does not play. They stand still, so they never enter the in-memory
//! API: the scheduler knows them as typed values, and quotas are charged for them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rollcall_objects::codec::Encoded;
use rollcall_objects::pod::{PodAffinityTerm, PodSchedulingSpec};
use rollcall_objects::policy::ResourceQuota;
use rollcall_objects::{Key, Kind, ObjectMeta, Quantity, ResourceList, Text};
use rollcall_scheduler::Cache;

use super::scenario::COUNTED;
use crate::environment::{Environment, charge_of};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::{SelectorIndex, Snapshot, SnapshotPod, WorkloadHistory};

/// Puts other pods on their nodes. Most only take room, as no affinity links them with the
/// workloads and they have none of these claims.
pub(super) fn place(
    cache: &mut Cache,
    histories: &BTreeMap<ObjectRef, WorkloadHistory>,
    claims: &BTreeSet<Key>,
    others: &[&SnapshotPod],
) {
    let active_sets =
        histories.values().flat_map(|history| history.sets.values()).filter(|set| set.wanted > 0);
    let workloads = active_sets.chain(histories.values().map(|history| &history.workload));
    let specs: Vec<_> = workloads.clone().map(|workload| workload.scheduling_spec()).collect();
    // A term may select the pods of any namespace.
    let anywhere = Text::default();
    let index = |terms: &mut dyn Iterator<Item = &PodAffinityTerm>| {
        let selectors: HashSet<_> = terms.filter_map(|term| term.label_selector.as_ref()).collect();
        SelectorIndex::new(
            selectors.into_iter().map(|own| (anywhere.clone(), own.clone(), own.clone())),
        )
    };
    let ours = index(&mut specs.iter().flat_map(PodSchedulingSpec::terms));
    let theirs =
        index(&mut others.iter().flat_map(|pod| pod.spec.constraints.affinity.pod_terms()));
    let selecting_ours: HashSet<_> =
        workloads.flat_map(|workload| theirs.matching(&anywhere, &workload.pod_labels())).collect();
    for (pod, node) in others.iter().filter_map(|pod| Some((pod, pod.bound_node()?))) {
        let (meta, terms) = (&pod.pod.meta, pod.spec.constraints.affinity.pod_terms());
        if !ours.matching(&anywhere, &meta.labels).is_empty()
            || terms.flat_map(|term| &term.label_selector).any(|own| selecting_ours.contains(own))
            || pod.spec.claim_keys(&meta.key).any(|claim| claims.contains(&claim))
        {
            cache.add_pod(meta, &pod.spec, node);
        } else {
            cache.reserve(&pod.spec.resources, node);
        }
    }
}

/// A cache with the snapshot's namespaces.
pub(super) fn scheduler_cache(snapshot: &Snapshot) -> Result<Cache, Error> {
    let mut cache = Cache::default();
    for (name, json) in snapshot.all_of(Kind::NAMESPACE) {
        let ObjectMeta { labels, .. } = Encoded::json(json).metadata()?;
        cache.set_namespace(&name.key.name, Some(&labels));
    }
    Ok(cache)
}

/// What each quota is charged for objects outside the simulation. Its status also covers what could
/// not be seen, and the objects of its namespace what the status lacks.
pub(super) fn quota_usage(
    snapshot: &Snapshot,
    environment: &Environment,
    played: &[Arc<SnapshotPod>],
    others: &[&SnapshotPod],
) -> Result<BTreeMap<Key, ResourceList>, Error> {
    let (played, others) =
        (by_namespace(played.iter().map(|pod| &**pod)), by_namespace(others.iter().copied()));
    let mut all = BTreeMap::new();
    for (name, quota) in quotas(snapshot, environment)? {
        let (namespace, mut usage) = (&name.key.namespace, ResourceList::new());
        for resource in quota.wanted.keys() {
            let [mut own, mut foreign] =
                [&played, &others].map(|pods| charge(&quota, resource, pods));
            for kind in COUNTED.into_iter().filter(|kind| ResourceQuota::tracks(resource, *kind)) {
                let workloads =
                    snapshot.workloads_in(kind, namespace).map(|set| (&set.name, &set.json));
                for (object, json) in workloads.chain(snapshot.others_in(kind, namespace)) {
                    let side =
                        if environment.0.contains_key(object) { &mut own } else { &mut foreign };
                    *side = *side + charge_of(&quota, resource, object, json)?;
                }
            }
            let rest = quota.used.get(resource).map(|used| *used - own).unwrap_or_default();
            usage.insert(resource.clone(), rest.max(foreign));
        }
        all.insert(name.key.clone(), usage);
    }
    Ok(all)
}

/// The same for a part of a scenario, whose other pods stand still as these. `whole` is the usage
/// outside that scenario.
pub(super) fn quota_usage_of_part(
    snapshot: &Snapshot,
    environment: &Environment,
    whole: &BTreeMap<Key, ResourceList>,
    others: &[&SnapshotPod],
) -> Result<BTreeMap<Key, ResourceList>, Error> {
    let mut all = quota_usage(snapshot, environment, &[], &[])?;
    let others = by_namespace(others.iter().copied());
    for (name, quota) in quotas(snapshot, environment)? {
        for resource in quota.wanted.keys().filter(|own| ResourceQuota::tracks(own, Kind::POD)) {
            let outside = whole.get(&name.key).and_then(|usage| usage.get(resource));
            let used = outside.copied().unwrap_or_default() + charge(&quota, resource, &others);
            all.entry(name.key.clone()).or_default().insert(resource.clone(), used);
        }
    }
    Ok(all)
}

fn quotas<'a>(
    snapshot: &'a Snapshot,
    environment: &Environment,
) -> Result<Vec<(&'a ObjectRef, ResourceQuota)>, serde_json::Error> {
    let all = snapshot.all_of(Kind::RESOURCE_QUOTA);
    let played = all.filter(|(name, _)| environment.0.contains_key(name));
    played.map(|(name, json)| Ok((name, serde_json::from_str(json)?))).collect()
}

type PodsByNamespace<'a> = BTreeMap<&'a Text, Vec<&'a SnapshotPod>>;

fn by_namespace<'a>(pods: impl Iterator<Item = &'a SnapshotPod>) -> PodsByNamespace<'a> {
    let mut all = PodsByNamespace::new();
    for pod in pods.filter(|pod| !pod.pod.is_finished()) {
        all.entry(&pod.pod.meta.key.namespace).or_default().push(pod);
    }
    all
}

fn charge(quota: &ResourceQuota, resource: &str, pods: &PodsByNamespace<'_>) -> Quantity {
    let near = pods.get(&quota.meta.key.namespace).into_iter().flatten();
    near.filter_map(|pod| quota.charge_for(resource, &pod.spec.resources)).sum()
}
