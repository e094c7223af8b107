//! The views of nodes and of RuntimeClasses.

mod runtime_class;
mod taint;

use serde::Deserialize;

pub use self::runtime_class::{RuntimeClass, Scheduling};
pub use self::taint::{Taint, TaintEffect, Toleration};
use crate::codec::Decoder;
use crate::{ConditionStatus, Kind, ObjectMeta, ResourceList, Source, Text, Time, View, meta_in};

/// Nodes, as the workload controllers see them.
pub const NODES: Source<Node> = Source::new(Kind::NODE);
/// Nodes, as a scheduler or a kubelet sees them.
pub const NODE_INFOS: Source<NodeInfo> = Source::new(Kind::NODE);
/// RuntimeClasses.
pub const RUNTIME_CLASSES: Source<RuntimeClass> = Source::new(Kind::RUNTIME_CLASS);

/// The label that names a node's own topology domain.
pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
/// The label that names a node's zone.
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// A node's name, labels and taints. Its heartbeats change none of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// Its taints.
    pub taints: Vec<Taint>,
}

/// A node with its room and its health. Its heartbeats change none of this either.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeInfo {
    /// Its name, labels and taints.
    pub node: Node,
    /// Whether it is cordoned.
    pub is_unschedulable: bool,
    /// What it has.
    pub capacity: ResourceList,
    /// What pods may request of that.
    pub allocatable: ResourceList,
    /// Whether a kubelet has reported any condition.
    pub is_registered: bool,
    /// Whether it has a `Ready` condition that is not true.
    pub is_not_ready: bool,
    /// The NoSchedule taints that its conditions call for, whether or not it has them yet.
    pub condition_taints: Vec<Taint>,
    /// Its address within the cluster.
    pub internal_ip: Option<Text>,
}

impl View for Node {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        Ok(object.parse::<WireNode>()?.node())
    }
}

impl View for NodeInfo {
    meta_in!(node.meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        let wire = object.parse::<WireNode>()?;
        let Status { capacity, allocatable, conditions, addresses } = &wire.status;
        let internal = addresses.iter().find(|address| address.r#type == "InternalIP");
        let ready = conditions.iter().find(|condition| condition.r#type == "Ready");
        let called_for = Taint::BY_CONDITION.into_iter().filter(|(r#type, status, _)| {
            conditions.iter().any(|it| it.r#type == *r#type && it.status == *status)
        });
        Ok(Self {
            condition_taints: called_for.map(|(.., key)| Taint::no_schedule(key)).collect(),
            node: wire.node(),
            is_unschedulable: wire.spec.unschedulable,
            capacity: capacity.clone(),
            allocatable: allocatable.clone(),
            is_registered: !conditions.is_empty(),
            is_not_ready: ready.is_some_and(|ready| ready.status != ConditionStatus::True),
            internal_ip: internal.map(|internal| internal.address.clone()),
        })
    }
}

/// When a node's kubelet last reported.
pub fn last_heartbeat(node: &Decoder<'_>) -> Result<Option<Time>, serde_json::Error> {
    let wire = node.parse::<WireNode>()?;
    Ok(wire.status.conditions.iter().filter_map(|condition| condition.last_heartbeat_time).max())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireNode {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

impl WireNode {
    fn node(&self) -> Node {
        Node { meta: self.metadata.clone(), taints: self.spec.taints.clone() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Vec<Taint>,
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    capacity: ResourceList,
    allocatable: ResourceList,
    conditions: Vec<NodeCondition>,
    addresses: Vec<NodeAddress>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeCondition {
    r#type: Text,
    status: ConditionStatus,
    last_heartbeat_time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeAddress {
    r#type: Text,
    address: Text,
}
