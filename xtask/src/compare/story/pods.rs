//! What happens to the pods of any workload.

use serde_json::{Value, json};

use super::{Move, Step, Story, WORKLOAD, daemon_set};
use crate::api::{Fields, Kind};
use crate::compare::state::{Health, Pod, State};

/// Both managers back off from pods that keep ending, and not for equally long.
const MAX_PODS_ENDED: u32 = 2;

pub(super) const MOVES: &[(usize, Move)] = &[
    (7, run_healthily),
    (10, make_some_ready),
    (4, make_one_unready),
    (3, end_one),
    (8, reap),
    (3, delete),
    (2, set_deletion_cost),
    (3, relabel),
    (3, restore_labels),
    (1, disown),
    (2, copy),
];

/// For pods whose names are fixed, which cannot be copied or set free.
pub(super) const KUBELET_MOVES: &[(usize, Move)] = &[
    (16, run_healthily),
    (10, make_some_ready),
    (3, make_one_unready),
    (3, end_one),
    (8, reap),
    (2, delete),
];

fn run_healthily(story: &mut Story, state: &State) -> Option<Step> {
    story.healthy_rounds = 6;
    healthy_round(story, state)
}

/// Lets terminating pods go or else makes the current ones available, while there are any.
pub(super) fn healthy_round(story: &mut Story, state: &State) -> Option<Step> {
    story.healthy_rounds = story.healthy_rounds.checked_sub(1)?;
    let step = reap(story, state).or_else(|| {
        let pods = not_yet_available(state, state.current_template());
        report(pods, Health::Available)
    });
    if step.is_none() {
        story.healthy_rounds = 0;
    }
    step
}

/// Only pods of one template, since the order across ReplicaSets would decide which shrinks.
fn make_some_ready(story: &mut Story, state: &State) -> Option<Step> {
    let template = pick(story, state, |pod| pod.health != Health::Available)?.template;
    let mut pods = not_yet_available(state, template);
    story.rng.shuffle(&mut pods);
    pods.truncate(story.rng.usize(1..=3));
    let waits = state.workload().number("/spec/minReadySeconds") > 0;
    if waits && story.one_in(2) {
        return report(pods, Health::JustReady);
    }
    report(pods, Health::Available)
}

fn make_one_unready(story: &mut Story, state: &State) -> Option<Step> {
    let pod = pick(story, state, |pod| pod.health != Health::Unready)?;
    report(vec![pod.key.to_owned()], Health::Unready)
}

fn end_one(story: &mut Story, state: &State) -> Option<Step> {
    let allowed = story.pods_ended < MAX_PODS_ENDED;
    let pod = pick(story, state, |_| allowed)?;
    story.pods_ended += 1;
    let health = story.pick(&[Health::Failed, Health::Failed, Health::Succeeded])?;
    report(vec![pod.key.to_owned()], health)
}

fn reap(_: &mut Story, state: &State) -> Option<Step> {
    let pods = keys(state.pods().filter(|pod| pod.terminating));
    (!pods.is_empty()).then_some(Step::Reap { pods })
}

fn delete(story: &mut Story, state: &State) -> Option<Step> {
    let pod = pick(story, state, |_| true)?.key.to_owned();
    Some(Step::DeletePod { pod })
}

fn set_deletion_cost(story: &mut Story, state: &State) -> Option<Step> {
    let pod = pick(story, state, |_| !state.is_about(Kind::DaemonSet))?;
    let cost = story.pick(&["-100", "-1", "5", "2147483647"])?;
    let annotations = json!({"controller.kubernetes.io/pod-deletion-cost": cost});
    Some(patch(&pod, json!({"annotations": annotations})))
}

/// Takes a pod out of the selector, or only away from the template's labels.
fn relabel(story: &mut Story, state: &State) -> Option<Step> {
    let pod = pick(story, state, |pod| may_stand_out(state, pod))?;
    let label = story.pick(&["app", "app", "tier"])?;
    Some(patch(&pod, json!({"labels": {label: "other"}})))
}

fn restore_labels(story: &mut Story, state: &State) -> Option<Step> {
    let mut released = state.pods().filter(|pod| !pod.owned && !pod.terminating);
    let pod = released.find(|pod| may_stand_out(state, pod))?;
    let labels = json!({"labels": {"app": WORKLOAD}});
    story.one_in(2).then(|| patch(&pod, labels))
}

fn disown(story: &mut Story, state: &State) -> Option<Step> {
    let pod = pick(story, state, |pod| may_stand_out(state, pod))?;
    Some(patch(&pod, json!({"ownerReferences": null})))
}

fn copy(story: &mut Story, state: &State) -> Option<Step> {
    // An earlier copy that is still pending would tie with this one as a victim.
    let is_copy = |pod: Pod| pod.bound && pod.health == Health::Pending;
    let first = !state.pods().any(is_copy);
    let pod = pick(story, state, |pod| first && may_stand_out(state, pod))?;
    Some(Step::CopyPod { pod: pod.key.to_owned() })
}

/// Whether stock's choices stay predictable when this pod differs from its fellows. Only a pod
/// that was reported on has a restart count of its own to break ties.
fn may_stand_out(state: &State, pod: &Pod) -> bool {
    pod.health != Health::Pending && !daemon_set::is_rolling(state)
}

pub(super) fn pick<'a>(
    story: &mut Story,
    state: &'a State,
    fits: impl Fn(&Pod) -> bool,
) -> Option<Pod<'a>> {
    let pods = state.pods().filter(|pod| pod.is_active() && fits(pod));
    story.rng.choice(pods.collect::<Vec<_>>())
}

fn not_yet_available(state: &State, template: &str) -> Vec<String> {
    let pods = state.pods().filter(Pod::is_active);
    keys(pods.filter(|pod| pod.template == template && pod.health != Health::Available))
}

fn keys<'a>(pods: impl Iterator<Item = Pod<'a>>) -> Vec<String> {
    pods.map(|pod| pod.key.to_owned()).collect()
}

pub(super) fn report(pods: Vec<String>, health: Health) -> Option<Step> {
    (!pods.is_empty()).then_some(Step::Report { pods, health })
}

fn patch(pod: &Pod, metadata: Value) -> Step {
    Step::PatchPod { pod: pod.key.to_owned(), metadata }
}
