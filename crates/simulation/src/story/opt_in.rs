//! Random StatefulSets, Jobs, CronJobs and disruption budgets, and random edits of them.

use fastrand::Rng;
use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::manifests::{self, MOST_REPLICAS, containers};
use super::{FAILING_IMAGE, one_of};
use crate::check::Object;

pub(super) fn cast(rng: &mut Rng) -> Vec<(Kind, &'static str, &'static str)> {
    let kind =
        one_of(rng, [Kind::STATEFUL_SET, Kind::STATEFUL_SET, Kind::JOB, Kind::JOB, Kind::CRON_JOB]);
    let budget = (kind == Kind::STATEFUL_SET && rng.bool()).then_some((
        Kind::POD_DISRUPTION_BUDGET,
        "b",
        "a",
    ));
    [(kind, "a", "a")].into_iter().chain(budget).collect()
}

/// None for the other kinds.
pub(super) fn spec(kind: Kind, app: &str, rng: &mut Rng) -> Option<Value> {
    let selector = json!({"matchLabels": {"app": app}});
    Some(match kind {
        Kind::STATEFUL_SET => {
            let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
            let [scaled, deleted] = [(); 2].map(|()| one_of(rng, ["Retain", "Delete"]));
            json!({
                "selector": selector,
                "template": manifests::pod(json!({"app": app}), "app:1"),
                "replicas": rng.u32(1..=4),
                "minReadySeconds": manifests::min_ready_seconds(rng),
                "podManagementPolicy": one_of(rng, ["OrderedReady", "Parallel"]),
                "revisionHistoryLimit": one_of(rng, [0, 10]),
                "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
                "persistentVolumeClaimRetentionPolicy": {"whenScaled": scaled, "whenDeleted": deleted},
            })
        }
        Kind::JOB => {
            let mut spec = job(app, rng);
            spec["ttlSecondsAfterFinished"] = json!(one_of(rng, [None, None, Some(0), Some(90)]));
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
    let mut template = manifests::pod(
        json!({"app": app}),
        one_of(rng, ["app:1", "app:1", "app:1", FAILING_IMAGE]),
    );
    template["spec"]["restartPolicy"] = json!("Never");
    let (mode, completions) = (one_of(rng, ["Indexed", "NonIndexed"]), rng.u32(1..=MOST_REPLICAS));
    json!({
        "template": template,
        "completionMode": mode,
        "completions": (mode == "Indexed" || rng.u8(..3) > 0).then_some(completions),
        "parallelism": rng.u32(1..=3),
        "backoffLimit": one_of(rng, [0, 2, 6]),
        "podReplacementPolicy": one_of(rng, ["Failed", "TerminatingOrFailed"]),
    })
}

/// A patch of the spec; none for the other kinds.
pub(super) fn edit(it: &Object, rng: &mut Rng) -> Option<Value> {
    Some(match (it.kind, rng.u8(..8)) {
        (Kind::STATEFUL_SET, 0) => {
            json!({"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}})
        }
        (Kind::STATEFUL_SET, 1 | 2) => {
            let limits = rng.bool().then(|| json!({"partition": rng.u8(..3)}));
            json!({"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": limits}})
        }
        (Kind::STATEFUL_SET, 3 | 4) => json!({"replicas": rng.u32(..=4)}),
        (Kind::STATEFUL_SET, _) => json!({"template": {"spec": containers(manifests::image(rng))}}),
        (Kind::JOB, 3..) => json!({"parallelism": rng.u32(..=3)}),
        (Kind::JOB, _) | (Kind::CRON_JOB, ..4) => json!({"suspend": !it.spec.suspend}),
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
        Kind::STATEFUL_SET if it.spec.strategy.rolling_update.partition > 0 => {
            json!({"updateStrategy": {"rollingUpdate": {"partition": 0}}})
        }
        Kind::JOB => json!({"suspend": false, "parallelism": it.replicas().max(1)}),
        Kind::CRON_JOB => json!({"suspend": true}),
        _ => json!({}),
    }
}
