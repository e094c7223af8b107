//! Says how many of a budget's pods may be evicted. The API server grants evictions by that.

mod expected_pods;
mod selected_pods;
mod stale_condition;
mod stock;

use rollcall_engine::{Change, Cluster, Context, Controller, Event, Setup, Verb, Wake, Write};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::policy::{DISRUPTION_BUDGETS, DisruptionBudgetStatus, PodDisruptionBudget};
use rollcall_objects::{Condition, ConditionStatus, Kind, Source, Time};

use self::expected_pods::{ExpectedPods, Owners};
use self::selected_pods::{SelectedPods, is_healthy};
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
    mimics_stock: bool,
    owners: Owners,
}

impl DisruptionController {
    pub(crate) fn new(mimics_stock: bool) -> Self {
        Self { mimics_stock, owners: Owners::default() }
    }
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
        setup.watch(DISRUPTION_BUDGETS, budget_changed);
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
        let selected = memory.get_or_insert_with(|| SelectedPods::of(budget, context.cluster));
        selected
            .carried_out
            .retain(|pod, time| budget.status.disrupted_pods.get(pod) == Some(time));
        let (pods, now) = (selected.samples(context.cluster), context.now);
        self.owners.set(&budget.meta.key, &pods);
        let custom = expected_pods::custom_owners(&budget.spec, &pods);
        if custom.iter().any(|owner| context.scale_of(owner).is_none()) {
            let waiting = waiting(&budget.status);
            return Decision { scales_to_read: custom, waiting, ..Decision::default() };
        }
        let fault = self.mimics_stock.then(|| stock::fault(&budget.spec, &pods, context)).flatten();
        let expected = match &fault {
            Some(fault) => Err(fault.to_string()),
            None => ExpectedPods::of(&budget.spec, &pods, selected.unfinished, context),
        };
        let mut decision = report(budget, selected, pods.is_empty(), expected, context);
        decision.waiting = fault.map(Waiting::StockFault).or(decision.waiting);
        let reread = custom.first().map(|_| now.plus_seconds(SCALE_SECONDS));
        decision.revisit = decision.revisit.into_iter().chain(reread).min();
        decision
    }
}

fn report(
    budget: &PodDisruptionBudget,
    selected: &SelectedPods,
    is_empty: bool,
    expected: Result<ExpectedPods, String>,
    context: &Context<'_>,
) -> Decision {
    let (mut decision, now) = (Decision::default(), context.now);
    let mut event = is_empty.then(|| Event::normal("NoPods", "No matching pods found"));
    let mut status = DisruptionBudgetStatus { disruptions_allowed: 0, ..budget.status.clone() };
    let (reason, message) = match expected {
        Ok(ExpectedPods { expected, wanted, warning }) => {
            status.observed_generation = budget.meta.generation;
            let going = still_going(budget, selected, context.cluster, now);
            let lost: u32 = going.iter().map(|(pod, _)| u32::from(is_healthy(pod))).sum();
            status.disrupted_pods =
                going.iter().map(|(pod, time)| (pod.meta.key.name.clone(), *time)).collect();
            let healthy = selected.healthy.saturating_sub(lost);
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

/// The evictions that were granted, and do not yet show in their pods.
fn still_going<'a>(
    budget: &PodDisruptionBudget,
    selected: &SelectedPods,
    cluster: &'a Cluster,
    now: Time,
) -> Vec<(&'a Pod, Time)> {
    let granted = budget
        .status
        .disrupted_pods
        .iter()
        .filter(|(pod, _)| !selected.carried_out.contains_key(*pod));
    let recent = granted.filter(|(_, time)| now < time.plus_seconds(EVICTION_SECONDS));
    let pods = recent.filter_map(|(name, time)| {
        Some((&**cluster.objects(PODS).get(&budget.meta.key.sibling(name))?, *time))
    });
    pods.filter(|(pod, _)| selected.selects(pod) && !pod.meta.deleting).collect()
}

fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, DisruptionController>) {
    let steps =
        [(&change.old, SelectedPods::remove as fn(&mut _, &_)), (&change.new, SelectedPods::add)];
    for (pod, step) in steps.into_iter().filter_map(|(pod, step)| Some((&**pod.as_ref()?, step))) {
        for budget in wake.subjects.selecting::<SelectedPods>(&pod.meta) {
            let Some(selected) = wake.subject(budget) else { continue };
            step(selected, pod);
            let eviction = budget.status.disrupted_pods.get_key_value(&pod.meta.key.name);
            let eviction =
                eviction.filter(|_| change.new.as_ref().is_none_or(|new| new.meta.deleting));
            selected.carried_out.extend(eviction.map(|(name, time)| (name.clone(), *time)));
        }
    }
}

fn budget_changed(change: &Change<PodDisruptionBudget>, wake: &mut Wake<'_, DisruptionController>) {
    match (&change.old, &change.new) {
        (Some(old), Some(new)) if old.spec.selector != new.spec.selector => {
            *wake.subject(new) = None
        }
        (Some(gone), None) => wake.controller.owners.set(&gone.meta.key, &[]),
        _ => {}
    }
}
