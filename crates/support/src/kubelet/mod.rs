//! Simulated kubelets: they report that pods start and stop, and run nothing.

pub mod annotations;
mod status;
mod view;

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::{DeleteOptions, Key, Kind, NODES, Source, Text, Time};
use serde_json::{Value, json};

use self::status::State;
use self::view::HostedPod;

/// Marks the nodes whose kubelet is simulated. Pods on any other node are left alone.
const SIMULATED_LABEL: &str = "rollcall/simulated";

/// The manifest of a ready node that [`Kubelets`] serves.
pub fn simulated_node(name: &str) -> Value {
    let resources = json!({"cpu": "32", "memory": "128Gi", "pods": "110"});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {
            SIMULATED_LABEL: "true",
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
        }},
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        },
    })
}

/// The kubelets of all simulated nodes.
#[derive(Clone, Debug, Default)]
pub struct Kubelets {
    /// Images that cannot be pulled.
    pub broken_images: Vec<Text>,
}

impl Controller for Kubelets {
    type Subject = HostedPod;
    /// When the pod was first seen on its node.
    type Memory = Option<Time>;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "kubelet"
    }

    fn subjects(&self) -> Source<HostedPod> {
        Source::new(Kind::POD)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::PatchStatus, Verb::Delete]);
        setup.watch(NODES, |change, wake| {
            let (None, Some(node)) = (&change.old, &change.new) else { return };
            for pod in
                wake.subjects.iter().filter(|pod| pod.node.as_ref() == Some(&node.meta.key.name))
            {
                wake.subject(pod);
            }
        });
    }

    fn decide(
        &mut self,
        pod: &HostedPod,
        arrived: &mut Option<Time>,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let node = pod
            .node
            .as_ref()
            .and_then(|name| context.cluster.objects(NODES).get(&Key::global(name)));
        if node.is_none_or(|node| node.meta.labels.get(SIMULATED_LABEL).is_none()) {
            return Decision::default();
        }
        match pod.stops_at() {
            Some(time) if time > context.now => Decision::revisit_at(time),
            Some(_) if pod.awaits_kubelet_to_delete() => {
                let options =
                    DeleteOptions { grace_period_seconds: Some(0), ..DeleteOptions::default() };
                Decision::write([Write::delete_with(Kind::POD, &pod.meta, options)])
            }
            Some(_) => Decision::default(),
            None => self.run(pod, *arrived.get_or_insert(context.now), context.now),
        }
    }
}

impl Kubelets {
    fn run(&self, pod: &HostedPod, arrived: Time, now: Time) -> Decision<Infallible> {
        let starts_at = arrived.plus_seconds(pod.script.start_seconds);
        let has_started = matches!(pod.state, Some(State::Running { .. })) || starts_at <= now;
        let state = match pod.state {
            Some(ended @ (State::Failed | State::Succeeded)) => ended,
            _ if pod.script.fails => State::Failed,
            _ if pod.containers.iter().any(|it| self.broken_images.contains(&it.image)) => {
                State::PullFailing
            }
            _ if has_started => State::Running { is_ready: pod.script.turns_ready },
            _ => State::Creating,
        };
        let write =
            || Write::patch_status(Kind::POD, &pod.meta, status::patch(pod, state, arrived, now));
        Decision {
            status: (pod.state != Some(state)).then(write),
            revisit: (state == State::Creating).then_some(starts_at),
            ..Decision::default()
        }
    }
}
