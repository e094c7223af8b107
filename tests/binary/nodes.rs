//! What a client sees of simulated containers.

use futures_util::{AsyncBufReadExt, FutureExt, StreamExt};
use rollcall_fixtures::pod;
use serde_json::json;

use crate::sandbox::Sandbox;

#[tokio::test]
async fn a_followed_log_stays_open_until_its_container_stops() {
    let sandbox = Sandbox::start(&[]).await;
    sandbox.send("POST", "pods", &pod("web", "web").json).await;
    sandbox.until("pods/web", |pod| pod["status"]["phase"] == "Running").await;
    let request = http::Request::get("/api/v1/namespaces/default/pods/web/log?follow=true");
    let log = sandbox.client.request_stream(request.body(Vec::new()).unwrap()).await.unwrap();
    let mut lines = Box::pin(log.lines());
    assert!(lines.next().await.unwrap().unwrap().starts_with("rollcall simulates"));

    sandbox.send("POST", "pods", &pod("other", "web").json).await;
    sandbox.until("pods/other", |pod| pod["status"]["phase"] == "Running").await;
    assert!(lines.next().now_or_never().is_none(), "the log has ended");
    sandbox.send("DELETE", "pods/web", &json!({})).await;
    assert!(lines.next().await.is_none());
}
