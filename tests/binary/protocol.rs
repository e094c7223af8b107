//! Lists, watches, and the server's guards.

use std::sync::Arc;

use futures_util::StreamExt;
use rollcall_tls::ServerVerifier;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::sandbox::*;

async fn bare() -> Sandbox {
    Sandbox::start(&["--controllers=", "--nodes=0"]).await
}

async fn add_secret(sandbox: &Sandbox, name: &str, labels: Value) -> Value {
    sandbox.send("POST", "secrets", &json!({"metadata": {"name": name, "labels": labels}})).await
}

#[tokio::test]
async fn without_the_token_there_is_only_health_and_version() {
    let mut sandbox = bare().await;
    for token in [None, Some("rollcall-wrong")] {
        sandbox.config.auth_info.token = token.map(Into::into);
        sandbox.client = sandbox.config.clone().try_into().unwrap();
        for (path, expected) in [
            ("/readyz", 200),
            ("/version", 200),
            ("/", 401),
            ("/api", 401),
            ("/openapi/v3", 401),
            ("secrets", 401),
            ("/version/../api", 401),
        ] {
            assert_eq!(
                sandbox.exchange("GET", path, "", String::new()).await.0,
                expected,
                "{path}"
            );
        }
    }
}

#[tokio::test]
async fn the_pages_of_a_list_show_one_instant() {
    let sandbox = bare().await;
    for name in ["a", "b", "c"] {
        add_secret(&sandbox, name, json!({})).await;
    }
    let first = sandbox.get("secrets?limit=1").await;
    sandbox.send("DELETE", "secrets/b", &json!({})).await;
    add_secret(&sandbox, "d", json!({})).await;
    let rest = sandbox
        .list(&format!("secrets?continue={}", first["metadata"]["continue"].as_str().unwrap()))
        .await;
    assert_eq!(rest.iter().map(name).collect::<Vec<_>>(), ["b", "c"]);
    assert_eq!(sandbox.list("secrets?limit=-1").await.len(), 3);
}

#[tokio::test]
async fn a_watch_replays_from_a_version_and_sees_objects_enter_and_leave_its_selector() {
    let sandbox = bare().await;
    let version = add_secret(&sandbox, "a", json!({})).await["metadata"]["resourceVersion"].take();
    for labels in [json!({"in": "1"}), json!({"in": "2"}), json!({"in": null})] {
        sandbox.patch("secrets/a", json!({"metadata": {"labels": labels}})).await;
    }
    let events = sandbox
        .watch(&format!("secrets?labelSelector=in&resourceVersion={}", version.as_str().unwrap()))
        .await;
    let gist = |it: Value| format!("{} {}", it["type"], it["object"]["metadata"]["labels"]["in"]);
    let events: Vec<_> = events.take(3).map(gist).collect().await;
    assert_eq!(events, [r#""ADDED" "1""#, r#""MODIFIED" "2""#, r#""DELETED" "2""#]);
}

#[tokio::test]
async fn a_future_version_is_refused_in_a_list_and_awaited_in_silence_by_a_watch() {
    let sandbox = bare().await;
    let version_of = |object: &Value| -> u64 {
        object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
    };
    let future = version_of(&add_secret(&sandbox, "first", json!({})).await) + 20;
    let path = format!("secrets?resourceVersion={future}");
    assert_eq!(sandbox.exchange("GET", &path, "", String::new()).await.0, 504);

    let mut events = sandbox.watch(&path).await;
    for number in 0.. {
        let secret = add_secret(&sandbox, &format!("s{number}"), json!({})).await;
        if version_of(&secret) > future {
            assert_eq!(events.next().await.unwrap(), json!({"type": "ADDED", "object": secret}));
            break;
        }
    }
}

#[tokio::test]
async fn patches_cannot_grow_an_object_past_what_a_request_carries() {
    let sandbox = bare().await;
    let template = |name, bytes| {
        let container = json!({"name": name, "image": "x".repeat(bytes)});
        json!({"metadata": {"name": "a"}, "template": {"spec": {"containers": [container]}}})
    };
    sandbox.send("POST", "podtemplates", &template("one", 1_400_000)).await;
    let (strategic, patch) =
        ("application/strategic-merge-patch+json", template("two", 2_000_000).to_string());
    assert_eq!(sandbox.exchange("PATCH", "podtemplates/a", strategic, patch).await.0, 413);
}

#[tokio::test]
async fn initial_events_end_with_a_bookmark() {
    let sandbox = bare().await;
    add_secret(&sandbox, "a", json!({})).await;
    let events = sandbox.watch("secrets?sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan").await;
    let events: Vec<_> = events.take(2).collect().await;
    assert_eq!(name(&events[0]["object"]), "a");
    assert_eq!(events[1]["object"]["metadata"]["annotations"]["k8s.io/initial-events-end"], "true");
}

#[tokio::test]
async fn a_watcher_that_stops_reading_holds_nobody_up_and_history_is_bounded() {
    let sandbox = bare().await;
    let _stalled = sandbox.watch("configmaps?resourceVersion=0").await;
    let large = json!({"metadata": {"name": "large"}, "data": {"text": "x".repeat(1_000_000)}});
    sandbox.send("POST", "configmaps", &large).await;
    for round in 0..30 {
        sandbox.patch("configmaps/large", json!({"data": {"round": round.to_string()}})).await;
    }
    let event = sandbox.watch("configmaps?resourceVersion=1").await.next().await.unwrap();
    assert_eq!((&event["type"], &event["object"]["code"]), (&json!("ERROR"), &json!(410)));
}

#[tokio::test]
async fn bodies_past_a_limit_are_refused() {
    let sandbox = bare().await;
    add_secret(&sandbox, "a", json!({})).await;
    let layers = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let doubling = (0..60)
        .map(|n| json!({"op": "copy", "from": "/metadata", "path": format!("/metadata/{n}")}));
    for (method, path, content_type, body, expected) in [
        ("POST", "secrets", "application/json", " ".repeat((3 << 20) + 1), 413),
        ("POST", "secrets", "application/json", "[".repeat(100_000), 400),
        ("POST", "secrets", "application/yaml", "- ".repeat(100_000), 400),
        (
            "POST",
            "secrets",
            "application/yaml",
            format!("a0: &a0 x\n{}", layers.collect::<String>()),
            400,
        ),
        (
            "PATCH",
            "secrets/a",
            "application/json-patch+json",
            doubling.collect::<Value>().to_string(),
            413,
        ),
    ] {
        let (code, reply) = sandbox.exchange(method, path, content_type, body).await;
        assert_eq!(code, expected, "{reply}");
    }
}

#[tokio::test]
async fn what_is_not_supported_says_so() {
    let sandbox = bare().await;
    for (path, what) in [("pods/web/exec", "exec"), ("/metrics", "/metrics")] {
        let (code, reply) = sandbox
            .exchange("POST", path, "", json!({"metadata": {"name": "a"}}).to_string())
            .await;
        assert!(
            code == 405 && reply.contains("does not support") && reply.contains(what),
            "{reply}"
        );
    }
}

#[tokio::test]
async fn one_http2_connection_carries_a_watch_and_the_write_that_it_reports() {
    let sandbox = bare().await;
    let roots: Arc<[_]> =
        sandbox.config.root_cert.iter().flatten().cloned().map(Into::into).collect();
    let verifier = ServerVerifier::trusting(move || Arc::clone(&roots));
    let mut tls = rollcall_tls::client_config(Arc::new(verifier), None).unwrap();
    tls.alpn_protocols = vec![b"h2".to_vec()];
    let address = sandbox.config.cluster_url.authority().unwrap().as_str();
    let stream = TcpStream::connect(address).await.unwrap();
    let stream = TlsConnector::from(Arc::new(tls)).connect("127.0.0.1".try_into().unwrap(), stream);
    let (mut client, connection) = h2::client::handshake(stream.await.unwrap()).await.unwrap();
    tokio::spawn(connection);

    let token = sandbox.config.auth_info.token.as_ref().unwrap().expose_secret();
    let mut send = |method: &str, rest: &str| {
        let request = http::Request::builder()
            .method(method)
            .uri(format!("https://{address}/api/v1/namespaces/default/secrets{rest}"))
            .header("authorization", format!("Bearer {token}"));
        client.send_request(request.body(()).unwrap(), method == "GET").unwrap()
    };
    let mut watch = send("GET", "?watch=true").0.await.unwrap().into_body();
    let (reply, mut body) = send("POST", "");
    body.send_data(r#"{"metadata": {"name": "a"}}"#.into(), true).unwrap();
    assert_eq!(reply.await.unwrap().status(), 201);
    assert!(watch.data().await.unwrap().unwrap().starts_with(br#"{"type":"ADDED""#));
}
