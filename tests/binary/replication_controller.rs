//! The stories of Kubernetes' own ReplicationController tests, over HTTPS.

use futures_util::StreamExt;
use rollcall_fixtures::{quota, with};
use serde_json::{Value, json};

use crate::sandbox::*;

const ALL: &str = "replicationcontrollers";
const WEB: &str = "replicationcontrollers/web";

async fn with_controller(sandbox: &Sandbox, spec: Value) -> Value {
    sandbox.send("POST", ALL, &json!({"metadata": {"name": "web"}, "spec": with(json!({"template": pod("app:1")}), spec)})).await
}

async fn until_ready(sandbox: &Sandbox, count: u32) {
    sandbox.until(WEB, |web| web["status"]["readyReplicas"] == count).await;
}

#[tokio::test]
async fn each_pod_gets_the_pull_secrets_and_answers_with_its_name() {
    let (sandbox, secrets) = (Sandbox::start(&[]).await, json!([{"name": "registry"}]));
    with_controller(
        &sandbox,
        json!({"replicas": 2, "template": {"spec": {"imagePullSecrets": secrets}}}),
    )
    .await;
    until_ready(&sandbox, 2).await;
    for pod in sandbox.list("pods").await {
        assert_eq!(pod["spec"]["imagePullSecrets"], secrets);
        let path = format!("pods/{}:9376/proxy/", name(&pod));
        assert_eq!(
            sandbox.exchange("GET", &path, "", String::new()).await,
            (200, name(&pod).to_owned())
        );
    }
}

#[tokio::test]
async fn a_quota_of_two_is_a_failure_for_three_until_it_is_scaled() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.send("POST", "resourcequotas", &quota("two", json!({"pods": "2"}))).await;
    sandbox.until("resourcequotas/two", |quota| quota["status"]["hard"]["pods"] == "2").await;
    with_controller(&sandbox, json!({"replicas": 3})).await;
    sandbox.until(WEB, |web| condition(web, "ReplicaFailure")["reason"] == "FailedCreate").await;
    sandbox.patch(WEB, json!({"spec": {"replicas": 2}})).await;
    sandbox.until(WEB, |web| condition(web, "ReplicaFailure").is_null()).await;
}

#[tokio::test]
async fn a_matching_pod_is_adopted_and_released_when_it_no_longer_matches() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.send("POST", "pods", &with(pod("app:1"), json!({"metadata": {"name": "stray"}}))).await;
    let uid = with_controller(&sandbox, json!({})).await["metadata"]["uid"].take();
    let stray = sandbox
        .until("pods/stray", |pod| {
            pod["metadata"]["ownerReferences"][0]["uid"] == uid
                && pod["spec"]["nodeName"].is_string()
        })
        .await;

    let relabelled =
        with(stray, json!({"metadata": {"labels": {"app": "other"}, "resourceVersion": null}}));
    sandbox.send("PUT", "pods/stray", &relabelled).await;
    sandbox.until("pods/stray", |pod| pod["metadata"]["ownerReferences"].is_null()).await;
}

#[tokio::test]
async fn it_is_patched_scaled_and_deleted_as_a_watch_looks_on() {
    let sandbox = Sandbox::start(&[]).await;
    let events = sandbox.watch("replicationcontrollers?labelSelector=app%3Dweb").await;
    with_controller(&sandbox, json!({})).await;
    until_ready(&sandbox, 1).await;
    sandbox.patch(WEB, json!({"metadata": {"labels": {"state": "patched"}}, "spec": {}})).await;
    let zeroed = sandbox
        .patch(
            "replicationcontrollers/web/status",
            json!({"status": {"readyReplicas": 0, "availableReplicas": 0}}),
        )
        .await;
    assert_eq!(zeroed["status"]["readyReplicas"], Value::Null);
    sandbox.patch("replicationcontrollers/web/scale", json!({"spec": {"replicas": 2}})).await;
    until_ready(&sandbox, 2).await;
    assert_eq!(
        sandbox.list("/api/v1/replicationcontrollers?labelSelector=state%3Dpatched").await.len(),
        1
    );

    sandbox.send("DELETE", "replicationcontrollers?labelSelector=app%3Dweb", &json!({})).await;
    let deleted =
        events.filter(|event| std::future::ready(event["type"] == "DELETED")).next().await;
    assert_eq!(name(&deleted.unwrap()["object"]), "web");
    // Unless told otherwise, this kind leaves its pods.
    assert_eq!(sandbox.list("pods").await.len(), 2);
}
