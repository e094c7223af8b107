//! `rollcall release-all`, when the server refuses its writes.

use rollcall_fixtures::deployment;
use serde_json::json;

use super::mock::{Answer, Mock, refusal, usual_answer};
use crate::forecasts::run;

#[test]
fn a_conflict_is_tried_again_and_a_failure_stops_no_other_workload() {
    let plain = |name: &str| {
        deployment(name).namespace("lab").metadata(json!({"uid": name, "resourceVersion": "5"}))
    };
    let guarded = move |name: &str| plain(name).annotation("rollcall/steps", "1:manual").json;
    let mock = Mock::start(move |call| {
        match (call.name.split_once(" /apis/apps/v1/namespaces/lab/deployments/"), call.count) {
            (Some(("PATCH", "denied")), _) => refusal(403),
            (Some(("PATCH", "busy")), 1 | 2) => refusal(409),
            (Some(("PATCH", "busy")), _) => Answer::Body(plain("busy").json),
            (Some((_, name)), _) => Answer::Body(guarded(name)),
            _ if call.name.ends_with("deployments?limit") => {
                let items = ["denied", "mutated", "busy"].map(guarded);
                Answer::Body(json!({"metadata": {"resourceVersion": "9"}, "items": items}))
            }
            _ if call.name.ends_with("replicasets?limit") => {
                Answer::Body(json!({"metadata": {"resourceVersion": "9"}, "items": []}))
            }
            _ => usual_answer(call),
        }
    });
    let arguments = format!("release-all --kubeconfig {}", mock.kubeconfig.path().display());
    let expected = "\
Deployment lab/busy: removed rollcall/steps
error: cannot release Deployment lab/denied: the mock refuses
error: cannot release Deployment lab/mutated: an admission policy or a webhook has put its annotations back
error: released 1 workload, and failed on 2
";
    assert_eq!(run(None, &arguments, ""), (1, expected.into()));
}
