//! A node, as far as scheduling goes.

use rollcall_objects::codec::Decoder;
use rollcall_objects::node::{HOSTNAME_LABEL, NodeInfo, Taint, TaintEffect, last_heartbeat};
use rollcall_objects::pod::PodResources;
use rollcall_objects::{Key, Kind, Labels, Quantity, Text, Time, View};
use rollcall_support::{SIMULATED_LABEL, simulated_node};
use serde_json::json;

use crate::object::{Object, ObjectRef};

/// What a node does not say of its room is taken to be this much.
const PLENTY: [(&str, u64); 4] =
    [("cpu", 10_000), ("memory", 1 << 50), ("ephemeral-storage", 1 << 50), ("pods", 100_000)];

/// How the taints begin that tell of a node's state, and not of its pool.
const PASSING_TAINTS: [&str; 4] = [
    "node.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupt",
];

#[derive(Clone)]
pub(crate) struct SnapshotNode {
    /// If it is not ready, its pods neither start nor end.
    pub(crate) info: NodeInfo,
    pub(crate) last_heartbeat: Option<Time>,
}

impl SnapshotNode {
    pub(crate) fn read(json: &str) -> Result<Self, serde_json::Error> {
        let object = Decoder::new(json);
        let mut info = NodeInfo::decode(&object, None)?;
        let meta = &mut info.node.meta;
        meta.labels = meta
            .labels
            .with(HOSTNAME_LABEL, meta.labels.get(HOSTNAME_LABEL).unwrap_or(&meta.key.name));
        info.allocatable = plenty().chain(info.capacity.clone()).chain(info.allocatable).collect();
        Ok(Self { info, last_heartbeat: last_heartbeat(&object)? })
    }

    /// A node in one of three zones, with these further labels and plenty of these resources too.
    pub(crate) fn unlimited(
        name: &str,
        index: u32,
        labels: &Labels,
        resources: &[&Text],
    ) -> Result<Self, serde_json::Error> {
        let mut info = Self::read(&simulated_node(name, index, Time::default()).to_string())?.info;
        let more = labels.iter().filter(|(name, _)| **name != HOSTNAME_LABEL);
        info.node.meta.labels = info.node.meta.labels.iter().chain(more).collect();
        let extended =
            resources.iter().map(|name| (Text::clone(name), Quantity::whole(10_u64.pow(15))));
        info.allocatable = plenty().chain(extended).collect();
        Ok(Self { info, last_heartbeat: None })
    }

    pub(crate) fn name(&self) -> &Text {
        &self.info.node.meta.key.name
    }

    /// A new node like it: open, and with nothing on it.
    pub(crate) fn copy_named(&self, name: &str) -> Self {
        let mut copy = self.clone();
        let meta = &mut copy.info.node.meta;
        (meta.key, meta.labels) =
            (Key::cluster_scoped(name), meta.labels.with(HOSTNAME_LABEL, name));
        copy.info.is_unschedulable = false;
        copy.info
            .node
            .taints
            .retain(|taint| !PASSING_TAINTS.iter().any(|prefix| taint.key.starts_with(prefix)));
        copy
    }

    /// Takes the room of a pod away.
    pub(crate) fn subtract(&mut self, pod: &PodResources) {
        let one = (Text::from("pods"), Quantity::whole(1));
        for (name, amount) in pod.requests.iter().chain([(&one.0, &one.1)]) {
            if let Some(left) = self.info.allocatable.get_mut(name) {
                *left = (*left - *amount).max(Quantity::default());
            }
        }
    }

    /// The node as the in-memory cluster has it. Only one that is ready gets a simulated kubelet.
    pub(crate) fn object(&self) -> Object {
        let NodeInfo { node, allocatable, is_unschedulable, is_not_ready, .. } = &self.info;
        let mut labels: Labels =
            node.meta.labels.iter().filter(|(name, _)| **name != SIMULATED_LABEL).collect();
        let mut taints = node.taints.clone();
        if !is_not_ready {
            labels = labels.with(SIMULATED_LABEL, "true");
        } else if taints.iter().all(|taint| taint.effect != TaintEffect::NoSchedule) {
            // The node lifecycle controller is about to add it.
            taints.push(Taint::no_schedule(Taint::NOT_READY));
        }
        let ready =
            json!({"type": "Ready", "status": if *is_not_ready { "Unknown" } else { "True" }});
        let value = json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": self.name(), "labels": labels},
            "spec": {"taints": taints, "unschedulable": is_unschedulable},
            "status": {"allocatable": allocatable, "conditions": [ready]},
        });
        Object { name: ObjectRef { kind: Kind::NODE, key: node.meta.key.clone() }, value }
    }
}

fn plenty() -> impl Iterator<Item = (Text, Quantity)> {
    PLENTY.into_iter().map(|(name, amount)| (name.into(), Quantity::whole(amount)))
}
