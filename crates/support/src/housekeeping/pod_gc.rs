//! Deletes the pods of nodes that are gone, and ends those without one, as no kubelet will.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::node::NODES;
use rollcall_objects::{Condition, ConditionStatus, DeleteOptions, Key, Kind, Source};
use serde_json::json;

use crate::views::{KUBELET_PODS, KubeletPod, OnNode};
use crate::waiters::wake_by;

pub(crate) struct PodGc;

impl Controller for PodGc {
    type Subject = KubeletPod;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "pod-garbage-collector-controller"
    }

    fn subjects(&self) -> Source<KubeletPod> {
        KUBELET_PODS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::PatchStatus, Verb::Delete]);
        setup.write(Kind::NODE, &[]);
        setup.watch(NODES, |change, wake| {
            let (Some(node), None) = (&change.old, &change.new) else { return };
            wake_by::<OnNode, _>(wake, node.meta.key.clone());
        });
    }

    fn decide(
        &mut self,
        pod: &KubeletPod,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let node = pod.node.as_ref().map(Key::cluster_scoped);
        let missing = node.filter(|node| context.cluster.objects(NODES).get(node).is_none());
        // Only finalizers keep it now, and a Job may be waiting for it to end.
        if matches!(pod.deletion, Some((_, 0)))
            && !pod.is_finished()
            && (missing.is_some() || pod.node.is_none())
        {
            let mut status = json!({"phase": "Failed"});
            if missing.is_some() {
                let cause = Condition::new(
                    "DisruptionTarget",
                    ConditionStatus::True,
                    "DeletionByPodGC",
                    "PodGC: node no longer exists",
                    context.now,
                );
                status["conditions"] = json!([cause]);
            }
            return Decision::write([Write::patch_status(
                Kind::POD,
                &pod.meta,
                json!({"status": status}),
            )]);
        }
        // Once its grace period is 0, only finalizers keep it.
        Decision::write(missing.filter(|_| !matches!(pod.deletion, Some((_, 0)))).map(|node| {
            let at_once =
                DeleteOptions { grace_period_seconds: Some(0), ..DeleteOptions::default() };
            Write::delete_with(Kind::POD, &pod.meta, at_once).after_reading(Kind::NODE, node)
        }))
    }
}
