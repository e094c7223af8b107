//! Says how many of a budget's pods may be evicted. The API server grants evictions by that.

mod expected_pods;
mod stale_condition;
mod stock;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_engine::{Change, Context, Controller, Event, Setup, Verb, Wake, Write};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::policy::{DISRUPTION_BUDGETS, DisruptionBudgetStatus, PodDisruptionBudget};
use rollcall_objects::{Condition, ConditionStatus, Key, Kind, LabelSelector, Source, Text, Time};

use self::expected_pods::ExpectedPods;
pub(crate) use self::stale_condition::StaleConditionController;
use crate::Waiting;
use crate::waiting::Decision;

const DISRUPTION_ALLOWED: &str = "DisruptionAllowed";
const SYNC_FAILED: &str = "SyncFailed";
/// A pod whose eviction was granted this long ago, and that is still there, is taken to stay.
const EVICTION_SECONDS: u32 = 120;
/// No watch tells of a custom resource's size, so it is read again this often.
const SCALE_SECONDS: u32 = 10;

pub(crate) struct DisruptionController {
    /// See [`crate::Settings::mimics_stock`].
    pub(crate) mimics_stock: bool,
}

/// The pods that the budget selected in this generation, as they have changed since.
pub(crate) struct SelectedPods {
    generation: i64,
    pods: BTreeSet<Key>,
}

impl Controller for DisruptionController {
    type Subject = PodDisruptionBudget;
    type Memory = Option<SelectedPods>;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "disruption-controller"
    }

    fn subjects(&self) -> Source<PodDisruptionBudget> {
        DISRUPTION_BUDGETS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(PODS, pod_changed);
        setup.write(Kind::POD_DISRUPTION_BUDGET, &[Verb::PatchStatus]);
        setup.read_scales();
        expected_pods::watch_sizes(setup);
    }

    fn decide(
        &mut self,
        budget: &PodDisruptionBudget,
        memory: &mut Option<SelectedPods>,
        context: &Context<'_>,
    ) -> Decision {
        let (all, now, selector) =
            (context.cluster.objects(PODS), context.now, &budget.spec.selector);
        memory.take_if(|selected| selected.generation != budget.meta.generation);
        let selected = memory.get_or_insert_with(|| {
            let pods =
                all.in_namespace(&budget.meta.key.namespace).filter(|pod| selects(selector, pod));
            SelectedPods {
                generation: budget.meta.generation,
                pods: pods.map(|pod| pod.meta.key.clone()).collect(),
            }
        });
        let pods: Vec<_> =
            selected.pods.iter().filter_map(|key| all.get(key)).map(|pod| &**pod).collect();
        let custom = expected_pods::custom_owners(&budget.spec, &pods);
        if custom.iter().any(|owner| context.scale_of(owner).is_none()) {
            let waiting = waiting(&budget.status);
            return Decision { scales_to_read: custom, waiting, ..Decision::default() };
        }
        let fault = self.mimics_stock.then(|| stock::fault(&budget.spec, &pods, context)).flatten();
        let expected = match &fault {
            Some(fault) => Err(fault.to_string()),
            None => ExpectedPods::of(&budget.spec, &pods, context),
        };
        let mut decision = report(budget, &pods, expected, context.now);
        decision.waiting = fault.map(Waiting::StockFault).or(decision.waiting);
        let reread = custom.first().map(|_| now.plus_seconds(SCALE_SECONDS));
        decision.revisit = decision.revisit.into_iter().chain(reread).min();
        decision
    }
}

fn report(
    budget: &PodDisruptionBudget,
    pods: &[&Pod],
    expected: Result<ExpectedPods, String>,
    now: Time,
) -> Decision {
    let mut decision = Decision::default();
    let mut event = pods.is_empty().then(|| Event::normal("NoPods", "No matching pods found"));
    let mut status = DisruptionBudgetStatus { disruptions_allowed: 0, ..budget.status.clone() };
    let (reason, message) = match expected {
        Ok(ExpectedPods { expected, wanted, warning }) => {
            status.observed_generation = budget.meta.generation;
            status.disrupted_pods = still_going(budget, pods, now);
            let is_healthy = |pod: &Pod| {
                pod.is_ready
                    && pod.is_active()
                    && !status.disrupted_pods.contains_key(&pod.meta.key.name)
            };
            let healthy = pods.iter().map(|pod| u32::from(is_healthy(pod))).sum();
            (status.expected_pods, status.desired_healthy, status.current_healthy) =
                (expected, wanted, healthy);
            status.disruptions_allowed =
                if expected == 0 { 0 } else { healthy.saturating_sub(wanted) };
            let oldest = status.disrupted_pods.values().min();
            decision.revisit = oldest.map(|time| time.plus_seconds(EVICTION_SECONDS));
            event = warning.or(event);
            let allows = status.disruptions_allowed > 0;
            (if allows { "SufficientPods" } else { "InsufficientPods" }, String::new())
        }
        Err(cause) => {
            let message = format!("Failed to calculate the number of expected pods: {cause}");
            event = Some(Event::warning("CalculateExpectedPodCountFailed", message));
            (SYNC_FAILED, cause)
        }
    };
    set_condition(&mut status, reason, &message, now);
    decision.waiting = waiting(&status);
    let write = Write::status(Kind::POD_DISRUPTION_BUDGET, &budget.meta, &budget.status, &status);
    decision.status = write.map(|write| event.into_iter().fold(write, Write::on_success));
    decision
}

fn waiting(status: &DisruptionBudgetStatus) -> Option<Waiting> {
    let (healthy, wanted) = (status.current_healthy, status.desired_healthy);
    match status.conditions.get(DISRUPTION_ALLOWED).filter(|it| it.reason == SYNC_FAILED) {
        Some(failure) => Some(Waiting::Invalid(failure.message.to_string())),
        None => (status.expected_pods > 0 && healthy <= wanted)
            .then_some(Waiting::NoDisruption { healthy, wanted }),
    }
}

fn set_condition(status: &mut DisruptionBudgetStatus, reason: &str, message: &str, now: Time) {
    let holds =
        if status.disruptions_allowed > 0 { ConditionStatus::True } else { ConditionStatus::False };
    let condition = Condition::new(DISRUPTION_ALLOWED, holds, reason, message, now);
    let observed_generation = Some(status.observed_generation).filter(|it| *it > 0);
    let condition = Condition { observed_generation, ..condition };
    let stands = |old: &Condition| {
        Condition { last_transition_time: old.last_transition_time, ..condition.clone() } == *old
    };
    if !status.conditions.get(&condition.r#type).is_some_and(stands) {
        status.conditions.refresh(condition);
    }
}

fn selects(selector: &Option<LabelSelector>, pod: &Pod) -> bool {
    selector.as_ref().is_some_and(|selector| selector.matches(&pod.meta.labels))
}

/// The evictions that were granted, and do not yet show in their pods.
fn still_going(budget: &PodDisruptionBudget, pods: &[&Pod], now: Time) -> BTreeMap<Text, Time> {
    let granted = |pod: &&Pod| {
        budget
            .status
            .disrupted_pods
            .get_key_value(&pod.meta.key.name)
            .filter(|_| !pod.meta.deleting)
    };
    let recent = pods
        .iter()
        .filter_map(granted)
        .filter(|(_, time)| now < time.plus_seconds(EVICTION_SECONDS));
    recent.map(|(name, time)| (name.clone(), *time)).collect()
}

fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, DisruptionController>) {
    let Some(key) = change.states().next().map(|pod| &pod.meta.key) else { return };
    for budget in wake.subjects.in_namespace(&key.namespace) {
        let is_selected = |pod: &Arc<Pod>| selects(&budget.spec.selector, pod);
        if change.states().any(is_selected)
            && let Some(selected) = wake.subject(budget)
        {
            if change.new.as_ref().is_some_and(is_selected) {
                selected.pods.insert(key.clone());
            } else {
                selected.pods.remove(key);
            }
        }
    }
}
