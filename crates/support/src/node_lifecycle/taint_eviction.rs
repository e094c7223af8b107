//! Deletes the pods that do not, or no longer, tolerate their node's NoExecute taints.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Event, Setup, Verb, Write};
use rollcall_objects::node::{NODES, Node, Taint, TaintEffect, Toleration};
use rollcall_objects::{Key, Kind, Source, Time};

use crate::views::{KUBELET_PODS, KubeletPod, OnNode};
use crate::waiters::wake_by;

pub(crate) struct TaintEviction;

impl Controller for TaintEviction {
    type Subject = KubeletPod;
    /// Since when the pod has been on borrowed time.
    type Memory = Option<Time>;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "taint-eviction-controller"
    }

    fn subjects(&self) -> Source<KubeletPod> {
        KUBELET_PODS
    }

    fn concerns(&self, pod: &KubeletPod) -> bool {
        pod.node.is_some() && !pod.meta.deleting
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::PatchStatus, Verb::Delete]);
        setup.watch(NODES, |change, wake| {
            let Some(node) = &change.new else { return };
            if change.old.iter().flat_map(|old| evicting(old)).ne(evicting(node)) {
                wake_by::<OnNode, _>(wake, node.meta.key.clone());
            }
        });
    }

    fn decide(
        &mut self,
        pod: &KubeletPod,
        since: &mut Option<Time>,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let name = pod.node.as_ref().filter(|_| !pod.meta.deleting);
        let node =
            name.and_then(|name| context.cluster.objects(NODES).get(&Key::cluster_scoped(name)));
        let taints = node.into_iter().flat_map(|node| evicting(node));
        let Some(seconds) =
            taints.filter_map(|it| tolerated_seconds(&pod.spec.tolerations, it)).min()
        else {
            *since = None;
            return Decision::default();
        };
        let due = since.get_or_insert(context.now).plus_seconds(seconds);
        if due > context.now {
            return Decision::revisit_at(due);
        }
        let message = "Taint manager: deleting due to NoExecute taint";
        let mark = pod.mark_as_disrupted("DeletionByTaintManager", message, context.now);
        let event = format!("Marking for deletion Pod {}", pod.meta.key);
        Decision {
            warning: Some(Event::normal("TaintManagerEviction", event)),
            ..Decision::write([mark.unwrap_or_else(|| Write::delete(Kind::POD, &pod.meta))])
        }
    }
}

fn evicting(node: &Node) -> impl Iterator<Item = &Taint> {
    node.taints.iter().filter(|taint| taint.effect == TaintEffect::NoExecute)
}

/// For how many seconds a pod may stay despite a taint; none for ever. The first toleration that
/// matches decides.
fn tolerated_seconds(tolerations: &[Toleration], taint: &Taint) -> Option<u32> {
    let Some(toleration) = tolerations.iter().find(|it| it.tolerates(taint)) else {
        return Some(0);
    };
    toleration.toleration_seconds.map(|seconds| seconds.max(0).try_into().unwrap_or(u32::MAX))
}
