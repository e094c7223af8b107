//! Guarded releases. Here are `promote` and `abort`, and the example.

mod checks;
mod guard;
mod prometheus;
mod release_all;

use rollcall_fixtures::{Manifest, containers, daemon_set, deployment, stateful_set};
use rollcall_workloads::rollout::{ON_FAILURE, PROMOTE, STEPS};
use serde_json::{Value, json};

use crate::forecasts::run;
use crate::sandbox::{BROKEN_IMAGE, Sandbox};

/// Makes a workload of three pods with `app:1`, waits for them, and gives its path.
async fn create(sandbox: &Sandbox, workload: Manifest) -> String {
    let name = crate::sandbox::name(&workload).to_owned();
    let kind = workload["kind"].as_str().unwrap().to_lowercase();
    let namespace = workload["metadata"]["namespace"].as_str().unwrap_or("default").to_owned();
    let workload = if kind == "daemonset" { workload } else { workload.replicas(3) };
    let collection = format!("/apis/apps/v1/namespaces/{namespace}/{kind}s");
    sandbox.send("POST", &collection, &workload).await;
    until_pods(sandbox, &name, &["app:1"; 3]).await;
    format!("{collection}/{name}")
}

async fn set_image(sandbox: &Sandbox, path: &str, image: &str) {
    let template = json!({"spec": containers(image)});
    sandbox.patch(path, json!({"spec": {"template": template}})).await;
}

fn image(pod: &Value) -> &str {
    pod["spec"]["containers"][0]["image"].as_str().unwrap()
}

/// Waits until a workload's pods have these images, in order, and run if they can.
async fn until_pods(sandbox: &Sandbox, name: &str, images: &[&str]) {
    let are_there = |list: &Value| {
        let pods = list["items"].as_array().unwrap();
        let is_up = |pod| {
            crate::sandbox::condition(pod, "Ready")["status"] == "True"
                || image(pod) == BROKEN_IMAGE
        };
        let mut found: Vec<_> = pods.iter().map(image).collect();
        found.sort_unstable();
        found == images && pods.iter().all(is_up)
    };
    sandbox.until(&format!("/api/v1/pods?labelSelector=app%3D{name}"), are_there).await;
}

/// Waits for an event of this reason about a workload, with these words.
async fn until_event(sandbox: &Sandbox, name: &str, reason: &str, words: &str) {
    let path = format!("events?fieldSelector=involvedObject.name%3D{name},reason%3D{reason}");
    let has_words = |event: &Value| event["message"].as_str().unwrap().contains(words);
    sandbox.until(&path, |list| list["items"].as_array().unwrap().iter().any(has_words)).await;
}

#[track_caller]
fn assert_says(sandbox: &Sandbox, arguments: &str, code: i32, words: &str) {
    let (found, printed) = run(Some(sandbox), arguments, "");
    assert!(found == code && printed.contains(words), "{arguments}: exit {found}: {printed}");
}

#[tokio::test]
async fn each_kind_is_promoted_one_step_at_a_time_and_aborted() {
    let sandbox = Sandbox::start(&[]).await;
    for (workload, target, name) in [
        (deployment("web"), "deploy/web", "web"),
        (daemon_set("agent"), "ds agent", "agent"),
        (stateful_set("db"), "statefulsets.apps/db -n default", "db"),
    ] {
        let (promote, abort) = (format!("promote {target}"), format!("abort {target}"));
        let path = create(&sandbox, workload.annotation(STEPS, "1:1h, 2:manual")).await;
        set_image(&sandbox, &path, "app:2").await;
        assert_says(&sandbox, &promote, 0, "revision 2 is promoted from step 1 to step 2\n");
        until_pods(&sandbox, name, &["app:1", "app:2", "app:2"]).await;
        assert_says(&sandbox, &promote, 0, "revision 2 is promoted past its last step");
        until_event(&sandbox, name, "RolloutComplete", "Revision 2").await;
        assert_says(&sandbox, &promote, 1, "revision 2 is complete");
        assert_says(&sandbox, &abort, 1, "revision 2 is complete");

        set_image(&sandbox, &path, "app:3").await;
        until_pods(&sandbox, name, &["app:2", "app:2", "app:3"]).await;
        assert_says(&sandbox, &abort, 0, &format!(" default/{name}: revision 3 is aborted"));
        until_pods(&sandbox, name, &["app:2"; 3]).await;
        assert_says(&sandbox, &promote, 1, "revision 3 is already aborted");
        assert_says(&sandbox, &abort, 1, "revision 3 is already aborted");
    }
}

#[tokio::test]
async fn a_promotion_that_must_wait_says_so_and_an_abort_that_undoes_is_seen() {
    let sandbox = Sandbox::start(&[]).await;
    let web = deployment("web").annotation(STEPS, "1:manual").annotation(ON_FAILURE, "undo");
    let path = create(&sandbox, web).await;
    set_image(&sandbox, &path, BROKEN_IMAGE).await;
    assert_says(&sandbox, "promote deploy/web", 0, "revision 2 is still at step 1; its promotion");
    assert_eq!(sandbox.get(&path).await["metadata"]["annotations"][PROMOTE], "2:1");
    assert_says(&sandbox, "abort deploy/web", 0, "revision 2 is aborted");
    sandbox.until(&path, |web| image(&web["spec"]["template"]) == "app:1").await;
}

#[tokio::test]
async fn what_cannot_be_steered_is_an_error_and_is_left_alone() {
    let sandbox = Sandbox::start(&[]).await;
    create(&sandbox, deployment("plain")).await;
    let first = deployment("first").image(BROKEN_IMAGE).annotation(STEPS, "1:manual");
    sandbox.send("POST", "deployments", &first).await;
    let typo = create(&sandbox, deployment("typo").annotation(STEPS, "1:soon")).await;
    set_image(&sandbox, &typo, "app:2").await;
    for (arguments, words) in [
        ("promote web", "name one Deployment, DaemonSet or StatefulSet"),
        ("promote deploy", "name one Deployment"),
        ("abort job/web", "name one Deployment"),
        ("abort deploy/plain -n lab", "cannot abort Deployment lab/plain: it does not exist"),
        ("promote deploy/plain", "cannot promote Deployment default/plain: it has no rollout"),
        ("promote deploy/first", "revision 1 goes straight through"),
        ("abort deploy/first", "revision 1 goes straight through"),
        ("promote deploy/typo", "revision 2 has stopped"),
        ("promote deploy/typo --context prod", "no context \"prod\""),
    ] {
        assert_says(&sandbox, arguments, 1, words);
    }
    let all = sandbox.get("deployments").await.to_string();
    assert!(!all.contains("rollcall/promote") && !all.contains("rollcall/abort"), "{all}");
}

#[tokio::test]
async fn the_example_aborts_itself() {
    let flags = ["-f", "examples/canary.yaml", "--broken-image=checkout:2"];
    let (sandbox, path) =
        (Sandbox::start(&flags).await, "/apis/apps/v1/namespaces/default/deployments/checkout");
    until_pods(&sandbox, "checkout", &["checkout:1"; 10]).await;
    let mut template = sandbox.get(path).await["spec"]["template"].take();
    template["spec"]["containers"][0]["image"] = "checkout:2".into();
    sandbox.patch(path, json!({"spec": {"template": template}})).await;
    // `kubectl rollout status` fails on this.
    let has_failed = |checkout: &Value| {
        crate::sandbox::condition(checkout, "Progressing")["reason"] == "ProgressDeadlineExceeded"
    };
    sandbox.until(path, has_failed).await;
    until_event(&sandbox, "checkout", "RolloutAborted", "go back to revision 1").await;
    until_pods(&sandbox, "checkout", &["checkout:1"; 10]).await;
}
