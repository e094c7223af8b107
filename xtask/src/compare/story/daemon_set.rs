//! What happens to a DaemonSet and its nodes.
//!
//! Within its budget, stock updates nodes in random order. That is harmless while the nodes that
//! wait are interchangeable, so these moves keep them so, or else lift the budget.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Move, NodeShape, Step, Story, annotate, edit, limit_history, toggle_min_ready};
use crate::api::{Fields, Kind};
use crate::compare::state::State;

const MAX_NODES: usize = 6;

pub(super) const MOVES: &[(usize, Move)] = &[
    (20, change_template),
    (5, change_strategy),
    (4, add_node),
    (9, reshape_node),
    (3, remove_node),
    (2, annotate),
    (3, limit_history),
    (1, toggle_min_ready),
];

pub(super) fn first_nodes(story: &mut Story) -> Vec<NodeShape> {
    let mut nodes = vec![NodeShape::Plain; story.rng.usize(2..MAX_NODES)];
    if story.one_in(2) {
        nodes.extend(story.pick(&NodeShape::ALL));
    }
    nodes
}

pub(super) fn strategy(story: &mut Story) -> Value {
    let limit = story.limit();
    strategy_within(story, limit)
}

fn strategy_within(story: &mut Story, limit: Value) -> Value {
    let rolling = match story.rng.u32(..7) {
        0 => Value::Null,
        1..4 => json!({"maxSurge": limit, "maxUnavailable": 0}),
        _ => json!({"maxSurge": 0, "maxUnavailable": limit}),
    };
    let name = if rolling.is_null() { "OnDelete" } else { "RollingUpdate" };
    json!({"spec": {"updateStrategy": {"type": name, "rollingUpdate": rolling}}})
}

fn change_template(story: &mut Story, state: &State) -> Option<Step> {
    let template = story.other_template(state)?;
    let patch = if !waiting_nodes_are_alike(state, template.name()) {
        strategy_within(story, json!(MAX_NODES + 1))
    } else if story.one_in(3) {
        strategy(story)
    } else {
        json!({})
    };
    Some(Step::Edit { template: Some(template), patch })
}

fn change_strategy(story: &mut Story, state: &State) -> Option<Step> {
    waiting_nodes_are_alike(state, state.current_template()).then(|| edit(strategy(story)))
}

fn add_node(story: &mut Story, state: &State) -> Option<Step> {
    let shape = story.pick(&NodeShape::ALL)?;
    (nodes(state).len() < MAX_NODES).then_some(Step::AddNode { shape })
}

fn reshape_node(story: &mut Story, state: &State) -> Option<Step> {
    let node = story.pick(&nodes(state))?;
    let shape = story.pick(&NodeShape::ALL)?;
    let outdated = outdated_nodes(state, state.current_template()).contains(node);
    let stays_alike = !outdated || !is_rolling(state) || shape == NodeShape::OtherPool;
    stays_alike.then(|| Step::ReshapeNode { node: node.to_owned(), shape })
}

fn remove_node(story: &mut Story, state: &State) -> Option<Step> {
    let node = story.pick(&nodes(state))?.to_owned();
    Some(Step::RemoveNode { node })
}

/// Whether a DaemonSet has nodes left to update by itself.
pub(super) fn is_rolling(state: &State) -> bool {
    state.workload().text("/spec/updateStrategy/type") == "RollingUpdate"
        && !outdated_nodes(state, state.current_template()).is_empty()
}

fn nodes(state: &State) -> Vec<&str> {
    state.of_kind(Kind::Node).map(|(key, _)| key).collect()
}

fn outdated_nodes<'a>(state: &'a State, template: &str) -> BTreeSet<&'a str> {
    let ready = state.pods().filter(|it| it.is_active() && it.health.is_ready());
    let outdated = ready.filter(|pod| pod.template != template);
    outdated.map(|pod| pod.node).collect()
}

/// Whether it makes no difference which node is the first to get `template`.
fn waiting_nodes_are_alike(state: &State, template: &str) -> bool {
    let waiting = outdated_nodes(state, template);
    let contents: BTreeSet<_> = (state.of_kind(Kind::Node))
        .filter(|(node, _)| waiting.contains(node))
        .map(|(node, shape)| {
            let pods = state.of_kind(Kind::Pod).filter(|(key, _)| key.contains(node));
            let pods = pods.map(|(_, pod)| pod.to_string().replace(node, ""));
            (shape.to_string(), pods.collect::<Vec<_>>())
        })
        .collect();
    contents.len() <= 1
}
