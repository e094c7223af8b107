//! A node as the scheduler sees it.

use rollcall_objects::codec::Encoded;
use rollcall_objects::node::Node;
use rollcall_objects::pod::{Taint, TaintEffect};
use rollcall_objects::{Kind, ObjectMeta, ResourceList, Source, View};
use serde::Deserialize;

pub(super) const HOSTS: Source<Host> = Source::new(Kind::NODE);

#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub(super) struct Host {
    pub(super) node: Node,
    pub(super) allocatable: ResourceList,
    /// If it is cordoned, the taint that a pod must tolerate to come all the same.
    pub(super) cordon: Option<Taint>,
}

impl View for Host {
    fn decode(object: Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        object.decode()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.node.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.node.meta
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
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
    allocatable: ResourceList,
}

impl From<Wire> for Host {
    fn from(Wire { metadata, spec, status }: Wire) -> Self {
        let cordon = spec.unschedulable.then(|| Taint {
            key: "node.kubernetes.io/unschedulable".into(),
            value: "".into(),
            effect: TaintEffect::NoSchedule,
        });
        Self {
            node: Node { meta: metadata, taints: spec.taints },
            allocatable: status.allocatable,
            cordon,
        }
    }
}
