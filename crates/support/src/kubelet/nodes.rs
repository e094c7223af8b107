//! Simulated nodes, and the addresses of their pods. Nothing answers at any of them.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use rollcall_objects::node::NodeInfo;
use rollcall_objects::schema::Schema;
use rollcall_objects::{Text, Time};
use serde_json::{Value, json};

/// Marks the nodes whose kubelet is simulated. Pods on any other node are left alone.
pub const SIMULATED_LABEL: &str = "rollcall/simulated";

const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
/// 10.224.0.0/12 is for nodes, and 10.240.0.0/12 for pods.
const NODE_NETWORK: u32 = 0x0ae0_0000;
const POD_NETWORK: u32 = 0x0af0_0000;
const NETWORK_SIZE: u32 = 1 << 20;

/// The manifest of a ready, simulated node. Its `index` picks its zone and its address.
pub fn simulated_node(name: &str, index: u32, now: Time) -> Value {
    let resources =
        json!({"cpu": "32", "memory": "128Gi", "ephemeral-storage": "1Ti", "pods": "110"});
    let address = Ipv4Addr::from(NODE_NETWORK + index % (NETWORK_SIZE - 1) + 1).to_string();
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {
            SIMULATED_LABEL: "true",
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "topology.kubernetes.io/region": "simulated",
            "topology.kubernetes.io/zone": ZONES[index as usize % ZONES.len()],
        }},
        "status": {
            "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}],
            "capacity": resources,
            "allocatable": resources,
            "conditions": [{
                "type": "Ready", "status": "True", "reason": "KubeletReady", "message": "simulated by rollcall",
                "lastHeartbeatTime": now, "lastTransitionTime": now,
            }],
            "nodeInfo": {
                "kubeletVersion": Schema::get().release, "operatingSystem": "linux", "architecture": "amd64",
                "osImage": "simulated", "containerRuntimeVersion": "none://0",
            },
        },
    })
}

pub(super) fn is_simulated(info: &NodeInfo) -> bool {
    info.node.meta.labels.get(SIMULATED_LABEL).is_some()
}

/// The patch that makes a node the [`simulated_node`] of this index, but for what it has already.
pub(super) fn registration(info: &NodeInfo, index: u32, now: Time) -> Value {
    let mut node = simulated_node(&info.node.meta.key.name, index, now);
    for (name, value) in info.node.meta.labels.iter() {
        node["metadata"]["labels"][&**name] = json!(value);
    }
    for (name, amount) in &info.capacity {
        node["status"]["capacity"][&**name] = json!(amount);
        node["status"]["allocatable"][&**name] = json!(amount);
    }
    node
}

/// The index that a node's address stands for, if it is one of ours.
pub(super) fn index_of(info: &NodeInfo) -> Option<u32> {
    let address = u32::from(info.internal_ip.as_ref()?.parse::<Ipv4Addr>().ok()?);
    address.checked_sub(NODE_NETWORK + 1).filter(|index| *index < NETWORK_SIZE)
}

/// Hands out pod addresses in turn, so that none comes back soon.
#[derive(Default)]
pub(super) struct Addresses {
    pub(super) in_use: HashSet<Text>,
    handed_out: u32,
}

impl Addresses {
    pub(super) fn next(&mut self) -> Option<Text> {
        (0..NETWORK_SIZE).find_map(|_| {
            self.handed_out = (self.handed_out + 1) % NETWORK_SIZE;
            let address = Ipv4Addr::from(POD_NETWORK + self.handed_out);
            let text = Text::from(address.to_string());
            (!matches!(address.octets(), [.., 0 | 255]) && !self.in_use.contains(&text))
                .then_some(text)
        })
    }
}
