//! The pods that a simulation does not play. They stand still, so they never enter the in-memory
//! API: the scheduler knows them as typed values, and quotas are charged for them.

use std::collections::BTreeMap;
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
use crate::snapshot::{Snapshot, SnapshotPod, WorkloadHistory};

/// The other pods on their nodes. Most only take room, as no affinity links them with the workloads.
pub(super) fn scheduler_cache(
    snapshot: &Snapshot,
    histories: &BTreeMap<ObjectRef, WorkloadHistory>,
    others: &[&SnapshotPod],
) -> Result<Cache, Error> {
    let active_sets =
        histories.values().flat_map(|history| history.sets.values()).filter(|set| set.wanted > 0);
    let workloads = active_sets.chain(histories.values().map(|history| &history.workload));
    let specs: Vec<_> = workloads.clone().map(|workload| workload.scheduling_spec()).collect();
    let terms: Vec<_> = specs.iter().flat_map(PodSchedulingSpec::terms).collect();
    let selects_ours =
        |term: &PodAffinityTerm| workloads.clone().any(|ours| term.selects(ours.template.labels()));
    let mut cache = Cache::default();
    for (pod, node) in others.iter().filter_map(|pod| Some((pod, pod.bound_node()?))) {
        if terms.iter().any(|term| term.selects(&pod.pod.meta.labels))
            || pod.spec.constraints.affinity.pod_terms().any(selects_ours)
        {
            cache.add_pod(&pod.pod.meta, &pod.spec, node);
        } else {
            cache.reserve(&pod.spec.resources, node);
        }
    }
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
    let mut all = BTreeMap::new();
    for (name, json) in snapshot.all_of(Kind::RESOURCE_QUOTA) {
        if !environment.0.contains_key(name) {
            continue;
        }
        let (quota, namespace): (ResourceQuota, _) =
            (serde_json::from_str(json)?, &name.key.namespace);
        let of_pods = |resource: &Text, pods: &mut dyn Iterator<Item = &SnapshotPod>| -> Quantity {
            let near = pods
                .filter(|pod| pod.pod.meta.key.namespace == *namespace && !pod.pod.is_finished());
            near.filter_map(|pod| quota.charge_for(resource, &pod.spec.resources)).sum()
        };
        let mut usage = ResourceList::new();
        for resource in quota.wanted.keys() {
            let mut own = of_pods(resource, &mut played.iter().map(|pod| &**pod));
            let mut foreign = of_pods(resource, &mut others.iter().copied());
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
