//! How the main workload replaces its pods.

use rollcall_fixtures::Manifest;
use serde_json::json;

use super::draft::Draft;
use crate::api::Kind;

pub(super) fn strategy(draft: &mut Draft) {
    let roll = draft.rng.u32(..100);
    match draft.kind {
        Kind::StatefulSet if roll < 35 => {
            draft.note("partition");
            let partition = draft.rng.u32(1..=2);
            draft.both(|set| set.strategy(json!({"rollingUpdate": {"partition": partition}})));
        }
        Kind::StatefulSet => {
            draft.note("Parallel");
            draft.both(Manifest::parallel);
        }
        Kind::Deployment if roll < 20 => {
            draft.note("Recreate");
            draft.both(Manifest::recreate);
        }
        _ => {
            let limits = [
                (json!(1), json!(0)),
                (json!(0), json!(1)),
                (json!(0), json!(2)),
                (json!("100%"), json!(0)),
                (json!(0), json!("50%")),
                // A DaemonSet may not have both.
                (json!(1), json!(1)),
                (json!("50%"), json!("34%")),
            ];
            let allowed = if draft.kind == Kind::DaemonSet { &limits[..5] } else { &limits };
            let (surge, unavailable) = draft.pick(allowed);
            draft.note(if surge == 0 { "no surge" } else { "surge" });
            draft.both(|workload| workload.rolling(surge.clone(), unavailable.clone()));
        }
    }
}

pub(super) fn min_ready_seconds(draft: &mut Draft) {
    draft.note("minReadySeconds");
    draft.both(|workload| workload.min_ready(2));
}

/// The new workload waits for a person.
pub(super) fn hold(draft: &mut Draft) {
    if draft.kind == Kind::Deployment {
        draft.note("paused");
        draft.change(|deployment| deployment.spec(json!({"paused": true})));
    } else {
        draft.note("OnDelete");
        draft.both(|set| set.strategy(json!({"type": "OnDelete", "rollingUpdate": null})));
    }
}
