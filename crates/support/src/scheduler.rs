//! The scheduler as a controller: it feeds [`rollcall_scheduler`], and binds pods by its answer.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::node::NODE_INFOS;
use rollcall_objects::pod::{POD_INFOS, PodInfo};
use rollcall_objects::{Action, Condition, ConditionStatus, Key, Kind, Source, Text, Time};
use rollcall_scheduler::{Cache, FitError, schedule};
use serde_json::json;

use crate::views::metadata_of;

const NAME: &str = "default-scheduler";
/// A binding's reply does not show the pod, so the watch has this long to.
const BINDING_TIMEOUT: Duration = Duration::from_secs(2);
/// The least time between two tries of a pod that fits nowhere.
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// In a cluster of more pods, an event for each would cost more than it tells.
const MOST_ANNOUNCED: usize = 2000;

pub(crate) struct Scheduler {
    /// It also has the pods whose binding is under way.
    cache: Cache,
    /// Pods that fit nowhere, until something changes that might help.
    unschedulable: BTreeSet<Key>,
}

#[derive(Default)]
pub(crate) struct Memory {
    not_before: Time,
    error: Option<FitError>,
}

impl Scheduler {
    pub(crate) fn new(cache: Cache) -> Self {
        Self { cache, unschedulable: BTreeSet::new() }
    }

    fn bind(&mut self, pod: &PodInfo, node: &Text) -> Write {
        self.cache.add_pod(&pod.meta, &pod.spec, node);
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.meta.key.name, "uid": pod.meta.uid},
            "target": {"kind": "Node", "name": node},
        });
        let write = Write::to(Kind::POD, &pod.meta, Action::Bind(binding.to_string()));
        if self.cache.pod_count() > MOST_ANNOUNCED {
            return write;
        }
        let message = format!("Successfully assigned {} to {node}", pod.meta.key);
        write.on_success(Event::normal("Scheduled", message))
    }
}

impl Controller for Scheduler {
    type Subject = PodInfo;
    type Memory = Memory;
    type Wait = FitError;

    fn name(&self) -> &'static str {
        NAME
    }

    fn subjects(&self) -> Source<PodInfo> {
        POD_INFOS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::Bind, Verb::PatchStatus]);
        setup.watch(metadata_of(Kind::NAMESPACE), |change, wake| {
            let Some(name) = change.states().next().map(|it| &it.meta.key.name) else { return };
            wake.controller
                .cache
                .set_namespace(name, change.new.as_ref().map(|it| &it.meta.labels));
            retry_unschedulable(wake);
        });
        setup.watch(NODE_INFOS, |change, wake| {
            let Some(info) = change.states().next() else { return };
            wake.controller.cache.set_node(&info.node.meta.key.name, change.new.clone());
            retry_unschedulable(wake);
        });
        setup.watch(POD_INFOS, pod_changed);
    }

    fn decide(
        &mut self,
        pod: &PodInfo,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<FitError> {
        let is_ours = pod.spec.scheduler_name == NAME && !pod.spec.is_gated;
        if pod.node.is_some() || pod.meta.deleting || pod.is_finished || !is_ours {
            return Decision::default();
        }
        let revisit = Some(memory.not_before).filter(|time| *time > context.now);
        if revisit.is_none() && !self.unschedulable.contains(&pod.meta.key) {
            self.cache.remove_pod(&pod.meta.uid);
            match schedule(&pod.meta, &pod.spec, &self.cache) {
                Ok(node) => {
                    *memory = Memory { not_before: context.now + BINDING_TIMEOUT, error: None };
                    return Decision::write([self.bind(pod, &node)]);
                }
                Err(error) => {
                    *memory = Memory { not_before: context.now + RETRY_PAUSE, error: Some(error) }
                }
            }
            self.unschedulable.insert(pod.meta.key.clone());
        }
        let message = memory.error.as_ref().map(FitError::to_string);
        Decision {
            status: message.as_ref().and_then(|message| report(pod, message, context.now)),
            warning: message.map(|message| Event::warning("FailedScheduling", message)),
            waiting: memory.error.clone(),
            revisit,
            ..Decision::default()
        }
    }
}

fn report(pod: &PodInfo, message: &str, now: Time) -> Option<Write> {
    const TYPE: &str = "PodScheduled";
    if pod.conditions.get(TYPE).is_some_and(|condition| condition.message == message) {
        return None;
    }
    let mut conditions = pod.conditions.clone();
    conditions.refresh(Condition::new(TYPE, ConditionStatus::False, "Unschedulable", message, now));
    Some(Write::patch_status(Kind::POD, &pod.meta, json!({"status": {"conditions": conditions}})))
}

fn pod_changed(change: &Change<PodInfo>, wake: &mut Wake<'_, Scheduler>) {
    let Some(pod) = change.states().next() else { return };
    let scheduler = &mut *wake.controller;
    match change.new.as_ref().filter(|new| !new.is_finished).map(|new| (new, &new.node)) {
        Some((new, None)) => {
            if !Arc::ptr_eq(&pod.spec, &new.spec) || pod.meta.labels != new.meta.labels {
                scheduler.unschedulable.remove(&pod.meta.key);
            }
            return;
        }
        Some((new, Some(node))) => scheduler.cache.add_pod(&new.meta, &new.spec, node),
        None => scheduler.cache.remove_pod(&pod.meta.uid),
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
