//! `rollcall release-all`.

use rollcall_fixtures::{daemon_set, deployment, object, stateful_set};
use rollcall_workloads::rollout::STEPS;
use serde_json::Value;

use super::{assert_says, create, image, set_image, until_pods};
use crate::forecasts::run;
use crate::run::process::Rollcall;
use crate::sandbox::Sandbox;

const REPORT: &str = "\
Deployment default/bad: removed rollcall/abort, rollcall/steps; lifted its hold; restored the last good template in place of revision 2
Deployment default/web: removed rollcall/steps; lifted its hold; revision 2 goes on to all pods
DaemonSet default/agent: removed rollcall/steps; lifted its hold; revision 2 goes on to all pods
StatefulSet default/db: removed rollcall/steps; lifted its hold; revision 2 goes on to all pods
";

/// Beside a guard that is another process, and so holds by editing specs.
async fn release_all(keeps_guard: bool) {
    let sandbox = Sandbox::start(&["--controllers=*,-rollout"]).await;
    let guard = Rollcall::start(&sandbox.kubeconfig, &["--controllers=rollout"]);
    guard.says("leading, as ").await;
    sandbox.send("POST", "/api/v1/namespaces", &object("v1", "Namespace", "lab")).await;
    create(&sandbox, deployment("plain")).await;
    create(&sandbox, deployment("idle").namespace("lab").annotation(STEPS, "1:manual")).await;
    let mut paths = Vec::new();
    for workload in [deployment("bad"), deployment("web"), daemon_set("agent"), stateful_set("db")]
    {
        let name = crate::sandbox::name(&workload).to_owned();
        // Pods that are slow to be available give the guard time to catch the release.
        let path = create(&sandbox, workload.annotation(STEPS, "1:manual").min_ready(2)).await;
        paths.push((name, path));
    }
    for (_, path) in &paths {
        let is_whole = |it: &Value| {
            it["status"]["availableReplicas"] == 3 || it["status"]["numberAvailable"] == 3
        };
        sandbox.until(path, is_whole).await;
        set_image(&sandbox, path, "app:2").await;
        sandbox.until(path, |it| it["metadata"]["annotations"]["rollcall/held"].is_string()).await;
    }
    assert_says(&sandbox, "abort deploy/bad", 0, "is aborted");
    let _guard = keeps_guard.then_some(guard);

    let dry = REPORT.replace('\n', " (dry run)\n") + "Would release 4 workloads.\n";
    assert_eq!(run(Some(&sandbox), "release-all -n default --dry-run", ""), (0, dry));
    let done = format!("{REPORT}Released 4 workloads.\n");
    assert_eq!(run(Some(&sandbox), "release-all -n default", ""), (0, done));
    for (name, path) in &paths {
        let wanted = if name == "bad" { "app:1" } else { "app:2" };
        until_pods(&sandbox, name, &[wanted; 3]).await;
        let workload = sandbox.get(path).await;
        assert_eq!(image(&workload["spec"]["template"]), wanted);
        assert!(!workload["metadata"]["annotations"].to_string().contains("rollcall/"));
    }
    for kind in ["replicasets", "controllerrevisions"] {
        let path =
            format!("/apis/apps/v1/namespaces/default/{kind}?labelSelector=rollcall%2Fphase");
        sandbox.until_count(&path, 0).await;
    }
    let last = "Deployment lab/idle: removed rollcall/steps\nReleased 1 workload.\n";
    assert_eq!(run(Some(&sandbox), "release-all", ""), (0, last.into()));
    assert_says(&sandbox, "release-all", 0, "No workload in any namespace has");
}

#[tokio::test]
async fn everything_stays_released_while_the_guard_runs() {
    release_all(true).await;
}

#[tokio::test]
async fn everything_is_released_while_the_guard_is_down() {
    release_all(false).await;
}
