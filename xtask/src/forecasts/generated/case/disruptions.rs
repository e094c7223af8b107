//! Nodes that go, and nodes that join.

use rollcall_fixtures::{Manifest, object};
use serde_json::{Value, json};

use super::draft::{Draft, ZONES, mount};
use super::{CASE_LABEL, Disruption, ZONE};
use crate::api::Kind;

pub(super) fn disrupt(draft: &mut Draft) {
    let own = format!("{CASE_LABEL}={}", draft.name);
    if draft.chance(25) {
        draft.note("lost nodes");
        let selector = if draft.zones > 1 {
            format!("{own},{ZONE}={}", ZONES[0])
        } else {
            format!("{own},{}", mark_outdated(draft, 1))
        };
        draft.flags.disruption = Some(Disruption::Lose { selector });
        draft.mix_in(&[(30, budget)]);
        return;
    }
    let count =
        if draft.chance(10) { draft.nodes.len() } else { draft.rng.usize(1..draft.nodes.len()) };
    let selector = format!("{own},{}", mark_outdated(draft, count));
    let parallel = if count > 1 && draft.chance(50) { draft.rng.usize(2..=count) } else { 1 };
    draft.note(if parallel > 1 { "parallel drain" } else { "drain" });
    draft.flags.disruption = Some(Disruption::Drain { selector, parallel });
    draft.mix_in(&[(70, budget), (25, guarded_neighbour), (7, bare_pod), (15, scratch_space)]);
}

/// Labels the first nodes, and returns their selector.
fn mark_outdated(draft: &mut Draft, count: usize) -> &'static str {
    for node in &mut draft.nodes[..count] {
        node["metadata"]["labels"]["image"] = json!("outdated");
    }
    "image=outdated"
}

fn budget_of(name: &str, app: &str, limit: Value) -> Manifest {
    let selector = json!({"selector": {"matchLabels": {"app": app}}});
    object("policy/v1", "PodDisruptionBudget", name).spec(selector).spec(limit)
}

fn budget(draft: &mut Draft) {
    draft.note("budget");
    let mut limit = draft.pick(&[
        json!({"maxUnavailable": 1}),
        json!({"maxUnavailable": 1}),
        json!({"maxUnavailable": "50%"}),
        json!({"maxUnavailable": 0}),
        json!({"minAvailable": 1}),
        json!({"minAvailable": "50%"}),
        json!({"minAvailable": "80%"}),
        json!({"minAvailable": draft.replicas - 1}),
    ]);
    if draft.chance(20) {
        limit["unhealthyPodEvictionPolicy"] = json!("AlwaysAllow");
    }
    draft.existing.push(budget_of("web", "web", limit));
    if draft.chance(7) {
        draft.note("two budgets");
        draft.existing.push(budget_of("web-too", "web", json!({"maxUnavailable": 2})));
    }
}

fn guarded_neighbour(draft: &mut Draft) {
    draft.note("a neighbour with a budget");
    let (kind, cpu) = (draft.pick(&[Kind::Deployment, Kind::StatefulSet]), draft.pick(&[100, 500]));
    let database = draft.workload(kind, "database", cpu).replicas(draft.rng.u32(2..=3));
    let limit = draft.pick(&[json!({"maxUnavailable": 1}), json!({"minAvailable": 2})]);
    draft.existing.extend([database, budget_of("database", "database", limit)]);
}

fn bare_pod(draft: &mut Draft) {
    draft.note("bare pod");
    let template = draft.workload(Kind::Deployment, "debug", 100)["spec"]["template"].clone();
    draft.existing.push(object("v1", "Pod", "debug").with(template));
}

fn scratch_space(draft: &mut Draft) {
    draft.note("emptyDir");
    draft.both(|workload| mount(workload, json!({"emptyDir": {}})));
}

pub(super) fn new_nodes(draft: &mut Draft) {
    draft.note("new nodes");
    draft.flags.max_new_nodes = Some(draft.rng.u32(1..=3));
}
