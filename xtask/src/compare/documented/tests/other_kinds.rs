//! DaemonSets and StatefulSets on their way from `v1` to `v2`.

use serde_json::{Value, json};

use super::{Case, pod, template};
use crate::api::Kind;
use crate::compare::state::Health::{self, Available, JustReady, Pending};
use crate::compare::state::State;

fn with_revisions(state: State) -> State {
    ["v1", "v2"].into_iter().fold(state, |state, tag| {
        let revision = json!({"data": {"spec": {"template": template(tag)}}});
        state.with(Kind::ControllerRevision, tag, revision)
    })
}

/// On three nodes, of which so many have a pending new pod, and the others an old one that is just ready.
fn daemon_set(updated: i64) -> State {
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 1}});
    let set = json!({
        "spec": {"template": template("v2"), "updateStrategy": strategy, "revisionHistoryLimit": 10},
        "status": {
            "desiredNumberScheduled": 3,
            "currentNumberScheduled": 3,
            "updatedNumberScheduled": updated,
            "numberReady": 3 - updated,
        },
    });
    (0..3).fold(
        with_revisions(State::default().with(Kind::DaemonSet, "app", set)),
        |state, node| {
            let mut pod = if node < updated { pod("v2", Pending) } else { pod("v1", JustReady) };
            pod["spec"]["nodeName"] = json!(format!("node-{node}"));
            state.with(Kind::Pod, &format!("on node-{node}"), pod)
        },
    )
}

/// With a pod and a claim for each entry of `pods`.
fn stateful_set(spec: Value, pods: &[(&str, Health)]) -> State {
    let set = json!({"spec": {"replicas": pods.len(), "template": template("v2")}});
    let state = with_revisions(State::default().with(Kind::StatefulSet, "app", set));
    let state = state.patched(Kind::StatefulSet, json!({"spec": spec}));
    (0..).zip(pods).fold(state, |state, (ordinal, (tag, health))| {
        let claim = json!({"metadata": {}});
        (state.with(Kind::Pod, &format!("app-{ordinal}"), pod(tag, *health))).with(
            Kind::PersistentVolumeClaim,
            &format!("data-app-{ordinal}"),
            claim,
        )
    })
}

fn with_claim_owner(state: &State, owner: &str) -> State {
    let patch = json!({"metadata": {"ownerReferences": [{"name": owner}]}});
    state.clone().patched(Kind::PersistentVolumeClaim, patch)
}

pub(super) fn cases() -> Vec<Case> {
    let policy = json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
    let waiting = stateful_set(
        json!({"podManagementPolicy": "OrderedReady", "persistentVolumeClaimRetentionPolicy": policy}),
        &[("v2", Pending), ("v2", Available)],
    );
    vec![
        Case {
            name: "a ready daemon pod goes only within the budget",
            before: daemon_set(0),
            stock: daemon_set(3),
            subject: daemon_set(1),
            wrong: vec![
                daemon_set(0),
                daemon_set(2),
                daemon_set(1).patched(Kind::DaemonSet, json!({"status": {"numberReady": 3}})),
            ],
        },
        Case {
            name: "claims follow the retention policy while a pod is awaited",
            before: waiting.clone(),
            stock: waiting.clone(),
            subject: with_claim_owner(&waiting, "app"),
            wrong: vec![with_claim_owner(&waiting, "app-0")],
        },
    ]
}
