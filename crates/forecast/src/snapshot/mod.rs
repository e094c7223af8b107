//! What matters of a cluster, at one instant.

mod history;
mod node;
mod pod;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::codec::Encoded;
use rollcall_objects::pod::PodFailure;
use rollcall_objects::{Key, Kind, Text, Time};
use serde::Deserialize;

pub(crate) use self::history::{PodRevision, WorkloadHistory};
pub(crate) use self::node::SnapshotNode;
pub(crate) use self::pod::SnapshotPod;
pub(crate) use self::workload::{AnyWorkload, TypedWorkload};
use crate::error::Error;
use crate::object::ObjectRef;

/// The objects of a cluster that bear on its rollouts.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) now: Time,
    /// ReplicaSets too, whoever owns them.
    pub(crate) workloads: BTreeMap<ObjectRef, Arc<AnyWorkload>>,
    pub(crate) pods: BTreeMap<Key, Arc<SnapshotPod>>,
    pub(crate) nodes: BTreeMap<Text, Arc<SnapshotNode>>,
    /// Every other kind, as JSON.
    pub(crate) others: BTreeMap<ObjectRef, Arc<str>>,
    /// The latest event of each reason, by the UID of the object that it is about.
    last_events: BTreeMap<(Text, Text), LastEvent>,
    /// Kinds of which nothing is known.
    pub(crate) unlisted_kinds: BTreeSet<Kind>,
    /// Workloads whose pods were brought up here, and so show no real start time.
    pub(crate) simulated: BTreeSet<ObjectRef>,
    /// What the reader should know of its gaps.
    pub(crate) warnings: Vec<String>,
}

/// A warning event, or an autoscaler's news.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LastEvent {
    involved_object: Involved,
    reason: Text,
    pub(crate) message: String,
    pub(crate) last_timestamp: Option<Time>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Involved {
    uid: Text,
}

impl Snapshot {
    /// The kinds that it keeps, beside events.
    pub const KINDS: [Kind; 16] = [
        Kind::STATEFUL_SET,
        Kind::JOB,
        Kind::CRON_JOB,
        Kind::POD_DISRUPTION_BUDGET,
        Kind::PERSISTENT_VOLUME_CLAIM,
        Kind::DEPLOYMENT,
        Kind::DAEMON_SET,
        Kind::REPLICA_SET,
        Kind::REPLICATION_CONTROLLER,
        Kind::CONTROLLER_REVISION,
        Kind::POD,
        Kind::NODE,
        Kind::NAMESPACE,
        Kind::RESOURCE_QUOTA,
        Kind::LIMIT_RANGE,
        Kind::PRIORITY_CLASS,
    ];

    /// An empty cluster at this time.
    pub fn new(now: Time) -> Self {
        let (workloads, pods, nodes, others, last_events, unlisted_kinds, simulated, warnings) =
            Default::default();
        Self {
            now,
            workloads,
            pods,
            nodes,
            others,
            last_events,
            unlisted_kinds,
            simulated,
            warnings,
        }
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
            Kind::POD => drop(self.pods.insert(name.key, Arc::new(SnapshotPod::read(json)?))),
            Kind::NODE => {
                drop(self.nodes.insert(name.key.name, Arc::new(SnapshotNode::read(json)?)))
            }
            Kind::EVENT => {
                let event: LastEvent = serde_json::from_str(json)?;
                let about = (event.involved_object.uid.clone(), event.reason.clone());
                let kept = self.last_events.entry(about).or_default();
                if kept.last_timestamp <= event.last_timestamp {
                    *kept = event;
                }
            }
            kind if AnyWorkload::is_kind(kind) => {
                self.workloads.insert(name, Arc::new(AnyWorkload::read(kind, json)?));
            }
            _ => drop(self.others.insert(name, json.into())),
        }
        Ok(())
    }

    /// Has the pods that lack a ConfigMap or a Secret start afresh, and says whether any did.
    pub(crate) fn supply_configuration(&mut self) -> bool {
        let lacks = |pod: &&mut Arc<SnapshotPod>| {
            matches!(pod.failure, Some(PodFailure::Configuration { .. }))
        };
        let mut has_any = false;
        for pod in self.pods.values_mut().filter(lacks).map(Arc::make_mut) {
            (pod.unready_since, pod.failure, has_any) = (Some(self.now), None, true);
        }
        has_any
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

    pub(crate) fn last_event(&self, uid: &Text, reason: &str) -> Option<&LastEvent> {
        self.last_events.get(&(uid.clone(), reason.into()))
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

    /// The pods of a workload that have not finished, each with its place in the history.
    pub(crate) fn pods_of<'a>(
        &'a self,
        history: &'a WorkloadHistory,
    ) -> impl Iterator<Item = (&'a SnapshotPod, PodRevision)> {
        let pods = self.pods_in(&history.workload.name.key.namespace);
        let running = pods.filter(|it| !it.pod.is_finished());
        running.filter_map(|it| Some((&**it, history.revision(&it.pod)?)))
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
