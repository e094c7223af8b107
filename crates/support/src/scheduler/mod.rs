//! Binds each pod to the node that it likes best, and among equals to the one with fewest pods.
//!
//! It neither preempts nor looks at volumes.

mod fit;
mod host;
mod neighbours;
mod occupancy;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rollcall_engine::{Change, Context, Controller, Decision, Notice, Setup, Verb, Wake, Write};
use rollcall_objects::{Condition, ConditionStatus, Key, Kind, Source, Time};
use serde_json::json;

use self::host::{HOSTS, Host};
use self::occupancy::Occupancy;
use crate::views::{PLACED_PODS, PlacedPod, relatives};

/// A binding's reply does not show the pod, so the watch has this long to.
const BINDING_PATIENCE: Duration = Duration::from_secs(2);
/// The least time between two tries of a pod that fits nowhere.
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// In a cluster of more pods, an event for each would cost more than it tells.
const MOST_ANNOUNCED: usize = 2000;

pub(crate) struct Scheduler {
    occupancy: Occupancy,
    /// Pods that fit nowhere, until something changes that might help.
    unschedulable: BTreeSet<Key>,
}

#[derive(Default)]
pub(crate) struct Memory {
    not_before: Time,
    /// Why it last fitted nowhere.
    verdict: Option<String>,
}

impl Scheduler {
    pub(crate) fn new(tie_break: u64) -> Self {
        Self { occupancy: Occupancy::new(tie_break), unschedulable: BTreeSet::new() }
    }
}

impl Controller for Scheduler {
    type Subject = PlacedPod;
    type Memory = Memory;
    /// Why the pod fits nowhere.
    type Wait = String;

    fn name(&self) -> &'static str {
        "default-scheduler"
    }

    fn subjects(&self) -> Source<PlacedPod> {
        PLACED_PODS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::Bind, Verb::PatchStatus]);
        setup.watch(relatives(Kind::NAMESPACE), |_, wake| retry_unschedulable(wake));
        setup.watch(HOSTS, host_changed);
        setup.watch(PLACED_PODS, pod_changed);
    }

    fn decide(
        &mut self,
        pod: &PlacedPod,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<String> {
        if pod.node.is_some() || pod.meta.deleting || pod.is_finished || !pod.needs.is_ours {
            return Decision::default();
        }
        let mut revisit = Some(memory.not_before).filter(|time| *time > context.now);
        if revisit.is_none() && !self.unschedulable.contains(&pod.meta.key) {
            self.occupancy.remove(&pod.meta.uid);
            match fit::choose(pod, &self.occupancy, context.cluster) {
                Ok(node) => {
                    *memory = Memory { not_before: context.now + BINDING_PATIENCE, verdict: None };
                    self.occupancy.add(pod, &node);
                    let news = (self.occupancy.pods() <= MOST_ANNOUNCED).then(|| {
                        Notice::normal(
                            "Scheduled",
                            format!("Successfully assigned {} to {node}", pod.meta.key),
                        )
                    });
                    return Decision::write([news
                        .into_iter()
                        .fold(Write::bind(&pod.meta, &node), Write::on_success)]);
                }
                Err(verdict) => {
                    *memory =
                        Memory { not_before: context.now + RETRY_PAUSE, verdict: Some(verdict) }
                }
            }
            self.unschedulable.insert(pod.meta.key.clone());
            revisit = None;
        }
        Decision {
            status: memory.verdict.as_ref().and_then(|verdict| report(pod, verdict, context.now)),
            warning: memory
                .verdict
                .clone()
                .map(|verdict| Notice::warning("FailedScheduling", verdict)),
            waiting: memory.verdict.clone(),
            revisit,
            ..Decision::default()
        }
    }
}

fn report(pod: &PlacedPod, verdict: &str, now: Time) -> Option<Write> {
    const TOPIC: &str = "PodScheduled";
    if pod.conditions.get(TOPIC).is_some_and(|it| it.message == verdict) {
        return None;
    }
    let mut conditions = pod.conditions.clone();
    conditions.refresh(Condition::new(
        TOPIC,
        ConditionStatus::False,
        "Unschedulable",
        verdict,
        now,
    ));
    Some(Write::patch_status(Kind::POD, &pod.meta, json!({"status": {"conditions": conditions}})))
}

fn host_changed(change: &Change<Host>, wake: &mut Wake<'_, Scheduler>) {
    let Some(host) = change.states().next() else { return };
    wake.controller.occupancy.set_host(&host.node.meta.key.name, change.new.clone());
    retry_unschedulable(wake);
}

fn pod_changed(change: &Change<PlacedPod>, wake: &mut Wake<'_, Scheduler>) {
    let Some(pod) = change.states().next() else { return };
    let scheduler = &mut *wake.controller;
    match change.new.as_ref().filter(|new| !new.is_finished).map(|new| (new, &new.node)) {
        Some((new, None)) => {
            if !Arc::ptr_eq(&pod.needs, &new.needs) || pod.meta.labels != new.meta.labels {
                scheduler.unschedulable.remove(&pod.meta.key);
            }
            return;
        }
        Some((new, Some(node))) => {
            scheduler.occupancy.remove(&pod.meta.uid);
            scheduler.occupancy.add(new, node);
        }
        None => scheduler.occupancy.remove(&pod.meta.uid),
    }
    retry_unschedulable(wake);
}

fn retry_unschedulable(wake: &mut Wake<'_, Scheduler>) {
    for key in std::mem::take(&mut wake.controller.unschedulable) {
        if let Some(pod) = wake.subjects.get(&key) {
            wake.subject(pod);
        }
    }
}
