//! Random workloads with canary steps, and users who release, promote and abort.

use fastrand::Rng;
use rollcall_fixtures::containers;
use rollcall_objects::PropagationPolicy::{Background, Foreground};
use rollcall_objects::{Kind, Request};
use serde_json::{Value, json};

use super::manifests::MOST_REPLICAS;
use super::{
    BROKEN_IMAGE, CRASHING_IMAGE, FAILING_IMAGE, ROLLBACK_TO, UNWELL_IMAGE, delete_with, manifests,
    never_starts, one_of, opt_in, patch,
};
use crate::check::release::{ABORT, CHECK, ON_FAILURE, PROMOTE, Release, STEPS};
use crate::check::{ClusterState, Object};

const PROGRESS_DEADLINE: &str = "rollcall/progress-deadline";
/// No move of a story releases it, so it is always a new template.
const LAST_IMAGE: &str = "app:last";

pub(super) fn workloads(rng: &mut Rng) -> Vec<(Kind, &'static str, &'static str)> {
    vec![(one_of(rng, [Kind::DEPLOYMENT, Kind::DAEMON_SET, Kind::STATEFUL_SET]), "a", "a")]
}

pub(super) fn workload(kind: Kind, app: &str, rng: &mut Rng) -> Value {
    let mut workload = manifests::workload(kind, app, rng);
    // Steps need RollingUpdate, so the other strategies are rare.
    for _ in 0..2 {
        let types = ["strategy", "updateStrategy"].map(|field| &workload["spec"][field]["type"]);
        if types.iter().any(|it| *it == "Recreate" || *it == "OnDelete") {
            workload = manifests::workload(kind, app, rng);
        }
    }
    if kind == Kind::DEPLOYMENT {
        workload["spec"]["progressDeadlineSeconds"] = one_of(rng, [90, 600]).into();
    }
    let mut policy = policy(kind, rng);
    policy.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    if rng.u8(..8) > 0 {
        workload["metadata"]["annotations"] = policy;
    }
    workload
}

fn policy(kind: Kind, rng: &mut Rng) -> Value {
    let amounts = one_of::<&[&str], 8>(
        rng,
        [
            &["1"],
            &["50%"],
            &["1", "50%"],
            &["1", "2", "3"],
            &["25%", "50%", "100%"],
            &["2", "10%", "75%"],
            &["0", "34%"],
            &[],
        ],
    );
    let steps: Vec<_> = amounts
        .iter()
        .map(|pods| format!("{pods}:{}", one_of(rng, ["0s", "10s", "45s", "manual", "manual"])))
        .collect();
    let on_failure = one_of(rng, ["abort", "abort", "abort", "undo", "hold"]);
    json!({
        STEPS: (!steps.is_empty()).then(|| steps.join(", ")),
        ON_FAILURE: (steps.is_empty() || on_failure != "abort").then_some(on_failure),
        CHECK: (!steps.is_empty() && rng.u8(..3) == 0).then_some("{{revision}}"),
        PROGRESS_DEADLINE: (kind != Kind::DEPLOYMENT && rng.bool()).then_some("90s"),
    })
}

pub(super) fn edit(truth: &ClusterState, workload: &Object, rng: &mut Rng) -> Request {
    let (kind, release) = (workload.kind, Release::of(truth, workload));
    let trial = release.record().filter(|it| matches!(it.phase, "Step" | "Finishing" | "Stopped"));
    let spec = match (rng.u8(..40), trial) {
        (0..=9, Some(record)) => {
            return annotate(
                workload,
                json!({PROMOTE: format!("{}:{}", record.release, record.step)}),
            );
        }
        (10..=14, Some(record)) => {
            return annotate(workload, json!({ABORT: record.release.to_string()}));
        }
        (0..=14, None) if !release.is_guarded() => return annotate(workload, policy(kind, rng)),
        (15, _) => return annotate(workload, policy(kind, rng)),
        (16, _) => return withdrawal(workload),
        (17, _) if rng.bool() => return annotate(workload, json!({STEPS: "1:soon"})),
        (17, _) => return delete_with(workload, one_of(rng, [Background, Foreground])),
        (18, _) => json!({"minReadySeconds": manifests::min_ready_seconds(rng)}),
        (19, _) if kind == Kind::STATEFUL_SET => {
            json!({"updateStrategy": opt_in::update_strategy(rng)})
        }
        (19, _) => manifests::strategy(kind, rng),
        (20, _) if kind == Kind::DEPLOYMENT => {
            return annotate(workload, json!({ROLLBACK_TO: rng.u8(..3).to_string()}));
        }
        (21, _) if kind == Kind::DEPLOYMENT => json!({"paused": !workload.spec.paused}),
        (22..=25, _) if workload.spec.paused => json!({"paused": false}),
        (22..=28, _) if kind != Kind::DAEMON_SET => json!({"replicas": rng.u32(..=MOST_REPLICAS)}),
        _ => json!({"template": {"spec": containers(image(rng))}}),
    };
    patch(workload, json!({"spec": spec}))
}

fn image(rng: &mut Rng) -> &'static str {
    match rng.u8(..5) {
        0 | 1 => one_of(rng, [BROKEN_IMAGE, CRASHING_IMAGE, FAILING_IMAGE, UNWELL_IMAGE]),
        _ => one_of(rng, ["app:1", "app:2", "app:3", "app:4"]),
    }
}

/// Takes away all that keeps a release from going as far as it may, and changes no template.
pub(super) fn closing(truth: &ClusterState, workload: &Object) -> Request {
    let mut change = json!({"metadata": {"annotations": {ROLLBACK_TO: null}}, "spec": opt_in::closing(workload)});
    let is_deployment = workload.kind == Kind::DEPLOYMENT;
    if is_deployment {
        change["spec"]["paused"] = false.into();
    }
    let release = Release::of(truth, workload);
    if release.is_guarded() && release.stages().is_none() {
        change["metadata"]["annotations"][STEPS] = "1:10s, 50%:manual".into();
        let field = if is_deployment { "strategy" } else { "updateStrategy" };
        change["spec"][field]["type"] = "RollingUpdate".into();
    }
    patch(workload, change)
}

/// What a user does about a release that has come to rest, unless it is over.
pub(super) fn sequel(truth: &ClusterState, workload: &Object, rng: &mut Rng) -> Option<Request> {
    let trial = Release::of(truth, workload).record().filter(|record| record.is_on_trial());
    let mend = || patch(workload, json!({"spec": {"template": {"spec": containers(LAST_IMAGE)}}}));
    Some(match trial {
        None => never_starts(workload.image()).then(mend)?,
        // Without pods, no step ends.
        Some(_) if workload.spec.replicas == Some(0) || rng.u8(..6) == 0 => withdrawal(workload),
        Some(record) if record.phase == "Step" && truth.all(Kind::POD).next().is_some() => {
            annotate(workload, json!({PROMOTE: format!("{}:{}", record.release, record.step)}))
        }
        Some(_) if workload.image() == LAST_IMAGE => withdrawal(workload),
        Some(_) => mend(),
    })
}

fn withdrawal(workload: &Object) -> Request {
    annotate(workload, json!({STEPS: null, ON_FAILURE: null, CHECK: null, PROGRESS_DEADLINE: null}))
}

fn annotate(workload: &Object, annotations: Value) -> Request {
    patch(workload, json!({"metadata": {"annotations": annotations}}))
}
