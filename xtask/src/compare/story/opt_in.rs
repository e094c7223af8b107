//! What happens to StatefulSets and Jobs.

use serde_json::{Value, json};

use super::pods::{pick, report};
use super::{Move, Step, Story, annotate, claim_templates, edit, limit_history, toggle_min_ready};
use crate::api::{Fields, Kind};
use crate::compare::state::{Health, State};

pub(super) const STATEFUL_SET_MOVES: &[(usize, Move)] = &[
    (14, change_template),
    (10, scale),
    (6, change_strategy),
    (3, change_retention),
    (2, shift_ordinals),
    (2, limit_history),
    (1, toggle_min_ready),
    (1, annotate),
];
pub(super) const JOB_MOVES: &[(usize, Move)] = &[
    (20, end_a_pod),
    (5, start_a_pod),
    (3, toggle_suspension),
    (4, change_parallelism),
    (1, annotate),
];

/// The patch of a new workload's spec; none for the other kinds.
pub(super) fn opening(story: &mut Story) -> Option<Value> {
    Some(match story.settings.kind {
        Kind::StatefulSet => json!({
            "replicas": story.rng.u32(1..=4),
            "serviceName": "peers",
            "podManagementPolicy": story.pick(&["OrderedReady", "Parallel"]),
            "volumeClaimTemplates": claim_templates(),
        }),
        Kind::Job => {
            let mut spec =
                json!({"parallelism": story.rng.u32(1..=3), "backoffLimit": story.rng.u32(..4)});
            spec["completions"] = json!((!story.one_in(5)).then(|| story.rng.u32(2..=6)));
            if spec["completions"].is_number() && story.one_in(2) {
                spec["completionMode"] = json!("Indexed");
                spec["backoffLimitPerIndex"] = json!(story.pick(&[None, Some(0), Some(1)]));
                spec["successPolicy"] =
                    json!(story.one_in(4).then(|| json!({"rules": [{"succeededCount": 2}]})));
            }
            spec
        }
        _ => return None,
    })
}

fn change_template(story: &mut Story, state: &State) -> Option<Step> {
    Some(Step::Edit { template: Some(story.other_template(state)?), patch: json!({}) })
}

fn scale(story: &mut Story, _: &State) -> Option<Step> {
    Some(edit(json!({"spec": {"replicas": story.rng.u32(..=4)}})))
}

fn change_strategy(story: &mut Story, _: &State) -> Option<Step> {
    let strategy = match story.rng.u32(..4) {
        3 => json!({"type": "OnDelete", "rollingUpdate": null}),
        partition => json!({"type": "RollingUpdate", "rollingUpdate": {"partition": partition}}),
    };
    Some(edit(json!({"spec": {"updateStrategy": strategy}})))
}

fn change_retention(story: &mut Story, _: &State) -> Option<Step> {
    let [scaled, deleted] = [(); 2].map(|()| story.pick(&["Retain", "Delete"]));
    Some(edit(
        json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": scaled, "whenDeleted": deleted}}}),
    ))
}

fn shift_ordinals(story: &mut Story, _: &State) -> Option<Step> {
    Some(edit(json!({"spec": {"ordinals": {"start": story.rng.u32(..3)}}})))
}

/// A story's pods end long ago, so no back-off is left of it.
pub(super) fn end_a_pod(story: &mut Story, state: &State) -> Option<Step> {
    let pod = pick(story, state, |_| true)?.key.to_owned();
    report(vec![pod], story.pick(&[Health::Failed, Health::Succeeded, Health::Succeeded])?)
}

fn start_a_pod(story: &mut Story, state: &State) -> Option<Step> {
    report(
        vec![pick(story, state, |pod| pod.health == Health::Pending)?.key.to_owned()],
        Health::Available,
    )
}

pub(super) fn toggle_suspension(_: &mut Story, state: &State) -> Option<Step> {
    Some(edit(json!({"spec": {"suspend": state.workload()["spec"]["suspend"] != true}})))
}

/// Which of several indexes that are alike gives way is a toss.
fn change_parallelism(story: &mut Story, state: &State) -> Option<Step> {
    let (parallelism, job) = (story.rng.i64(1..=3), state.workload());
    let is_clear =
        job["spec"]["completionMode"] != "Indexed" || parallelism > job.number("/spec/parallelism");
    is_clear.then(|| edit(json!({"spec": {"parallelism": parallelism}})))
}
