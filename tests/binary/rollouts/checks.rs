//! `--prometheus-url`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rollcall_fixtures::{Manifest, deployment};
use rollcall_workloads::rollout::{CHECK, STEPS};
use serde_json::json;

use super::prometheus::{Prometheus, reply, vector};
use super::{create, set_image, until_event, until_pods};
use crate::sandbox::Sandbox;

/// A Deployment whose check begins with its name.
pub(super) fn checked(name: &str, steps: &str) -> Manifest {
    let check = r#"{{workload}}{ns="{{namespace}}"} + 1 # &é"#;
    deployment(name).annotation(STEPS, steps).annotation(CHECK, check)
}

pub(super) async fn release(sandbox: &Sandbox, name: &str, steps: &str) {
    set_image(sandbox, &create(sandbox, checked(name, steps)).await, "app:2").await;
}

fn asker(head: &str) -> &str {
    head.split(['=', '%']).nth(1).unwrap_or_default()
}

#[tokio::test]
async fn a_check_passes_fails_or_holds_its_step() {
    let has_data = Arc::new(AtomicBool::new(false));
    let seen = has_data.clone();
    let prometheus = Prometheus::start(true, move |head| match asker(head) {
        "good" => vector(&["NaN", "0.5"]),
        "bad" => vector(&["1", "0"]),
        "late" if seen.load(Ordering::SeqCst) => vector(&["1"]),
        "late" => vector(&[]),
        "idle" => vector(&["NaN"]),
        "typo" => reply("400 Bad Request", &json!({"status": "error", "error": "parse error"})),
        "moved" => reply("302 Found\r\nLocation: /elsewhere", &json!({})),
        "huge" => vector(&["1"; 40_000]),
        _ => None,
    });
    let trust = format!("export SSL_CERT_FILE='{}'", prometheus.certificate.path().display());
    let flag = format!("--prometheus-url=https://me:hunter2@{}/prom/", prometheus.address);
    let sandbox = Sandbox::start_after(&trust, &[&flag]).await;
    let held = [
        ("late", "it gives no data"),
        ("idle", "it gives only NaN"),
        ("typo", "Prometheus says: parse error"),
        ("moved", "HTTP 302 Found, and no redirect is followed"),
        ("huge", "the result is over 1 MiB"),
        ("silent", "no answer within 8 s"),
    ];
    for name in held.iter().map(|(name, _)| *name).chain(["good", "bad"]) {
        release(&sandbox, name, "1:1s").await;
    }
    until_pods(&sandbox, "good", &["app:2"; 3]).await;
    until_event(&sandbox, "bad", "RolloutAborted", "its check gave 0").await;
    for (name, cause) in held {
        until_event(&sandbox, name, "CheckUnanswered", cause).await;
        until_pods(&sandbox, name, &["app:1", "app:1", "app:2"]).await;
    }
    has_data.store(true, Ordering::SeqCst);
    until_pods(&sandbox, "late", &["app:2"; 3]).await;

    for head in prometheus.heads() {
        let query = "%7Bns%3D%22default%22%7D%20%2B%201%20%23%20%26%C3%A9";
        let line = format!("GET /prom/api/v1/query?query={}{query} HTTP/1.1\n", asker(&head));
        assert!(head.starts_with(&line) && head.contains("Basic bWU6aHVudGVyMg=="), "{head}");
    }
    assert!(!sandbox.get("events").await.to_string().contains("hunter2"));
}

#[tokio::test]
async fn without_a_url_or_with_a_server_that_is_not_trusted_a_step_holds() {
    let prometheus = Prometheus::start(true, |_| vector(&["1"]));
    let flag = format!("--prometheus-url=https://{}", prometheus.address);
    for (flags, cause) in [(&[][..], "--prometheus-url is not set"), (&[&*flag], "certificate")] {
        let sandbox = Sandbox::start(flags).await;
        release(&sandbox, "web", "1:1s").await;
        until_event(&sandbox, "web", "CheckUnanswered", cause).await;
        until_pods(&sandbox, "web", &["app:1", "app:1", "app:2"]).await;
    }
    assert_eq!(prometheus.heads(), [""; 0]);
}
