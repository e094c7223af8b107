//! The part of a cluster that a change can touch.
//!
//! Other pods stand still, so they never enter the in-memory API. The scheduler knows them as
//! typed values, and quotas are charged for them. That makes a large cluster quick to simulate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::codec::Encoded;
use rollcall_objects::pod::{PodAffinityTerm, PodSchedulingSpec, PodSpec};
use rollcall_objects::policy::ResourceQuota;
use rollcall_objects::{Key, Kind, ObjectMeta, Quantity, ResourceList, Text, Time};
use rollcall_scheduler::Cache;
use rollcall_support::{Detail, SupportConfig, SupportController};
use rollcall_workloads::{Settings, WorkloadController};
use rollcall_world::{World, WorldConfig};
use serde_json::{Value, json};

use super::nodes::nodes;
use super::pod_behaviour::PodBehaviour;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Snapshot, SnapshotNode, SnapshotPod, WorkloadHistory};

const MOST_PODS: u32 = 50_000;
/// A set makes its pods before its Deployment goes on, which gives the highest peak.
pub(crate) const SIMULATED: [WorkloadController; 5] = {
    use WorkloadController::{
        DaemonSet, Deployment, ReplicaSet, ReplicationController, StatefulSet,
    };
    [ReplicaSet, ReplicationController, DaemonSet, StatefulSet, Deployment]
};

pub(crate) struct Scenario {
    pub(crate) now: Time,
    /// Of each workload of the change, with its new spec.
    pub(crate) histories: BTreeMap<ObjectRef, WorkloadHistory>,
    /// Their pods.
    pub(crate) pods: Vec<Arc<SnapshotPod>>,
    pub(crate) nodes: Vec<Arc<SnapshotNode>>,
    pub(crate) behaviour: Arc<PodBehaviour>,
    /// The longest that a pod can go without changing, and yet be on its way.
    pub(super) slowest: Duration,
    objects: Vec<Object>,
    foreign_pods: Arc<Cache>,
    foreign_usage: BTreeMap<Key, ResourceList>,
    seed: u64,
}

impl Scenario {
    pub(crate) fn new(
        snapshot: &Snapshot,
        wanted: &[Object],
        options: &Options,
    ) -> Result<Self, Error> {
        let workloads = workloads_among(wanted)?;
        check_size(&workloads)?;
        let history =
            |it: &Arc<AnyWorkload>| Ok((it.name.clone(), WorkloadHistory::of(it, snapshot)?));
        let histories = workloads.iter().map(history).collect::<Result<BTreeMap<_, _>, Error>>()?;
        let nodes = nodes(snapshot, &workloads, options)?;
        let behaviour = PodBehaviour::new(snapshot, &histories, options);

        let own: BTreeSet<_> = histories
            .values()
            .flat_map(|it| snapshot.pods_of(it))
            .map(|(it, _)| &it.pod.meta.key)
            .collect();
        let (pods, others): (Vec<_>, _) =
            snapshot.pods.values().partition(|it| own.contains(&it.pod.meta.key));
        let other_pods: Vec<_> =
            others.into_iter().map(|it| &**it).filter(|it| it.pod.is_active()).collect();

        let mut scenario = Self {
            now: snapshot.now,
            slowest: behaviour.slowest(&histories),
            objects: nodes.iter().map(|node| node.object()).collect(),
            foreign_pods: Arc::new(scheduler_cache(snapshot, &histories, &other_pods)?),
            behaviour: Arc::new(behaviour),
            foreign_usage: BTreeMap::new(),
            // UIDs must differ from those of an earlier scenario whose outcome this snapshot holds.
            seed: ((snapshot.workloads.len() + snapshot.pods.len()) as u64) << 32,
            histories,
            pods: pods.into_iter().cloned().collect(),
            nodes,
        };
        scenario.take_objects(snapshot, wanted)?;
        scenario.charge_quotas(wanted, &other_pods)?;
        Ok(scenario)
    }

    pub(super) fn size(&self) -> usize {
        self.objects.len()
    }

    /// An object as it is before the change.
    pub(crate) fn object(&self, name: &ObjectRef) -> Option<&Object> {
        self.objects.iter().find(|it| it.name == *name)
    }

    pub(super) fn world(&self, tie_break: u64) -> Result<World, Error> {
        let mut world = World::new(WorldConfig {
            seed: self.seed + tie_break,
            beginning: self.now,
            workloads: SIMULATED.into(),
            settings: settings(),
            is_in_order: true,
            api: crate::change::api_config(),
            support: vec![
                SupportController::ResourceQuota,
                SupportController::Scheduler,
                SupportController::Kubelet,
            ],
            support_config: SupportConfig {
                kinds: SIMULATED.map(WorkloadController::kind).into(),
                broken_images: self.behaviour.broken_images.clone(),
                foreign_usage: self.foreign_usage.clone(),
                foreign_pods: Arc::clone(&self.foreign_pods),
                tie_break,
                detail: Detail::Rollouts,
                ..SupportConfig::default()
            },
            ..WorldConfig::default()
        })?;
        for Object { name, value } in &self.objects {
            let restored = world.act(|api, _| {
                api.restore(name.kind, &name.key.namespace, value.clone(), Default::default())
            });
            restored.map_err(|cause| Error::of(name, cause))?;
        }
        let behaviour = Arc::clone(&self.behaviour);
        world.set_hook(Some(Box::new(move |kind, object| {
            if kind == Kind::POD { behaviour.script_new(object) } else { Ok(()) }
        })));
        Ok(world)
    }

    fn take_objects(&mut self, snapshot: &Snapshot, wanted: &[Object]) -> Result<(), Error> {
        let mut names: BTreeSet<_> = wanted.iter().map(|it| it.name.clone()).collect();
        names.retain(|name| name.kind != Kind::NODE);
        let namespaces: BTreeSet<_> = names.iter().map(|it| it.key.namespace.clone()).collect();
        for namespace in &namespaces {
            for kind in [Kind::RESOURCE_QUOTA, Kind::LIMIT_RANGE] {
                names.extend(snapshot.others_in(kind, namespace).map(|(name, _)| name.clone()));
            }
        }
        let namespaces =
            namespaces.iter().chain(self.pods.iter().map(|it| &it.pod.meta.key.namespace));
        names.extend(
            namespaces.map(|it| ObjectRef { kind: Kind::NAMESPACE, key: Key::cluster_scoped(it) }),
        );
        for history in self.histories.values() {
            names.extend(history.objects());
            let key = &history.workload.name.key;
            let claims = snapshot
                .others_in(Kind::PERSISTENT_VOLUME_CLAIM, &key.namespace)
                .map(|(name, _)| name);
            names.extend(
                claims.filter(|it| history.workload.is_volume_claim(&it.key.name)).cloned(),
            );
            if let Some(class) = &history.workload.pod.spec.priority_class_name {
                let name =
                    ObjectRef { kind: Kind::PRIORITY_CLASS, key: Key::cluster_scoped(class) };
                if snapshot.unlisted_kinds.contains(&name.kind) {
                    // Admission refuses a template that says otherwise than its class.
                    let PodSpec { priority, preemption_policy, .. } = &history.workload.pod.spec;
                    let policy = Some(preemption_policy).filter(|policy| !policy.is_empty());
                    let value = json!({"metadata": {"name": class}, "value": priority, "preemptionPolicy": policy});
                    self.objects.push(Object { name, value });
                } else if !class.starts_with("system-") {
                    names.insert(name);
                }
            }
        }
        for name in names {
            if let Some(json) = snapshot.json(&name) {
                self.objects.push(Object { value: json.parse()?, name });
            }
        }
        for it in &self.pods {
            let mut value: Value = it.json.parse()?;
            self.behaviour.script_present(it, &mut value, self.now);
            self.objects.push(Object {
                name: ObjectRef { kind: Kind::POD, key: it.pod.meta.key.clone() },
                value,
            });
        }
        Ok(())
    }

    /// A quota's status also covers what could not be seen; its namespace's pods, what it lacks.
    fn charge_quotas(
        &mut self,
        wanted: &[Object],
        other_pods: &[&SnapshotPod],
    ) -> Result<(), Error> {
        let quotas =
            self.objects.iter().chain(wanted).filter(|it| it.name.kind == Kind::RESOURCE_QUOTA);
        for Object { name: ObjectRef { key, .. }, value } in quotas {
            let quota: ResourceQuota = serde_json::from_str(&value.to_string())?;
            let is_near = |other: &Key| other.namespace == key.namespace;
            let charge = |name: &Text, pods: &mut dyn Iterator<Item = &SnapshotPod>| -> Quantity {
                let near = pods.filter(|it| is_near(&it.pod.meta.key));
                near.filter_map(|it| quota.charge_for(name, &it.spec.resources)).sum()
            };
            let foreign = quota.wanted.keys().map(|name| {
                let counted = self.objects.iter().map(|it| &it.name).filter(|it| {
                    AnyWorkload::is_kind(it.kind)
                        && is_near(&it.key)
                        && ResourceQuota::counts(name, it.kind)
                });
                let played = charge(name, &mut self.pods.iter().map(|it| &**it))
                    + Quantity::whole(counted.count() as u64);
                let rest = quota.used.get(name).map(|used| *used - played).unwrap_or_default();
                (name.clone(), rest.max(charge(name, &mut other_pods.iter().copied())))
            });
            self.foreign_usage.insert(key.clone(), foreign.collect());
        }
        Ok(())
    }
}

/// The other pods on their nodes. Most only take room, as no affinity links them with the workloads.
fn scheduler_cache(
    snapshot: &Snapshot,
    histories: &BTreeMap<ObjectRef, WorkloadHistory>,
    others: &[&SnapshotPod],
) -> Result<Cache, Error> {
    let active_sets =
        histories.values().flat_map(|it| it.sets.values()).filter(|set| set.wanted > 0);
    let workloads = active_sets.chain(histories.values().map(|it| &it.workload));
    let specs: Vec<_> = workloads.clone().map(|workload| workload.scheduling_spec()).collect();
    let terms: Vec<_> = specs.iter().flat_map(PodSchedulingSpec::terms).collect();
    let mut cache = Cache::default();
    for (pod, node) in others.iter().filter_map(|pod| Some((pod, pod.bound_node()?))) {
        let selects_ours =
            |term: &PodAffinityTerm| workloads.clone().any(|it| term.selects(it.template.labels()));
        if terms.iter().any(|term| term.selects(&pod.pod.meta.labels))
            || pod.spec.anti_affinity().iter().any(selects_ours)
        {
            cache.add_pod(&pod.pod.meta, &pod.spec, node);
        } else {
            cache.reserve(&pod.spec.resources, node);
        }
    }
    for (name, json) in snapshot.others_in(Kind::NAMESPACE, &Text::default()) {
        cache.set_namespace(
            &name.key.name,
            Some(&Encoded::json(json).metadata::<ObjectMeta>()?.labels),
        );
    }
    Ok(cache)
}

fn workloads_among(objects: &[Object]) -> Result<Vec<Arc<AnyWorkload>>, Error> {
    let workloads = objects.iter().filter(|object| AnyWorkload::is_kind(object.name.kind));
    workloads
        .map(|it| Ok(Arc::new(AnyWorkload::read(it.name.kind, &it.value.to_string())?)))
        .collect()
}

fn check_size(workloads: &[Arc<AnyWorkload>]) -> Result<(), Error> {
    let pods = workloads.iter().map(|it| u64::from(it.wanted)).sum::<u64>();
    if pods > MOST_PODS.into() {
        return Err(Error::TooLarge(format!(
            "these workloads ask for {pods} pods, and a forecast plays at most {MOST_PODS}"
        )));
    }
    Ok(())
}

/// A verdict of "completes" must hold under kube-controller-manager too.
pub(crate) fn settings() -> Settings {
    Settings { mimics_stock: true, ..Settings::default() }
}
