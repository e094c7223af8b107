//! The scheduler as a controller: it feeds [`rollcall_scheduler`], and binds pods by its answer.

mod listers;
mod preemption;
mod queue;
mod volumes;
mod watches;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rollcall_engine::{Context, Controller, Decision, Event, Setup, Verb, Write};
use rollcall_objects::node::NODE_INFOS;
use rollcall_objects::pod::{POD_INFOS, PodInfo};
use rollcall_objects::{Action, Condition, ConditionStatus, Key, Kind, Source, Text, Time};
use rollcall_scheduler::{
    Cache, Candidate, ClaimBinding, FitError, PendingPod, PodVolumes, PreemptionError,
    UnschedulableReason, preempt, schedule,
};
use serde_json::json;

use self::listers::{Pods, Storage};
use self::preemption::Victims;
use self::queue::{Failure, SchedulingQueue};
use crate::waiters::Waiters;

const NAME: &str = "default-scheduler";
/// A binding's reply does not show the pod, so the watch has this long to.
const BINDING_TIMEOUT: Duration = Duration::from_secs(2);
/// The least time between two tries of a pod that fits nowhere.
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// A pod lets those that rank before it go first for this long at most, which outlasts their pause.
const LONGEST_YIELD: Duration = Duration::from_millis(250);
const YIELD_STEP: Duration = Duration::from_millis(25);

pub(crate) struct Scheduler {
    /// It also has the pods whose binding is under way.
    cache: Cache,
    queue: SchedulingQueue,
    /// The pods without a node, by their claims.
    claim_users: Waiters,
    /// The volumes that are being reserved, and for which pod, so that the next pod picks another.
    chosen_volumes: BTreeMap<Key, Key>,
    victims: Victims,
}

#[derive(Default)]
pub(crate) struct Memory {
    not_before: Time,
    yielding_since: Option<Time>,
    /// The node for which its claims are being bound.
    selected_node: Option<Text>,
    failure: Option<Arc<Failure>>,
    /// Its preemption, until every victim is terminating.
    candidate: Option<Candidate>,
}

impl Memory {
    fn end_pause(&mut self) {
        if self.failure.is_some() {
            self.not_before = Time::default();
        }
    }

    fn fail(&mut self, failure: Arc<Failure>, now: Time) {
        *self = Self { not_before: now + RETRY_PAUSE, failure: Some(failure), ..Self::default() };
    }
}

/// `preemption` is why that did not help, if it was tried.
fn failure(
    error: FitError,
    ending: &str,
    preemption: Option<&PreemptionError>,
    nominated_node: Option<Text>,
) -> Arc<Failure> {
    use UnschedulableReason::{ExistingAntiAffinity, PodAffinity, TopologySpread};
    let names_labels = |error: &FitError| {
        error.reasons().any(|it| matches!(it, ExistingAntiAffinity | PodAffinity | TopologySpread))
    };
    let hinges_on_labels = names_labels(&error)
        || matches!(preemption, Some(PreemptionError::NoCandidate(it)) if names_labels(it));
    Arc::new(Failure {
        message: format!("{error}{ending}"),
        error,
        nominated_node,
        hinges_on_labels,
    })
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
        watches::set_up(setup);
        volumes::set_up(setup);
        Victims::set_up(setup);
    }

    fn decide(
        &mut self,
        pod: &PodInfo,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<FitError> {
        if let Some(deletion) = self.victims.delete_if_marked(pod, context) {
            return deletion;
        }
        if !needs_node(pod) {
            return Decision::default();
        }
        let now = context.now;
        let (mut writes, mut others, mut revisit) =
            (Vec::new(), Vec::new(), Some(memory.not_before).filter(|it| *it > now));
        if revisit.is_none() && !self.queue.is_parked(&pod.meta.key) {
            if self.queue.has_any_ahead_of(pod)
                && now.since(*memory.yielding_since.get_or_insert(now)) < LONGEST_YIELD
            {
                revisit = Some(now + YIELD_STEP);
            } else {
                self.queue.deactivate(pod);
                writes = self.try_to_place(pod, memory, context);
                // Writes may need another try.
                others = match memory.failure.as_ref().filter(|_| writes.is_empty()) {
                    Some(failure) => self.queue.park(pod, failure),
                    None => Vec::from_iter(self.queue.remove(&pod.meta.key)),
                };
            }
        }
        let failure = memory.failure.as_ref();
        Decision {
            status: failure.and_then(|failure| report(pod, failure, now)),
            warning: failure.map(|it| Event::warning("FailedScheduling", it.message.clone())),
            waiting: failure.map(|failure| failure.error.clone()),
            revisit,
            others,
            ..Decision::write(writes)
        }
    }
}

impl Scheduler {
    pub(crate) fn new(cache: Cache) -> Self {
        let (queue, claim_users, chosen_volumes, victims) = Default::default();
        Self { cache, queue, claim_users, chosen_volumes, victims }
    }

    /// One scheduling cycle. Its writes bind the pod, bind its claims, or make room for it.
    fn try_to_place(
        &mut self,
        pod: &PodInfo,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Vec<Write> {
        let (PodInfo { meta, spec, .. }, now) = (pod, context.now);
        self.cache.remove_pod(&meta.uid);
        if let Some(known) = self.queue.known_failure(pod).filter(|_| memory.candidate.is_none()) {
            memory.fail(known, now);
            return Vec::new();
        }
        let volumes = match self.volumes_of(pod, context) {
            Ok(volumes) => volumes,
            Err(error) => {
                // kube-scheduler 1.34 ends such a message with the error of a plugin that never ran.
                let ending = if self.cache.node_count() > 0 { " not found" } else { "" };
                memory.fail(failure(error, ending, None, None), now);
                return Vec::new();
            }
        };
        let chosen =
            memory.selected_node.take().or_else(|| memory.failure.take()?.nominated_node.clone());
        let nominated_node = chosen.as_ref().or(pod.nominated_node.as_ref());
        let pending = PendingPod { meta, spec, volumes, nominated_node };
        let node = match schedule(&pending, &self.cache) {
            Ok(node) => node,
            Err(error) => return self.make_room(pod, &pending, error, memory, context),
        };
        self.cache.add_pod(meta, spec, &node);
        let info = context.cluster.objects(NODE_INFOS).get(&Key::cluster_scoped(&node));
        let bindings =
            info.and_then(|info| pending.volumes.bindings(&info.node)).unwrap_or_default();
        if bindings.is_empty() {
            *memory = Memory { not_before: now + BINDING_TIMEOUT, ..Memory::default() };
            return vec![bind(pod, &node)];
        }
        for binding in &bindings {
            if let ClaimBinding::Existing(_, volume) = binding
                && volume.spec.claim_ref.is_none()
            {
                self.chosen_volumes.insert(volume.meta.key.clone(), meta.key.clone());
            }
        }
        let writes = bindings.iter().filter_map(|it| volumes::start_binding(it, &node)).collect();
        *memory = Memory { selected_node: Some(node), ..Memory::default() };
        writes
    }

    fn volumes_of<'a>(
        &mut self,
        pod: &PodInfo,
        context: &Context<'a>,
    ) -> Result<PodVolumes<'a>, FitError> {
        let key = &pod.meta.key;
        pod.spec.claim_keys(key).for_each(|claim| self.claim_users.add(claim, key));
        let storage = Storage { context: *context, chosen_volumes: &self.chosen_volumes, pod: key };
        PodVolumes::of(&pod.meta, &pod.spec, &storage)
            .map_err(|reason| FitError::of_pod(self.cache.node_count(), reason))
    }

    /// For a pod that fits nowhere.
    fn make_room(
        &mut self,
        pod: &PodInfo,
        pending: &PendingPod<'_>,
        error: FitError,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Vec<Write> {
        if self.cache.node_count() == 0 {
            memory.fail(failure(error, "", None, None), context.now);
            return Vec::new();
        }
        let unfinished = memory.candidate.take().and_then(|it| self.victims.rest_of(it, context));
        let outcome = unfinished
            .map_or_else(|| preempt(pending, &mut self.cache, &Pods(*context, &self.victims)), Ok);
        let (ending, node, writes) = match &outcome {
            Ok(candidate) => {
                let writes = self.victims.mark(pod, candidate, context);
                (String::new(), Some(candidate.node.clone()), writes)
            }
            Err(cause) => {
                let node = pending.nominated_node.filter(|_| *cause == PreemptionError::UnderWay);
                (format!(" no new claims to deallocate, {cause}"), node.cloned(), Vec::new())
            }
        };
        if let Some(node) = &node {
            self.cache.nominate(&pod.meta, &pod.spec, node);
        }
        memory.fail(
            failure(error.without_taint_names(), &ending, outcome.as_ref().err(), node),
            context.now,
        );
        memory.candidate = outcome.ok();
        writes
    }
}

fn bind(pod: &PodInfo, node: &Text) -> Write {
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod.meta.key.name, "uid": pod.meta.uid},
        "target": {"kind": "Node", "name": node},
    });
    let message = format!("Successfully assigned {} to {node}", pod.meta.key);
    Write::to(Kind::POD, &pod.meta, Action::Bind(binding.to_string()))
        .on_success(Event::normal("Scheduled", message))
}

fn needs_node(pod: &PodInfo) -> bool {
    let is_ours = pod.spec.scheduler_name == NAME && !pod.spec.is_gated;
    is_ours && pod.node.is_none() && !pod.meta.deleting && !pod.is_finished
}

fn report(
    pod: &PodInfo,
    Failure { message, nominated_node, .. }: &Failure,
    now: Time,
) -> Option<Write> {
    const TYPE: &str = "PodScheduled";
    let stands = pod.conditions.get(TYPE).is_some_and(|condition| *condition.message == **message);
    if stands && pod.nominated_node == *nominated_node {
        return None;
    }
    let mut conditions = pod.conditions.clone();
    conditions.refresh(Condition::new(TYPE, ConditionStatus::False, "Unschedulable", message, now));
    let status = json!({"conditions": conditions, "nominatedNodeName": nominated_node});
    Some(Write::patch_status(Kind::POD, &pod.meta, json!({"status": status})))
}
