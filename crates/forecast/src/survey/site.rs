//! A node, as far as scheduling goes.

use rollcall_objects::{Key, Kind, Labels, Quantity, ResourceList, Text, Time};
use rollcall_support::{SIMULATED_LABEL, simulated_node};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Name, Resident};
use crate::change::Object;

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";

#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) name: Text,
    pub(crate) labels: Labels,
    pub(crate) allocatable: ResourceList,
    /// Whether its kubelet answers. If not, its pods neither start nor end.
    pub(crate) is_alive: bool,
    /// Its kubelet's last report.
    pub(crate) heard: Option<Time>,
    taints: Vec<Value>,
    is_cordoned: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Text,
    labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Vec<Value>,
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    capacity: ResourceList,
    allocatable: ResourceList,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: Text,
    status: Text,
    last_heartbeat_time: Option<Time>,
}

impl Site {
    /// What a node does not say of its room is taken to be plenty.
    pub(crate) fn read(json: &str) -> Result<Self, serde_json::Error> {
        let Wire { metadata: Metadata { name, labels }, spec, status } =
            serde_json::from_str(json)?;
        let hostname = labels.get(HOSTNAME).unwrap_or(&name);
        Ok(Self {
            labels: labels.with(HOSTNAME, hostname),
            allocatable: plenty().chain(status.capacity).chain(status.allocatable).collect(),
            is_alive: status
                .conditions
                .iter()
                .all(|it| it.r#type != "Ready" || it.status == "True"),
            heard: status.conditions.iter().filter_map(|it| it.last_heartbeat_time).max(),
            taints: spec.taints,
            is_cordoned: spec.unschedulable,
            name,
        })
    }

    /// A node in one of three zones, with these further labels and plenty of these resources too.
    pub(crate) fn roomy(
        name: &str,
        index: u32,
        labels: &Labels,
        resources: &[Text],
    ) -> Result<Self, serde_json::Error> {
        let mut node = simulated_node(name, index, Time::default());
        for (name, value) in labels.iter().filter(|(name, _)| **name != HOSTNAME) {
            node["metadata"]["labels"][&**name] = json!(value);
        }
        let more: Value = resources.iter().map(|name| (&**name, "1P")).collect();
        node["status"] = json!({"capacity": more});
        Self::read(&node.to_string())
    }

    /// Another node like it, with nothing on it.
    pub(crate) fn twin(&self, name: &str) -> Self {
        Self { name: name.into(), labels: self.labels.with(HOSTNAME, name), ..self.clone() }
    }

    /// Takes the room of a pod away.
    pub(crate) fn give_room(&mut self, pod: &Resident) {
        let one = (Text::from("pods"), Quantity::whole(1));
        for (name, amount) in pod.footprint.requests.iter().chain([(&one.0, &one.1)]) {
            if let Some(left) = self.allocatable.get_mut(name) {
                *left = (*left - *amount).max(Quantity::default());
            }
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.is_alive && !self.is_cordoned
    }

    pub(crate) fn object(&self) -> Object {
        Object {
            name: Name { kind: Kind::NODE, key: Key::global(&self.name) },
            value: self.manifest(),
        }
    }

    /// The node as the in-memory cluster has it.
    pub(crate) fn manifest(&self) -> Value {
        let labels = self.labels.iter().filter(|(name, _)| **name != SIMULATED_LABEL);
        let mut labels: Value = labels.map(|(name, value)| (&**name, &**value)).collect();
        let mut taints = self.taints.clone();
        if self.is_alive {
            labels[SIMULATED_LABEL] = json!("true");
        } else if taints.iter().all(|taint| taint["effect"] != "NoSchedule") {
            // The node lifecycle controller is about to add it.
            taints.push(json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}));
        }
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": self.name, "labels": labels},
            "spec": {"taints": taints, "unschedulable": self.is_cordoned},
            "status": {
                "allocatable": self.allocatable,
                "conditions": [{"type": "Ready", "status": if self.is_alive { "True" } else { "Unknown" }}],
            },
        })
    }
}

fn plenty() -> impl Iterator<Item = (Text, Quantity)> {
    let amounts =
        [("cpu", "10k"), ("memory", "1Pi"), ("ephemeral-storage", "1Pi"), ("pods", "100k")];
    amounts.into_iter().filter_map(|(name, amount)| Some((name.into(), amount.parse().ok()?)))
}
