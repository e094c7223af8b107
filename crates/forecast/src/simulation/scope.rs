//! Which workloads a simulation must play beside those of the manifests.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rollcall_objects::pod::PodSchedulingSpec;
use rollcall_objects::{Key, Kind, OwnerReference, Text};
use rollcall_scheduler::UnschedulableReason::{Other, ResourceClaim, Volume};
use serde_json::{Value, json};

use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::{AnyWorkload, Budgets, Snapshot, SnapshotNode, SnapshotPod, TypedWorkload};

/// Ties the pods of an owner that is not simulated to the ReplicaSet that stands in for it.
const STAND_IN_LABEL: &str = "rollcall/stand-in";

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// The workloads that may lose pods, or whose pods a budget counts.
    pub(super) bystanders: BTreeSet<ObjectRef>,
    /// The pods that are played without a controller.
    pub(super) loose_pods: BTreeSet<Key>,
    pub(crate) budgets: BTreeSet<ObjectRef>,
    /// For each ReplicaSet that stands in for a Job or a custom resource, that owner.
    pub(crate) stand_ins: BTreeMap<ObjectRef, OwnerReference>,
}

impl Scope {
    /// Takes in the workloads of these pods, their budgets, and whatever else those budgets count.
    /// Says whether that is more than it had.
    pub(super) fn widen(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        mut pods: BTreeSet<Key>,
    ) -> Result<bool, Error> {
        let size = self.bystanders.len() + self.loose_pods.len();
        let budgets = Budgets::of(snapshot, pods.iter().map(|key| &key.namespace))?;
        for (name, budget) in &budgets.all {
            if budget.pods.iter().any(|key| pods.contains(key)) {
                self.budgets.insert(name.clone());
                pods.extend(budget.pods.iter().cloned());
            }
        }
        let mut strangers = BTreeMap::new();
        for pod in pods.iter().filter_map(|key| snapshot.pods.get(key)) {
            let workload = snapshot
                .workload_of(pod)
                .filter(|owner| AnyWorkload::is_simulated(owner.name.kind));
            match (workload, pod.pod.meta.controller()) {
                (Some(workload), _) if !pod.pod.is_finished() => {
                    _ = self.bystanders.insert(workload.name.clone())
                }
                (None, Some(owner))
                    if pod.pod.is_active()
                        && !pod.belongs_to_its_node()
                        && !self.loose_pods.contains(&pod.pod.meta.key) =>
                {
                    strangers.insert(owner.uid.clone(), Arc::clone(pod));
                }
                _ => _ = self.loose_pods.insert(pod.pod.meta.key.clone()),
            }
        }
        strangers
            .values()
            .try_for_each(|pod| self.stand_in(Arc::make_mut(snapshot), &budgets, pod))?;
        Ok(self.bystanders.len() + self.loose_pods.len() > size)
    }

    /// Takes in the DaemonSets that are in mid-rollout. A lost node may free the turn that one was
    /// stuck on, and it then takes another pod down.
    pub(super) fn take_rolling_daemon_sets(&mut self, snapshot: &Snapshot) {
        let rolling = snapshot.workloads.values().filter(|workload| {
            matches!(&workload.kind, TypedWorkload::DaemonSet(set)
                if set.status.updated_number_scheduled < set.status.desired_number_scheduled)
        });
        self.bystanders.extend(rolling.map(|set| set.name.clone()));
    }

    /// Takes in the budgets of the pods that these workloads will make, which a drain may meet.
    pub(super) fn guard(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        workloads: &[Arc<AnyWorkload>],
    ) -> Result<(), Error> {
        let namespaces = workloads.iter().map(|workload| &workload.name.key.namespace);
        let (budgets, mut pods) = (Budgets::of(snapshot, namespaces)?, BTreeSet::new());
        let selecting = workloads.iter().flat_map(|workload| {
            budgets.selecting(&workload.name.key.namespace, &workload.pod_labels())
        });
        for (name, budget) in selecting.collect::<BTreeMap<_, _>>() {
            self.budgets.insert(name.clone());
            pods.extend(budget.pods.iter().cloned());
        }
        self.widen(snapshot, pods).map(drop)
    }

    /// Gives the pods of this pod's owner to a ReplicaSet, which replaces one with its like.
    fn stand_in(
        &mut self,
        snapshot: &mut Snapshot,
        budgets: &Budgets,
        model: &SnapshotPod,
    ) -> Result<(), Error> {
        let Some(owner) = model.pod.meta.controller() else { return Ok(()) };
        let (namespace, uid) =
            (&model.pod.meta.key.namespace, format!("stand-in-{}", self.stand_ins.len()));
        let name = ObjectRef::new(
            Kind::REPLICA_SET,
            namespace,
            format!("{}-{uid}", owner.name.chars().take(40).collect::<String>())
                .to_lowercase()
                .replace(['.', ':', '_'], "-"),
        );
        let reference = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name.key.name, "uid": uid, "controller": true});
        let adoption = json!({"metadata": {"labels": {STAND_IN_LABEL: uid}, "ownerReferences": [reference], "finalizers": null}});
        let siblings = snapshot.dependents(Kind::POD, namespace, [&owner.uid]);
        let siblings =
            siblings.iter().filter_map(|name| snapshot.pods.get(&name.key)).filter(|pod| {
                pod.pod.is_active()
                    && pod.pod.meta.controller().is_some_and(|own| own.uid == owner.uid)
            });
        let siblings: Vec<_> = siblings.cloned().collect();
        for pod in &siblings {
            let mut object: Value = pod.json.parse()?;
            json_patch::merge(&mut object, &adoption);
            snapshot.add(Kind::POD, &object.to_string())?;
        }
        let pod: Value = model.json.parse()?;
        let mut template =
            json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]});
        let reusable = json!({"nodeName": null, "restartPolicy": "Always", "activeDeadlineSeconds": null, "ephemeralContainers": null});
        json_patch::merge(
            &mut template,
            &json!({"metadata": {"labels": {STAND_IN_LABEL: uid}}, "spec": reusable}),
        );
        let mut budgets = budgets.selecting(namespace, &model.pod.meta.labels);
        if owner.kind == Kind::JOB.name()
            && budgets.any(|(_, budget)| budget.view.spec.share_of_owners().is_some())
        {
            self.keep_unsized(snapshot, model, &name.key)?;
        }
        let set = json!({
            "metadata": {"namespace": namespace, "name": name.key.name, "uid": uid, "creationTimestamp": model.pod.meta.created},
            "spec": {"replicas": siblings.len(), "selector": {"matchLabels": {STAND_IN_LABEL: uid}}, "template": template},
        });
        snapshot.add_as(name.clone(), &set.to_string())?;
        self.bystanders.insert(name.clone());
        self.stand_ins.insert(name, owner.clone());
        Ok(())
    }

    /// A budget that needs the size of a Job lets no pod go, but a stand-in has a size. So the Job
    /// keeps one pod, which takes no room.
    fn keep_unsized(
        &mut self,
        snapshot: &mut Snapshot,
        model: &SnapshotPod,
        key: &Key,
    ) -> Result<(), Error> {
        let pod: Value = model.json.parse()?;
        let (labels, owners) = (&pod["metadata"]["labels"], &pod["metadata"]["ownerReferences"]);
        let pod = json!({
            "metadata": {"namespace": key.namespace, "name": key.name, "uid": key.name, "labels": labels, "ownerReferences": owners},
            "spec": {"containers": [{"name": "main", "image": "none"}], "schedulingGates": [{"name": STAND_IN_LABEL}]},
            "status": {"phase": "Pending"},
        });
        self.loose_pods.insert(key.clone());
        snapshot.add(Kind::POD, &pod.to_string())
    }
}

/// The pods that a drain or the loss of these nodes takes from them.
pub(super) fn pods_on(snapshot: &Snapshot, nodes: &BTreeSet<&Text>) -> BTreeSet<Key> {
    let pods = snapshot.pods.values().filter(|pod| {
        pod.bound_node().is_some_and(|node| nodes.contains(node)) && !pod.belongs_to_its_node()
    });
    pods.map(|pod| pod.pod.meta.key.clone()).collect()
}

/// The pods that one of these could preempt.
pub(super) fn pods_below(snapshot: &Snapshot, preemptors: &[&PodSchedulingSpec]) -> BTreeSet<Key> {
    let preemptors: HashSet<_> = preemptors.iter().collect();
    let highest = |node: &SnapshotNode| {
        let suited = preemptors
            .iter()
            .filter(|spec| !spec.never_preempts && spec.constraints.selects(&node.info.node));
        suited.map(|spec| spec.priority).max()
    };
    let highest: BTreeMap<_, _> =
        snapshot.nodes.iter().map(|(name, node)| (name, highest(node))).collect();
    let pods = snapshot.pods.values().filter(|pod| {
        let limit = pod.bound_node().and_then(|node| *highest.get(node)?);
        pod.pod.is_active() && Some(pod.spec.priority) < limit
    });
    pods.map(|pod| pod.pod.meta.key.clone()).collect()
}

/// Of the other pods, those that hold a volume of the played ones, and those that wait for room on
/// their nodes and would take it as soon as it is free.
pub(super) fn rivals<'a>(
    snapshot: &Snapshot,
    played: &[Arc<SnapshotPod>],
    claims: &BTreeSet<Key>,
    others: &[&'a Arc<SnapshotPod>],
) -> Vec<&'a Arc<SnapshotPod>> {
    let hosts: BTreeSet<_> = played.iter().filter_map(|pod| pod.bound_node()).collect();
    let hosts: Vec<_> = hosts.into_iter().filter_map(|name| snapshot.nodes.get(name)).collect();
    let waits = |pod: &&Arc<SnapshotPod>| {
        let is_played = |reason: &_| !matches!(reason, &Other(_) | &Volume(_) | &ResourceClaim(_));
        pod.pod.is_active()
            && pod.spec.claims.is_empty()
            && pod.fit_error.as_ref().is_some_and(|error| error.reasons().all(is_played))
            && hosts.iter().any(|node| pod.spec.constraints.selects(&node.info.node))
    };
    let holds = |pod: &&Arc<SnapshotPod>| {
        let mut own = pod.spec.claims.iter().map(|claim| pod.pod.meta.key.sibling(claim));
        pod.bound_node().is_some() && own.any(|claim| claims.contains(&claim))
    };
    let others = || others.iter().copied();
    others().filter(holds).chain(others().filter(waits)).collect()
}
