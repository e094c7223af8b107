//! Simulated kubelets: they report that pods start and stop, and run nothing.

mod attachments;
mod nodes;
mod references;
mod registration;
mod script;
mod stage;
mod status;
mod termination;
mod writers;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::node::{NODE_INFOS, NodeInfo};
use rollcall_objects::pod::{Container, PodPhase};
use rollcall_objects::{Key, Kind, Source, Text, Time};
use wildmatch::WildMatch;

use self::attachments::Attachments;
use self::nodes::Addresses;
pub use self::nodes::{SIMULATED_LABEL, simulated_node};
pub use self::references::ROOT_CA_BUNDLE;
use self::references::{Findings, References};
pub(crate) use self::registration::NodeRegistration;
use self::script::Script;
use self::stage::{DEADLINE_EXCEEDED, PodStage};
use self::status::Status;
use crate::views::{KUBELET_PODS, KubeletPod, OnNode};
use crate::waiters::{wake_all, wake_by};
use crate::{Detail, SupportConfig};

/// The kubelets of all simulated nodes.
#[derive(Default)]
pub(crate) struct Kubelets {
    detail: Detail,
    broken_images: Vec<WildMatch>,
    references: References,
    attachments: Attachments,
    addresses: Addresses,
    /// Pods whose node is not known, or not simulated.
    strangers: BTreeSet<Key>,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// When the pod's present containers were asked for, to the millisecond.
    arrived: Option<Time>,
    /// Whether it waits for an image, or for an object that it refers to.
    is_held_up: bool,
    crashing_since: Option<Time>,
    stopping_since: Option<Time>,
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
        setup.watch(NODE_INFOS, node_changed);
        if self.detail == Detail::Full {
            References::set_up(setup);
            Attachments::set_up(setup);
        }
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
        match pod.deletion {
            Some(deletion) => self.terminate(pod, node, deletion, memory, context.now),
            None if pod.is_finished() => Decision::default(),
            None => self.run(pod, node, memory, context),
        }
    }
}

impl Kubelets {
    pub(crate) fn new(config: &SupportConfig) -> Self {
        Self {
            detail: config.detail,
            broken_images: config
                .broken_images
                .iter()
                .map(|pattern| WildMatch::new(pattern))
                .collect(),
            attachments: Attachments::new(Arc::clone(&config.foreign_pods)),
            ..Self::default()
        }
    }

    fn run(
        &mut self,
        pod: &KubeletPod,
        node: &NodeInfo,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let (script, now) = (Script::read(pod), context.now);
        let (mut volume_errors, Findings { mount_errors, config_errors, assumptions }) =
            match self.detail {
                Detail::Full => (
                    self.attachments.attach(pod, context.cluster),
                    self.references.check(pod, context.cluster),
                ),
                Detail::Rollouts => Default::default(),
            };
        volume_errors
            .extend(mount_errors.into_iter().map(|error| Event::warning("FailedMount", error)));
        let mut containers = pod.spec.all_containers();
        // A pod that was loaded as running has its images already.
        let must_pull = pod.summary.phase != PodPhase::Running || pod.summary.is_outdated;
        let unpullable = containers.find(|it| must_pull && self.is_broken(it));
        let is_held_up =
            unpullable.is_some() || !volume_errors.is_empty() || !config_errors.is_empty();
        if std::mem::replace(&mut memory.is_held_up, is_held_up) {
            memory.arrived = Some(now);
        }
        let arrived = *memory.arrived.get_or_insert(pod.start_time.map_or(now, |it| it.min(now)));
        let started = arrived + script.start;
        let has_started = started <= now || pod.summary.phase == PodPhase::Running;
        let end = script.run.map(|run| started + run);
        let exit =
            end.filter(|end| *end <= now).map(|_| script.exit_code).or(script.crashes.then_some(1));
        memory.crashing_since = (exit.is_some() && has_started && !is_held_up)
            .then(|| memory.crashing_since.unwrap_or(now));

        let seconds = pod.spec.active_deadline_seconds.filter(|_| self.detail == Detail::Full);
        let deadline = seconds
            .and_then(|seconds| u32::try_from(seconds).ok())
            .map(|seconds| pod.start_time.unwrap_or(arrived).plus_seconds(seconds));
        let is_overdue = deadline.is_some_and(|deadline| {
            deadline <= now && end.is_none_or(|end| is_held_up || deadline < end)
        });

        let (stage, revisit) = match (unpullable, memory.crashing_since) {
            _ if script.fails => (PodStage::Aborted { reason: Some("Evicted") }, None),
            _ if is_overdue => (PodStage::Aborted { reason: Some(DEADLINE_EXCEEDED) }, None),
            _ if !volume_errors.is_empty() => (PodStage::Unmounted, None),
            (Some(container), _) => (PodStage::Unpullable(container), None),
            _ if !config_errors.is_empty() => (PodStage::Misconfigured(&config_errors), None),
            _ if !has_started => (PodStage::Creating, Some(started)),
            _ if exit == Some(0) && !script.crashes => (PodStage::Ended(0), None),
            (_, Some(since)) => PodStage::crashing(pod, exit.unwrap_or(1).max(1), since, now),
            (_, None) => PodStage::running(pod, script.stays_unready, started.min(now), now),
        };
        let revisit = revisit
            .into_iter()
            .chain(end.filter(|end| *end > now && !is_held_up))
            .chain(deadline.filter(|deadline| *deadline > now))
            .min();
        let complaint = script.complaint.map(|it| Event::warning("InvalidAnnotation", it));
        let config_errors = pod.spec.all_containers().filter_map(|it| stage.config_error(pod, it));
        let mut warnings = volume_errors
            .into_iter()
            .chain(config_errors.map(|error| Event::warning("Failed", format!("Error: {error}"))))
            .chain(complaint)
            .chain(stage.warning(pod, script.stays_unready))
            .chain(node.is_not_ready.then(|| Event::warning("NodeNotReady", "Node is not ready")))
            .chain(assumptions);
        // A decision has one standing warning. The others go with the status.
        let (warning, status) =
            (warnings.next(), self.report(pod, node, stage, memory, now).status);
        let status = status.map(|status| warnings.fold(status, Write::on_success));
        Decision { status, revisit, warning, ..Decision::default() }
    }

    /// Writes the status of this stage, unless the pod has it.
    fn report(
        &mut self,
        pod: &KubeletPod,
        node: &NodeInfo,
        stage: PodStage<'_>,
        memory: &Memory,
        now: Time,
    ) -> Decision<Infallible> {
        let summary = stage.summary(pod, !node.is_not_ready);
        if summary == pod.summary {
            return Decision::default();
        }
        let arrived = memory.arrived.or(pod.start_time).unwrap_or(now);
        let own_address = || match stage {
            PodStage::Unmounted | PodStage::Aborted { reason: None } => None,
            _ if pod.spec.host_network => node.internal_ip.clone(),
            _ => self.addresses.next(),
        };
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

fn node_changed(change: &Change<NodeInfo>, wake: &mut Wake<'_, Kubelets>) {
    let Some(info) = change.new.as_ref().filter(|info| nodes::is_simulated(info)) else { return };
    let strangers = std::mem::take(&mut wake.controller.strangers);
    wake_all(wake, strangers);
    if change.old.as_ref().is_some_and(|old| old.is_not_ready != info.is_not_ready) {
        wake_by::<OnNode, _>(wake, info.node.meta.key.clone());
    }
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
