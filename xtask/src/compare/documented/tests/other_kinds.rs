//! DaemonSets and StatefulSets on their way from `v1` to `v2`, and CronJobs.

use serde_json::{Value, json};

use super::{Case, pod, template};
use crate::api::Kind;
use crate::compare::state::Health::{self, Available, Failed, JustReady, Pending, Unready};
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

/// With a pod and a claim for each entry of `pods`, under a budget. `v1` last rolled out in full.
fn stateful_set(policy: &str, strategy: &str, pods: &[(&str, Health)]) -> State {
    let count = |fits: fn(&&(&str, Health)) -> bool| pods.iter().filter(fits).count();
    let ready = count(|pod| pod.1.is_ready());
    let set = json!({
        "spec": {
            "replicas": pods.len(),
            "template": template("v2"),
            "podManagementPolicy": policy,
            "updateStrategy": {"type": strategy},
            "revisionHistoryLimit": 10,
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete", "whenDeleted": "Delete"},
        },
        "status": {
            "currentRevision": "v1",
            "currentReplicas": count(|pod| pod.0 == "v1"),
            "updatedReplicas": count(|pod| pod.0 == "v2"),
            "readyReplicas": ready,
            "availableReplicas": ready,
        },
    });
    let budget = json!({
        "spec": {"minAvailable": 9},
        "status": {"expectedPods": pods.len(), "desiredHealthy": 9, "currentHealthy": ready},
    });
    let state = State::default().with(Kind::StatefulSet, "app", set);
    let state = with_revisions(state.with(Kind::PodDisruptionBudget, "app", budget));
    (0..).zip(pods).fold(state, |state, (ordinal, (tag, health))| {
        let state = state.with(Kind::Pod, &format!("app-{ordinal}"), pod(tag, *health));
        state.with(
            Kind::PersistentVolumeClaim,
            &format!("data-app-{ordinal}"),
            json!({"metadata": {}}),
        )
    })
}

fn with_status(state: &State, kind: Kind, status: Value) -> State {
    state.clone().patched(kind, json!({"status": status}))
}

/// A CronJob whose runs so far were at these times.
fn cron_job(schedule: &str, runs: &[&str]) -> State {
    let cron_job =
        json!({"spec": {"schedule": schedule}, "status": {"lastScheduleTime": runs.last()}});
    let state = State::default().with(Kind::CronJob, "app", cron_job);
    runs.iter().fold(state, |state, time| state.with(Kind::Job, time, json!({})))
}

fn with_claim_owner(state: &State, owner: &str) -> State {
    let patch = json!({"metadata": {"ownerReferences": [{"name": owner}]}});
    state.clone().patched(Kind::PersistentVolumeClaim, patch)
}

pub(super) fn cases() -> Vec<Case> {
    let ordered = |pods: &[_]| stateful_set("OrderedReady", "RollingUpdate", pods);
    let parallel = |pods: &[_]| stateful_set("Parallel", "RollingUpdate", pods);
    let (old, new, broken) = (("v1", Available), ("v2", Pending), ("v3", Unready));
    let waiting = ordered(&[new, ("v2", Available)]);
    let all_new = stateful_set("Parallel", "OnDelete", &[new, new]);
    let moved = |revision, pods| {
        let status = json!({"currentRevision": revision, "currentReplicas": pods});
        with_status(&all_new, Kind::StatefulSet, status)
    };
    let blocked = ordered(&[new, ("v2", Failed)]);
    let expecting =
        |pods| with_status(&blocked, Kind::PodDisruptionBudget, json!({"expectedPods": pods}));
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
            name: "an ordered StatefulSet replaces the unready pod of a rollout that was given up",
            before: ordered(&[old, broken, broken]),
            stock: ordered(&[old, broken, broken]),
            subject: ordered(&[old, new, broken]),
            wrong: vec![
                ordered(&[old, new, new]),
                ordered(&[new, new, broken]),
                ordered(&[old, broken, new]),
                ordered(&[old, ("v1", Pending), broken]),
                with_status(
                    &ordered(&[old, new, broken]),
                    Kind::StatefulSet,
                    json!({"updatedReplicas": 3}),
                ),
            ],
        },
        Case {
            name: "a Parallel StatefulSet replaces the pods that are down, and meanwhile no other",
            before: parallel(&[("v1", Unready), old, old]),
            stock: parallel(&[("v1", Unready), old, new]),
            subject: parallel(&[new, old, old]),
            wrong: vec![
                parallel(&[("v1", Unready), old, old]),
                parallel(&[new, new, old]),
                parallel(&[new, old, new]),
                parallel(&[new, new, new]),
            ],
        },
        Case {
            name: "under OnDelete, currentRevision moves once all pods are new",
            before: all_new.clone(),
            stock: all_new.clone(),
            subject: moved("v2", 2),
            wrong: vec![moved("v2", 0), moved("v3", 0), moved("v1", 2)],
        },
        Case {
            name: "a budget does not expect a finished pod",
            before: blocked.clone(),
            stock: blocked.clone(),
            subject: expecting(1),
            wrong: vec![expecting(0), expecting(3)],
        },
        Case {
            name: "a new schedule starts no run whose time has passed",
            before: cron_job("0 1 * * *", &["01:00"]),
            stock: cron_job("0 2 * * *", &["01:00", "02:00"]),
            subject: cron_job("0 2 * * *", &["01:00"]),
            wrong: vec![cron_job("0 2 * * *", &[]), cron_job("0 2 * * *", &["01:00", "03:00"])],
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
