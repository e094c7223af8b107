//! Random StatefulSets, Jobs, CronJobs and disruption budgets, and random edits of them.

use fastrand::Rng;
use rollcall_fixtures::{containers, template};
use rollcall_objects::{Kind, Request};
use serde_json::{Value, json};

use super::manifests::MOST_REPLICAS;
use super::{FAILING_IMAGE, TASK_LABEL, create, manifests, one_of};
use crate::check::Object;

pub(super) fn workloads(rng: &mut Rng) -> Vec<(Kind, &'static str, &'static str)> {
    let kind = |rng: &mut Rng| {
        one_of(rng, [Kind::STATEFUL_SET, Kind::STATEFUL_SET, Kind::JOB, Kind::JOB, Kind::CRON_JOB])
    };
    let mut workloads = vec![(kind(rng), "a", "a")];
    if rng.u8(..4) == 0 {
        workloads.push((kind(rng), "b", one_of(rng, ["a", "a", "b"])));
    }
    if workloads.iter().any(|(kind, ..)| *kind == Kind::STATEFUL_SET) && rng.u8(..3) == 0 {
        workloads.push((Kind::POD_DISRUPTION_BUDGET, "c", "a"));
    }
    workloads
}

/// Whether it is worth orphaning often, for its successor to take over.
pub(super) fn adopts(kind: Kind) -> bool {
    matches!(kind, Kind::STATEFUL_SET | Kind::JOB)
}

pub(super) fn inherited_revision(name: &str, mut set: Value) -> Request {
    let mut template = set["spec"]["template"].take();
    template["$patch"] = "replace".into();
    let mut labels = template["metadata"]["labels"].clone();
    labels["controller.kubernetes.io/hash"] = "stock".into();
    let revision = json!({"metadata": {"labels": labels}, "revision": 1, "data": {"spec": {"template": template}}});
    create(Kind::CONTROLLER_REVISION, &format!("{name}-stock"), revision)
}

fn retention(rng: &mut Rng) -> Value {
    let [scaled, deleted] = [(); 2].map(|()| one_of(rng, ["Retain", "Delete"]));
    json!({"whenScaled": scaled, "whenDeleted": deleted})
}

pub(super) fn update_strategy(rng: &mut Rng) -> Value {
    let limits = match rng.u8(..6) {
        0 => return json!({"type": "OnDelete", "rollingUpdate": null}),
        1 => Value::Null,
        2 => json!({"partition": rng.u8(..3)}),
        3 => json!({"partition": 0, "maxUnavailable": one_of(rng, ["34%", "100%"])}),
        _ => json!({"partition": 0, "maxUnavailable": rng.u8(1..=3)}),
    };
    json!({"type": "RollingUpdate", "rollingUpdate": limits})
}

/// None for the other kinds.
pub(super) fn spec(kind: Kind, app: &str, rng: &mut Rng) -> Option<Value> {
    let selector = json!({"matchLabels": {"app": app}});
    Some(match kind {
        Kind::STATEFUL_SET => {
            let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
            json!({
                "selector": selector,
                "template": template(json!({"app": app}), "app:1"),
                "replicas": rng.u32(1..=4),
                "minReadySeconds": manifests::min_ready_seconds(rng),
                "podManagementPolicy": one_of(rng, ["OrderedReady", "Parallel"]),
                "revisionHistoryLimit": one_of(rng, [0, 0, 1, 10]),
                "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
                "persistentVolumeClaimRetentionPolicy": retention(rng),
                "updateStrategy": rng.bool().then(|| update_strategy(rng)),
            })
        }
        Kind::JOB => {
            let mut spec = job(app, rng);
            spec["ttlSecondsAfterFinished"] = json!(one_of(rng, [None, None, Some(0), Some(90)]));
            if rng.bool() {
                spec["manualSelector"] = true.into();
                spec["selector"] = json!({"matchLabels": spec["template"]["metadata"]["labels"]});
            }
            spec
        }
        Kind::CRON_JOB => json!({
            "schedule": "*/2 * * * *",
            "concurrencyPolicy": one_of(rng, ["Allow", "Forbid", "Replace"]),
            "startingDeadlineSeconds": one_of(rng, [None, Some(30)]),
            "successfulJobsHistoryLimit": rng.u8(..2),
            "failedJobsHistoryLimit": rng.u8(..2),
            "jobTemplate": {"spec": job(app, rng)},
        }),
        Kind::POD_DISRUPTION_BUDGET => json!({"selector": selector, "maxUnavailable": "34%"}),
        _ => return None,
    })
}

fn job(app: &str, rng: &mut Rng) -> Value {
    let mut template = template(
        json!({"app": app, TASK_LABEL: "yes"}),
        one_of(rng, ["app:1", "app:1", "app:1", FAILING_IMAGE]),
    );
    template["spec"]["restartPolicy"] = json!("Never");
    let (mode, completions) = (one_of(rng, ["Indexed", "NonIndexed"]), rng.u32(1..=MOST_REPLICAS));
    let ignore_evictions = json!({"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]});
    let replacement = one_of(rng, ["Failed", "TerminatingOrFailed"]);
    json!({
        "template": template,
        "completionMode": mode,
        "completions": (mode == "Indexed" || rng.u8(..3) > 0).then_some(completions),
        "parallelism": rng.u32(1..=3),
        "backoffLimit": one_of(rng, [0, 2, 6]),
        "backoffLimitPerIndex": (mode == "Indexed" && rng.u8(..4) == 0).then(|| rng.u8(..3)),
        "activeDeadlineSeconds": (rng.u8(..8) == 0).then(|| rng.u8(1..120)),
        "podReplacementPolicy": replacement,
        "podFailurePolicy": (replacement == "Failed" && rng.u8(..3) == 0).then(|| json!({"rules": [ignore_evictions]})),
    })
}

/// A patch of the spec; none for the other kinds.
pub(super) fn edit(it: &Object, rng: &mut Rng) -> Option<Value> {
    Some(match (it.kind, rng.u8(..9)) {
        (Kind::STATEFUL_SET, 0) => json!({"updateStrategy": update_strategy(rng)}),
        (Kind::STATEFUL_SET, 1) => json!({"persistentVolumeClaimRetentionPolicy": retention(rng)}),
        (Kind::STATEFUL_SET, 2) if rng.bool() => {
            json!({"minReadySeconds": manifests::min_ready_seconds(rng)})
        }
        (Kind::STATEFUL_SET, 3 | 4) => json!({"replicas": rng.u32(..=4)}),
        (Kind::STATEFUL_SET, _) => json!({"template": {"spec": containers(manifests::image(rng))}}),
        (Kind::JOB, 4..) => json!({"parallelism": rng.u32(..=3)}),
        (Kind::JOB, _) | (Kind::CRON_JOB, ..4) => json!({"suspend": !it.spec.suspend}),
        (Kind::CRON_JOB, 4 | 5) => json!({"schedule": format!("*/{} * * * *", rng.u8(1..=3))}),
        (Kind::CRON_JOB, _) => {
            json!({"concurrencyPolicy": one_of(rng, ["Allow", "Forbid", "Replace"])})
        }
        (Kind::POD_DISRUPTION_BUDGET, limit) => json!({"maxUnavailable": limit / 2}),
        _ => return None,
    })
}

/// The patch of its spec with which it comes to rest.
pub(super) fn closing(it: &Object) -> Value {
    match it.kind {
        Kind::STATEFUL_SET if it.spec.strategy.r#type == "RollingUpdate" => {
            json!({"updateStrategy": {"rollingUpdate": {"partition": 0}}})
        }
        Kind::JOB => json!({"suspend": false, "parallelism": it.replicas().max(1)}),
        Kind::CRON_JOB => json!({"suspend": true}),
        _ => json!({}),
    }
}
