//! Gives a bare node that is labelled as simulated the status that its kubelet would register.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::node::{NODE_INFOS, NodeInfo, Taint, TaintEffect};
use rollcall_objects::{Kind, Source};

use super::nodes::{index_of, is_simulated, registration};
use crate::node_lifecycle::set_taints;

#[derive(Default)]
pub(crate) struct NodeRegistration {
    last_index: u32,
}

impl Controller for NodeRegistration {
    type Subject = NodeInfo;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "kubelet"
    }

    fn subjects(&self) -> Source<NodeInfo> {
        NODE_INFOS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::NODE, &[Verb::Patch, Verb::PatchStatus]);
    }

    fn decide(
        &mut self,
        node: &NodeInfo,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        if !is_simulated(node) || node.is_not_ready {
            return Decision::default();
        }
        if node.is_registered {
            // Admission adds this taint, and the node lifecycle controller may be off.
            let mut taints = node.node.taints.clone();
            taints.retain(|it| it.key != Taint::NOT_READY || it.effect != TaintEffect::NoSchedule);
            return Decision::write(set_taints(node, &taints));
        }
        let taken = context.cluster.objects(NODE_INFOS).iter().filter_map(|it| index_of(it));
        self.last_index = taken.fold(self.last_index, u32::max) + 1;
        let patch = registration(node, self.last_index, context.now);
        Decision::write([Write::patch_status(Kind::NODE, &node.node.meta, patch)])
    }
}
