//! What matters of a cluster, at one instant.

mod autoscaler;
mod budgets;
mod dependents;
mod events;
mod history;
mod manager;
mod needs;
mod node;
mod pod;
mod priority;
mod release;
mod selectors;
mod slim;
mod visibility;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::Reply;
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Key, Kind, ObjectMeta, Text, Time};

pub(crate) use self::autoscaler::Autoscaler;
pub(crate) use self::budgets::Budgets;
use self::dependents::Dependents;
use self::events::Events;
pub(crate) use self::history::{PodRevision, StoredRevision, WorkloadHistory};
pub(crate) use self::needs::{ASSUMED_CLASS, Needs, data_keys};
pub(crate) use self::node::SnapshotNode;
pub(crate) use self::pod::{PodReader, SnapshotPod, belongs_to_its_node};
pub(crate) use self::selectors::SelectorIndex;
pub use self::visibility::Lookup;
use self::visibility::Visibility;
pub(crate) use self::visibility::{Presence, Source};
pub(crate) use self::workload::{AnyWorkload, TypedWorkload, exceeds_deadline};
use crate::error::Error;
use crate::object::{Object, ObjectRef};

/// The objects of a cluster that bear on its rollouts.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub(crate) now: Time,
    /// What to call the cluster.
    pub(crate) name: String,
    pub(crate) source: Source,
    visibility: Visibility,
    /// ReplicaSets too, whoever owns them.
    pub(crate) workloads: BTreeMap<ObjectRef, Arc<AnyWorkload>>,
    pub(crate) pods: BTreeMap<Key, Arc<SnapshotPod>>,
    pub(crate) nodes: BTreeMap<Text, Arc<SnapshotNode>>,
    /// Every other kind, as JSON.
    pub(crate) others: BTreeMap<ObjectRef, Arc<str>>,
    events: Events,
    dependents: Dependents,
    /// For each workload, the autoscalers that have had it as their target.
    autoscalers: BTreeMap<ObjectRef, BTreeSet<ObjectRef>>,
    /// Kinds of which nothing is known.
    pub(crate) unlisted_kinds: BTreeSet<Kind>,
    /// Workloads whose pods were brought up here, and so show no real start time.
    pub(crate) simulated: BTreeSet<ObjectRef>,
    /// Those of them that exist, with pods that could not be seen, and whether their status tells
    /// of trouble.
    pub(crate) assumed_whole: BTreeMap<ObjectRef, bool>,
    /// The objects that come from plain manifests.
    pub(crate) declared: BTreeSet<ObjectRef>,
    /// The keys that a change has taken out of ConfigMaps and Secrets.
    pub(crate) dropped_keys: BTreeSet<(ObjectRef, Text)>,
    /// What the server said to a dry run of each object of a change.
    pub(crate) dry_runs: BTreeMap<ObjectRef, Reply>,
    /// What it said to a dry run of a pod of each workload, and that pod as it was sent.
    pub(crate) pod_dry_runs: BTreeMap<ObjectRef, (String, Reply)>,
    /// What the reader should know of its gaps.
    pub(crate) warnings: Vec<String>,
}

impl Snapshot {
    /// What admission, the scheduler and autoscalers go by.
    pub const SURROUNDINGS: [Kind; 15] = [
        Kind::NAMESPACE,
        Kind::PRIORITY_CLASS,
        Kind::RUNTIME_CLASS,
        Kind::RESOURCE_QUOTA,
        Kind::LIMIT_RANGE,
        Kind::HORIZONTAL_POD_AUTOSCALER,
        Kind::POD_DISRUPTION_BUDGET,
        Kind::PERSISTENT_VOLUME_CLAIM,
        Kind::PERSISTENT_VOLUME,
        Kind::STORAGE_CLASS,
        Kind::CSI_DRIVER,
        Kind::VALIDATING_ADMISSION_POLICY,
        Kind::VALIDATING_ADMISSION_POLICY_BINDING,
        Kind::MUTATING_WEBHOOK_CONFIGURATION,
        Kind::VALIDATING_WEBHOOK_CONFIGURATION,
    ];

    /// The kinds that bear on rollouts, beside events and whatever pods refer to.
    pub(crate) fn kinds() -> impl Iterator<Item = Kind> {
        let others = [Kind::CRON_JOB, Kind::CONTROLLER_REVISION, Kind::POD, Kind::NODE];
        AnyWorkload::KINDS.into_iter().chain(others).chain(Self::SURROUNDINGS)
    }

    /// An empty cluster at this time. Kubernetes' times have whole seconds, and so a fraction would
    /// only make one forecast differ from the next.
    pub fn new(now: Time) -> Self {
        Self { now: now.whole_seconds(), ..Self::default() }
    }

    /// Gives the cluster the name by which a forecast calls it.
    pub fn set_name(&mut self, name: String) {
        self.name = name;
    }

    /// Takes one object as its server gave it, in place of any of its name.
    pub fn add(&mut self, kind: Kind, json: &str) -> Result<(), Error> {
        let name = ObjectRef { kind, key: Encoded::json(json).identity()?.key };
        self.add_as(name, json)
    }

    pub(crate) fn add_as(&mut self, name: ObjectRef, json: &str) -> Result<(), Error> {
        self.keep(name.clone(), json).map_err(|cause| Error::of(name, cause))
    }

    /// Notes that nothing is known of a kind.
    pub fn miss(&mut self, kind: Kind) {
        self.unlisted_kinds.insert(kind);
    }

    /// Notes something that its reader should know.
    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// What its reader should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The namespaces in which it has an object of a kind other than a pod or a workload.
    pub fn namespaces_with(&self, kind: Kind) -> BTreeSet<Text> {
        self.all_of(kind).map(|(name, _)| name.key.namespace.clone()).collect()
    }

    /// What can be explained, with or without the ReplicaSets of Deployments.
    pub fn names(&self, with_replica_sets: bool) -> impl Iterator<Item = &ObjectRef> {
        let all =
            self.workloads.values().filter(move |it| with_replica_sets || !it.is_in_deployment());
        let podless = self
            .others
            .keys()
            .filter(|it| matches!(it.kind, Kind::CRON_JOB | Kind::POD_DISRUPTION_BUDGET));
        all.map(|it| &it.name).chain(podless)
    }

    fn keep(&mut self, name: ObjectRef, json: &str) -> Result<(), serde_json::Error> {
        match name.kind {
            Kind::POD => self.add_pod(name.key, SnapshotPod::read(json)?),
            Kind::NODE => {
                drop(self.nodes.insert(name.key.name, Arc::new(SnapshotNode::read(json)?)))
            }
            Kind::EVENT => self.events.add(json)?,
            kind if AnyWorkload::is_kind(kind) => {
                let workload = AnyWorkload::read(kind, json)?;
                self.dependents.add(&name, &workload.meta);
                self.workloads.insert(name, Arc::new(workload));
            }
            _ => self.add_other(name, json),
        }
        Ok(())
    }

    pub(crate) fn add_pod(&mut self, key: Key, pod: SnapshotPod) {
        let name = ObjectRef { kind: Kind::POD, key };
        self.dependents.add(&name, &pod.pod.meta);
        self.pods.insert(name.key, Arc::new(pod));
    }

    /// One that cannot be read is an error only for a workload that may need it.
    fn add_other(&mut self, name: ObjectRef, json: &str) {
        if name.kind == Kind::CONTROLLER_REVISION {
            self.dependents.add(&name, &Encoded::json(json).metadata().unwrap_or_default());
        } else if name.kind == Kind::HORIZONTAL_POD_AUTOSCALER
            && let Some(target) = Autoscaler::target_of(&name.key, json)
        {
            self.autoscalers.entry(target).or_default().insert(name.clone());
        }
        self.others.insert(name, json.into());
    }

    /// Takes an object of a change, in place of any of its name.
    pub(crate) fn apply(&mut self, Object { name, value }: &Object) -> Result<(), Error> {
        let json = value.to_string();
        let is_data = matches!(name.kind, Kind::CONFIG_MAP | Kind::SECRET);
        if let Some(before) = self.others.get(name).filter(|_| is_data) {
            let dropped = &data_keys(before)? - &data_keys(&json)?;
            self.dropped_keys.extend(dropped.into_iter().map(|key| (name.clone(), key)));
        }
        self.add_as(name.clone(), &json)
    }

    /// An object other than a pod, as JSON.
    pub(crate) fn json(&self, name: &ObjectRef) -> Option<Arc<str>> {
        match name.kind {
            Kind::NODE => {
                self.nodes.get(&name.key.name).map(|it| it.object().value.to_string().into())
            }
            _ => self.workloads.get(name).map(|it| &it.json).or(self.others.get(name)).cloned(),
        }
    }

    pub(crate) fn pods_in<'a>(
        &'a self,
        namespace: &Text,
    ) -> impl Iterator<Item = &'a Arc<SnapshotPod>> {
        let from = self.pods.range(Key::new(namespace, "")..);
        from.take_while(move |(key, _)| key.namespace == *namespace).map(|(_, pod)| pod)
    }

    pub(crate) fn workloads_in<'a>(
        &'a self,
        kind: Kind,
        namespace: &Text,
    ) -> impl Iterator<Item = &'a Arc<AnyWorkload>> {
        within(&self.workloads, kind, namespace).map(|(_, workload)| workload)
    }

    pub(crate) fn others_in<'a>(
        &'a self,
        kind: Kind,
        namespace: &Text,
    ) -> impl Iterator<Item = (&'a ObjectRef, &'a Arc<str>)> {
        within(&self.others, kind, namespace)
    }

    /// The objects of a kind in every namespace.
    pub(crate) fn all_of(&self, kind: Kind) -> impl Iterator<Item = (&ObjectRef, &Arc<str>)> {
        let from = self.others.range(ObjectRef { kind, key: Key::default() }..);
        from.take_while(move |(name, _)| name.kind == kind)
    }

    /// The workload that controls a pod, through its ReplicaSet if that is a Deployment's.
    pub(crate) fn workload_of(&self, pod: &SnapshotPod) -> Option<&Arc<AnyWorkload>> {
        let owner = self.controller_of(&pod.pod.meta)?;
        self.controller_of(&owner.meta).filter(|_| owner.is_in_deployment()).or(Some(owner))
    }

    pub(crate) fn controller_of(&self, object: &ObjectMeta) -> Option<&Arc<AnyWorkload>> {
        let owner = object.controller()?;
        let kind = AnyWorkload::KINDS.into_iter().find(|kind| owner.kind == kind.name())?;
        let name = ObjectRef { kind, key: object.key.sibling(&owner.name) };
        self.workloads.get(&name).filter(|workload| workload.meta.uid == owner.uid)
    }
}

fn within<'a, T>(
    all: &'a BTreeMap<ObjectRef, T>,
    kind: Kind,
    namespace: &Text,
) -> impl Iterator<Item = (&'a ObjectRef, &'a T)> {
    let from = all.range(ObjectRef { kind, key: Key::new(namespace, "") }..);
    from.take_while(move |(name, _)| name.kind == kind && name.key.namespace == *namespace)
}

/// The objects of a kind and a namespace whose names begin alike.
pub(crate) fn with_prefix<T>(
    all: &BTreeMap<ObjectRef, T>,
    prefix: ObjectRef,
) -> impl Iterator<Item = (&ObjectRef, &T)> {
    all.range(&prefix..)
        .take_while(move |(name, _)| name.kind == prefix.kind && has_prefix(&name.key, &prefix.key))
}

pub(crate) fn has_prefix(key: &Key, prefix: &Key) -> bool {
    key.namespace == prefix.namespace && key.name.starts_with(&*prefix.name)
}
