//! Simulated kubelets: they report that pods start and stop, and run nothing.

pub mod annotations;
mod nodes;
mod registration;
mod script;
mod stage;
mod status;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::node::{NODE_INFOS, NodeInfo};
use rollcall_objects::pod::{Container, PodPhase};
use rollcall_objects::{DeleteOptions, Key, Kind, Source, Text, Time};
use wildmatch::WildMatch;

use self::nodes::Addresses;
pub use self::nodes::{SIMULATED_LABEL, simulated_node};
pub(crate) use self::registration::NodeRegistration;
use self::script::Script;
use self::stage::PodStage;
use self::status::Status;
use crate::views::{KUBELET_PODS, KubeletPod};

/// The exit code of a process that SIGTERM has ended.
const TERMINATED: u8 = 143;

/// The kubelets of all simulated nodes.
#[derive(Default)]
pub(crate) struct Kubelets {
    broken_images: Vec<WildMatch>,
    addresses: Addresses,
    /// Pods whose node is not known, or not simulated.
    strangers: BTreeSet<Key>,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// When the pod's present containers were asked for, to the millisecond.
    arrived: Option<Time>,
    is_pulling: bool,
    crashing_since: Option<Time>,
}

impl Controller for Kubelets {
    type Subject = KubeletPod;
    type Memory = Memory;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "kubelet"
    }

    fn subjects(&self) -> Source<KubeletPod> {
        KUBELET_PODS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::PatchStatus, Verb::Delete]);
        setup.watch(KUBELET_PODS, pod_changed);
        setup.watch(NODE_INFOS, |change, wake| {
            if change.new.as_ref().is_some_and(|node| nodes::is_simulated(node)) {
                for key in std::mem::take(&mut wake.controller.strangers) {
                    wake.subjects.get(&key).map(|pod| wake.subject(pod));
                }
            }
        });
    }

    fn decide(
        &mut self,
        pod: &KubeletPod,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let Some(name) = &pod.node else { return Decision::default() };
        let node = context.cluster.objects(NODE_INFOS).get(&Key::cluster_scoped(name));
        let Some(node) = node.filter(|node| nodes::is_simulated(node)) else {
            self.strangers.insert(pod.meta.key.clone());
            return Decision::default();
        };
        let script = Script::read(pod);
        match pod.deletion {
            // Only finalizers keep it now, and its containers are gone.
            Some((_, 0)) if !pod.is_finished() => {
                // A task that is cut short has not done its work.
                let stage = PodStage::Ended(if script.run.is_some() { TERMINATED } else { 0 });
                self.summary(pod, node, stage, context.now, context.now)
            }
            Some((_, 0)) => Decision::default(),
            Some((deadline, grace_seconds)) => {
                stop(pod, script.stop, deadline, grace_seconds, context.now)
            }
            None if pod.is_finished() => Decision::default(),
            None => self.run(pod, node, script, memory, context.now),
        }
    }
}

impl Kubelets {
    pub(crate) fn new(broken_images: &[String]) -> Self {
        Self {
            broken_images: broken_images.iter().map(|it| WildMatch::new(it)).collect(),
            ..Self::default()
        }
    }

    fn run(
        &mut self,
        pod: &KubeletPod,
        node: &NodeInfo,
        script: Script,
        memory: &mut Memory,
        now: Time,
    ) -> Decision<Infallible> {
        let mut containers = pod.spec.all_containers();
        // A pod that was loaded as running has its images already.
        let must_pull = pod.summary.phase != PodPhase::Running || pod.summary.is_outdated;
        let unpullable = containers.find(|it| must_pull && self.is_broken(it));
        if std::mem::replace(&mut memory.is_pulling, unpullable.is_some()) {
            memory.arrived = Some(now);
        }
        let arrived = *memory.arrived.get_or_insert(pod.start_time.map_or(now, |it| it.min(now)));
        let started = arrived + script.start;
        let has_started = started <= now || pod.summary.phase == PodPhase::Running;
        let end = script.run.map(|run| started + run);
        let exit =
            end.filter(|end| *end <= now).map(|_| script.exit_code).or(script.crashes.then_some(1));
        memory.crashing_since =
            (exit.is_some() && has_started).then(|| memory.crashing_since.unwrap_or(now));

        let (stage, revisit) = match (unpullable, memory.crashing_since) {
            _ if script.fails => (PodStage::Evicted, None),
            (Some(container), _) => (PodStage::Unpullable(container), None),
            _ if !has_started => (PodStage::Creating, Some(started)),
            _ if exit == Some(0) && !script.crashes => (PodStage::Ended(0), None),
            (_, Some(since)) => PodStage::crashing(pod, exit.unwrap_or(1).max(1), since, now),
            (_, None) => PodStage::running(pod, script.stays_unready, started.min(now), now),
        };
        let revisit = revisit.into_iter().chain(end.filter(|end| *end > now)).min();
        let complaint = script.complaint.map(|it| Event::warning("InvalidAnnotation", it));
        Decision {
            revisit,
            warning: complaint.or_else(|| stage.warning(pod, script.stays_unready)),
            ..self.summary(pod, node, stage, arrived, now)
        }
    }

    fn summary(
        &mut self,
        pod: &KubeletPod,
        node: &NodeInfo,
        stage: PodStage<'_>,
        arrived: Time,
        now: Time,
    ) -> Decision<Infallible> {
        let summary = stage.summary(pod);
        if summary == pod.summary {
            return Decision::default();
        }
        let own_address =
            || if pod.spec.host_network { node.internal_ip.clone() } else { self.addresses.next() };
        let ip: Option<Text> = pod.ip.clone().or_else(own_address);
        let status = Status {
            pod,
            stage,
            summary,
            ip: ip.as_ref(),
            host_ip: node.internal_ip.as_ref(),
            arrived,
            now,
        };
        Decision {
            status: Some(Write::patch_status(Kind::POD, &pod.meta, status.patch())),
            ..Decision::default()
        }
    }

    fn is_broken(&self, container: &Container) -> bool {
        self.broken_images.iter().any(|pattern| pattern.matches(&container.image))
    }
}

/// Deletes a pod for good once its containers have stopped, or its grace period is over.
fn stop(
    pod: &KubeletPod,
    takes: Duration,
    deadline: Time,
    grace_seconds: i64,
    now: Time,
) -> Decision<Infallible> {
    let began =
        Time::from_unix_ms(deadline.unix_ms().saturating_sub(grace_seconds.saturating_mul(1000)));
    let stopped = (began + takes).min(deadline);
    if stopped > now && !takes.is_zero() {
        return Decision::revisit_at(stopped);
    }
    let at_once = DeleteOptions { grace_period_seconds: Some(0), ..DeleteOptions::default() };
    Decision::write([Write::delete_with(Kind::POD, &pod.meta, at_once)])
}

fn pod_changed(change: &Change<KubeletPod>, wake: &mut Wake<'_, Kubelets>) {
    let kubelets = &mut *wake.controller;
    match (&change.old, &change.new) {
        (_, Some(new)) => kubelets.addresses.in_use.extend(new.ip.clone()),
        (Some(gone), None) => {
            kubelets.strangers.remove(&gone.meta.key);
            gone.ip.as_ref().map(|ip| kubelets.addresses.in_use.remove(ip));
        }
        (None, None) => {}
    }
}
