//! What recorded replies cannot show of webhooks: controllers, calls back, and what is not dialled.

use std::fs;
use std::sync::{Arc, OnceLock};

use futures_util::StreamExt;
use rollcall_fixtures::{Webhook, deployment, review_response};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::Semaphore;

use crate::sandbox::{Sandbox, condition, eventually};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// One webhook, for the creations and updates of a core resource in `default`.
fn configuration(name: &str, resource: &str, client_config: Value) -> Value {
    let webhook = json!({
        "name": format!("{name}.lab.example"), "clientConfig": client_config, "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "timeoutSeconds": 30,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}},
        "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]}],
    });
    let kind = "MutatingWebhookConfiguration";
    json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "webhooks": [webhook]})
}

pub(crate) async fn register(sandbox: &Sandbox, name: &str, resource: &str, client_config: Value) {
    sandbox.send("POST", CONFIGURATIONS, &configuration(name, resource, client_config)).await;
}

pub(crate) fn at(webhook: &Webhook) -> Value {
    json!({"url": webhook.url(), "caBundle": webhook.ca_bundle})
}

fn answer(review: &Value, response: Value) -> (u16, String) {
    (200, review_response(review, response).to_string())
}

/// Annotates the object with the name of the user who writes it.
fn stamp(review: &Value) -> (u16, String) {
    let author = json!({"author": review["request"]["userInfo"]["username"]});
    answer(
        review,
        json!({"allowed": true, "patch": [{"op": "add", "path": "/metadata/annotations", "value": author}]}),
    )
}

#[tokio::test]
async fn the_pods_of_a_controller_are_patched_or_refused() {
    let sandbox = Sandbox::start(&[]).await;
    let judge = |_, review: Value| async move {
        match review["request"]["object"]["metadata"]["labels"]["app"] == "banned" {
            true => answer(&review, json!({"allowed": false, "status": {"message": "not here"}})),
            false => stamp(&review),
        }
    };
    let webhook = Webhook::start(judge).await.unwrap();
    register(&sandbox, "judge", "pods", at(&webhook)).await;
    sandbox.send("POST", "deployments", &deployment("web").replicas(40).json).await;
    sandbox.send("POST", "deployments", &deployment("banned").json).await;

    sandbox.until("deployments/web", |web| web["status"]["availableReplicas"] == 40).await;
    let failed = sandbox
        .until("deployments/banned", |banned| condition(banned, "ReplicaFailure").is_object())
        .await;
    let message = r#"admission webhook "judge.lab.example" denied the request: not here"#;
    assert_eq!(condition(&failed, "ReplicaFailure")["message"], message);
    let pods = sandbox.list("pods").await;
    assert_eq!(pods.len(), 40);
    assert!(pods.iter().all(|pod| pod["metadata"]["annotations"]["author"] == "system:kube-controller-manager"));
}

#[tokio::test]
async fn a_webhook_that_hangs_holds_up_only_the_writes_that_need_it() {
    let (sandbox, gate) = (Sandbox::start(&[]).await, Arc::new(Semaphore::new(0)));
    let theirs = Arc::clone(&gate);
    let wait = move |_, review: Value| {
        let gate = Arc::clone(&theirs);
        async move {
            gate.acquire().await.unwrap_err();
            stamp(&review)
        }
    };
    let webhook = Webhook::start(wait).await.unwrap();
    register(&sandbox, "slow", "pods", at(&webhook)).await;
    sandbox.send("POST", "deployments", &deployment("web").replicas(50).json).await;
    sandbox.until_count("replicasets", 1).await;
    sandbox.send("POST", "deployments", &deployment("db").json).await;
    sandbox.until_count("replicasets", 2).await;
    assert!(sandbox.list("pods").await.is_empty());

    gate.close();
    sandbox.until("deployments/web", |web| web["status"]["availableReplicas"] == 50).await;
    sandbox.until_count("pods", 51).await;
}

#[tokio::test]
async fn a_webhook_may_change_the_object_that_it_is_asked_about() {
    let sandbox = Arc::new(Sandbox::start(&["--nodes=0"]).await);
    sandbox.send("POST", "configmaps", &json!({"metadata": {"name": "a"}})).await;
    let (theirs, has_written) = (Arc::downgrade(&sandbox), Arc::new(OnceLock::new()));
    let call_back = move |_, review: Value| {
        let (sandbox, is_first) = (theirs.upgrade().unwrap(), has_written.set(()).is_ok());
        async move {
            if is_first {
                sandbox.patch("configmaps/a", json!({"data": {"inner": "1"}})).await;
            }
            answer(&review, json!({"allowed": true}))
        }
    };
    let webhook = Webhook::start(call_back).await.unwrap();
    register(&sandbox, "back", "configmaps", at(&webhook)).await;
    let mut events = sandbox.watch("configmaps?fieldSelector=metadata.name%3Da").await;

    let patched = sandbox.patch("configmaps/a", json!({"data": {"outer": "2"}})).await;
    assert_eq!(patched["data"], json!({"inner": "1", "outer": "2"}));
    for data in [Value::Null, json!({"inner": "1"}), patched["data"].clone()] {
        assert_eq!(events.next().await.unwrap()["object"]["data"], data);
    }
}

#[tokio::test]
async fn a_webhook_off_loopback_is_skipped_with_a_warning_unless_its_service_is_routed() {
    let webhook = Webhook::start(|_, review: Value| async move { stamp(&review) }).await.unwrap();
    let log = NamedTempFile::new().unwrap();
    let route = format!("--webhook-service=lab/hooks={}", webhook.address);
    let sandbox =
        Sandbox::start_after(&format!("exec 2>{}", log.path().display()), &["--nodes=0", &route])
            .await;
    let service = |name| json!({"service": {"namespace": "lab", "name": name}, "caBundle": webhook.ca_bundle});
    register(&sandbox, "routed", "secrets", service("hooks")).await;
    register(&sandbox, "simulated", "secrets", service("other")).await;
    // No name is looked up, and this one could not be.
    register(&sandbox, "remote", "secrets", json!({"url": "https://hooks.invalid/"})).await;

    for name in ["a", "b"] {
        let body = json!({"metadata": {"name": name}}).to_string().into_bytes();
        let request = http::Request::post("/api/v1/namespaces/default/secrets").body(body.into());
        let response = sandbox.client.send(request.unwrap()).await.unwrap();
        assert_eq!(
            (response.status().as_u16(), response.headers().get_all("warning").iter().count()),
            (201, 2)
        );
    }
    assert!(sandbox.get("secrets/b").await["metadata"]["annotations"]["author"].is_string());
    let logged = eventually(|| {
        Some(fs::read_to_string(log.path()).unwrap()).filter(|text| text.lines().count() >= 2)
    });
    assert_eq!(logged.matches("skips the admission webhook").count(), 2, "{logged}");
    assert!(
        logged.contains("--webhook-service lab/other=") && logged.contains("hooks.invalid"),
        "{logged}"
    );
}

#[tokio::test]
async fn the_objects_that_are_loaded_pass_no_webhook() {
    let webhook = Webhook::start(|_, review: Value| async move { stamp(&review) }).await.unwrap();
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}});
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, format!("{}\n---\n{secret}", configuration("stamp", "secrets", at(&webhook))))
        .unwrap();
    let sandbox = Sandbox::start(&["--nodes=0", "-f", file.path().to_str().unwrap()]).await;
    assert!(sandbox.get("secrets/a").await["metadata"]["annotations"].is_null());
    assert!(sandbox.patch("secrets/a", json!({})).await["metadata"]["annotations"].is_object());
}
