//! Deployments on their way from `v1` to `v2`.

use serde_json::{Value, json};

use super::{Case, pod, template};
use crate::api::Kind;
use crate::compare::documented::rollout::Limits;
use crate::compare::state::Health::{self, Available, JustReady, Pending};
use crate::compare::state::State;

#[derive(Clone)]
struct Rollout {
    spec: Value,
    /// The replicas that the sets say they were sized for.
    sized_for: i64,
    old_health: Health,
}

fn rolling(replicas: i64, surge: i64, unavailable: i64) -> Rollout {
    let limits = json!({"maxSurge": surge, "maxUnavailable": unavailable});
    with_strategy(replicas, json!({"type": "RollingUpdate", "rollingUpdate": limits}))
}

fn recreate(replicas: i64) -> Rollout {
    with_strategy(replicas, json!({"type": "Recreate"}))
}

fn with_strategy(replicas: i64, strategy: Value) -> Rollout {
    let spec = json!({"replicas": replicas, "strategy": strategy, "template": template("v2")});
    Rollout { spec, sized_for: replicas, old_health: Available }
}

impl Rollout {
    fn sized_for(&self, replicas: i64) -> Self {
        Self { sized_for: replicas, ..self.clone() }
    }

    fn with(mut self, field: &str, value: Value) -> Self {
        self.spec[field] = value;
        self
    }

    /// The state with so many old pods, and so many new ones that are pending.
    fn at(&self, old: i64, new: i64) -> State {
        let mut state = State::default();
        let available = if self.old_health == Available { old } else { 0 };
        for (tag, revision, size, health, ready, available) in
            [("v1", "1", old, self.old_health, old, available), ("v2", "2", new, Pending, 0, 0)]
        {
            let set = json!({
                "metadata": {"annotations": {
                    "deployment.kubernetes.io/desired-replicas": self.sized_for.to_string(),
                    "deployment.kubernetes.io/revision": revision,
                }},
                "spec": {"replicas": size, "minReadySeconds": 500, "template": template(tag)},
                "status": {"replicas": size, "readyReplicas": ready, "availableReplicas": available},
            });
            state = (0..size).fold(state.with(Kind::ReplicaSet, tag, set), |state, number| {
                state.with(Kind::Pod, &format!("{tag} #{number}"), pod(tag, health))
            });
        }
        let mut deployment = json!({
            "metadata": {"annotations": {"deployment.kubernetes.io/revision": "2"}},
            "spec": self.spec,
        });
        deployment["spec"]["revisionHistoryLimit"] = json!(10);
        let condition = |holds| json!({"status": if holds { "True" } else { "False" }});
        deployment["status"] = json!({
            "replicas": old + new,
            "updatedReplicas": new,
            "readyReplicas": old,
            "availableReplicas": available,
            "unavailableReplicas": old + new - available,
            "conditions": {
                "Available": condition(available >= Limits::of(&deployment).min_available),
                "Progressing": condition(self.spec["paused"] != true),
            },
        });
        state.with(Kind::Deployment, "app", deployment)
    }

    /// The case in which the subject has these sizes, and any others up to 8 are wrong.
    fn case(&self, name: &'static str, before: State, stock: State, sizes: (i64, i64)) -> Case {
        let subject = self.at(sizes.0, sizes.1);
        let all = (0..=8).flat_map(|old| (0..=8).map(move |new| (old, new)));
        let mut wrong: Vec<_> =
            all.filter(|other| *other != sizes).map(|(old, new)| self.at(old, new)).collect();
        for count in ["replicas", "updatedReplicas", "availableReplicas", "unavailableReplicas"] {
            wrong.push(subject.clone().patched(Kind::Deployment, json!({"status": {count: 99}})));
        }
        Case { name, before, stock, subject, wrong }
    }
}

fn with_old_pod_ending(state: State) -> State {
    let mut pod = pod("v1", Available);
    pod["metadata"]["deletionTimestamp"] = json!("<set>");
    state.with(Kind::Pod, "v1 terminating", pod)
}

fn with_events(state: State, reasons: &[&str]) -> State {
    let reasons = reasons.iter().map(|reason| format!("Normal Successful{reason}")).collect();
    state.edited(Kind::ReplicaSet, |set| set.reasons = Some(reasons))
}

/// Stock made pods on its way to the subject's state, and removed them again.
fn passing_pods(name: &'static str, before: State, rollout: &Rollout, sizes: (i64, i64)) -> Case {
    let stock = with_events(rollout.at(sizes.0, sizes.1), &["Create", "Delete"]);
    let mut case = rollout.case(name, before, stock, sizes);
    case.wrong.push(with_events(case.subject.clone(), &["Delete"]));
    case
}

fn progressing(state: State, reason: &str, set: &str) -> State {
    let condition = json!({"reason": reason, "message": format!("ReplicaSet app-<{set}>")});
    state.patched(Kind::Deployment, json!({"status": {"conditions": {"Progressing": condition}}}))
}

pub(super) fn cases() -> Vec<Case> {
    let scaled = rolling(4, 0, 1);
    let paused = recreate(3).with("paused", json!(true));
    let young = Rollout { old_health: JustReady, ..rolling(4, 0, 1) };
    let on_v1 = |rollout: Rollout| rollout.with("template", template("v1"));
    let back = rolling(3, 1, 0).at(3, 1);
    vec![
        scaled.case(
            "the only active ReplicaSet learns of a scaling",
            rolling(5, 0, 1).at(4, 0),
            scaled.sized_for(5).at(4, 0),
            (3, 1),
        ),
        recreate(7).case(
            "Recreate goes on after a scaling in mid-rollout",
            rolling(6, 1, 1).at(5, 2),
            recreate(7).sized_for(6).at(5, 2),
            (0, 7),
        ),
        recreate(3).case(
            "Recreate goes on when the last old pod is gone",
            with_old_pod_ending(recreate(3).at(0, 1)),
            recreate(3).at(0, 1),
            (0, 3),
        ),
        Case {
            name: "Recreate grows no set beside another's pods",
            before: with_old_pod_ending(recreate(3).at(0, 1)),
            stock: with_old_pod_ending(paused.at(0, 3)),
            subject: with_old_pod_ending(paused.at(0, 1)),
            wrong: [(0, 0), (0, 2), (1, 1)]
                .map(|(old, new)| with_old_pod_ending(paused.at(old, new)))
                .into(),
        },
        rolling(3, 1, 0).case(
            "scaling keeps available pods",
            rolling(4, 1, 1).at(3, 2),
            rolling(3, 1, 0).at(2, 2),
            (3, 1),
        ),
        young.case(
            "a ready pod goes only within the budget",
            on_v1(young.clone()).at(4, 0),
            young.at(2, 2),
            (3, 1),
        ),
        passing_pods(
            "a rollback under Recreate starts no pod on its way",
            on_v1(recreate(2)).at(2, 0),
            &recreate(2),
            (0, 2),
        ),
        passing_pods(
            "scaling makes no pods only to remove them",
            rolling(2, 3, 0).at(2, 2),
            &rolling(3, 3, 0),
            (3, 3),
        ),
        Case {
            name: "going back to a ReplicaSet restarts Progressing",
            before: on_v1(rolling(3, 1, 0)).at(3, 0),
            stock: progressing(back.clone(), "NewReplicaSetAvailable", "v1"),
            subject: progressing(back.clone(), "ReplicaSetUpdated", "v2"),
            wrong: vec![
                progressing(back.clone(), "NewReplicaSetAvailable", "v2"),
                progressing(back, "ProgressDeadlineExceeded", "v2"),
                progressing(rolling(3, 1, 0).at(0, 0), "ReplicaSetUpdated", "v2"),
            ],
        },
    ]
}
