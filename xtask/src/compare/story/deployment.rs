//! What users do to a Deployment.

use serde_json::{Value, json};

use super::{
    MAX_REPLICAS, Move, Step, Story, annotate, edit, limit_history, scale, toggle_min_ready,
};
use crate::compare::state::{State, size_of};

pub(super) const MOVES: &[(usize, Move)] = &[
    (22, change_template),
    (8, scale),
    (30, disturb_rollout),
    (5, change_strategy),
    (4, pause),
    (16, resume),
    (5, roll_back),
    (3, annotate),
    (3, limit_history),
    (1, toggle_min_ready),
];

pub(super) fn strategy(story: &mut Story) -> Value {
    let (surge, unavailable) = match story.rng.u32(..6) {
        0 => return json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}),
        1 => (json!(0), story.limit()),
        2 => (story.limit(), json!(0)),
        _ => (story.limit(), story.limit()),
    };
    json!({"spec": {"strategy": {
        "type": "RollingUpdate",
        "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable},
    }}})
}

fn change_template(story: &mut Story, state: &State) -> Option<Step> {
    let template = Some(story.other_template(state)?);
    let mut patch = json!({});
    // A new manifest often changes more than the template.
    let extra = story.rng.choice([scale as Move, change_strategy, annotate])?;
    if story.one_in(4)
        && let Some(Step::Edit { patch: more, .. }) = extra(story, state)
    {
        patch = more;
    }
    Some(Step::Edit { template, patch })
}

/// Stock's subtlest arithmetic is for several sets at once, which chance alone seldom reaches.
fn disturb_rollout(story: &mut Story, state: &State) -> Option<Step> {
    state.replica_sets().filter(|set| size_of(set) > 0).nth(1)?;
    let mut patch = if story.one_in(5) { strategy(story) } else { json!({}) };
    let nearby = size_of(state.workload()) + story.pick(&[-2, -1, -1, 1, 3])?;
    patch["spec"]["replicas"] = json!(nearby.clamp(1, 2 * MAX_REPLICAS));
    Some(edit(patch))
}

fn change_strategy(story: &mut Story, _: &State) -> Option<Step> {
    Some(edit(strategy(story)))
}

fn pause(_: &mut Story, state: &State) -> Option<Step> {
    (!is_paused(state)).then(|| edit(json!({"spec": {"paused": true}})))
}

fn resume(_: &mut Story, state: &State) -> Option<Step> {
    is_paused(state).then(|| edit(json!({"spec": {"paused": false}})))
}

/// Revision 0 means the previous one; the highest may not exist.
fn roll_back(story: &mut Story, _: &State) -> Option<Step> {
    let revision = story.pick(&["0", "0", "1", "2", "3"])?;
    let annotations = json!({"deprecated.deployment.rollback.to": revision});
    Some(edit(json!({"metadata": {"annotations": annotations}})))
}

fn is_paused(state: &State) -> bool {
    state.workload()["spec"]["paused"] == true
}
