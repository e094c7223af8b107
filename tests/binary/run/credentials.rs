//! What a kubeconfig says of who we are, and of the way to the server.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::mock::{ALONE, CREATE_POD, Mock, refusal, usual_answer};
use super::process::until;

const USER: &str = "{token: secret}";

/// Gives the mock's user a plugin whose tokens count its runs: 1, 2 and so on.
fn use_plugin(mock: &Mock, more_status: &str) -> impl Fn() -> u32 + use<> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("runs"), "0\n").unwrap();
    let script = format!(
        r#"read runs < "$FILE"; runs=$((runs + 1)); echo $runs > "$FILE"
        printf '{{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
            "status": {{"token": "%s"{more_status}}}}}' $runs"#
    );
    let exec = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "interactiveMode": "Never",
        "command": "/bin/sh",
        "args": ["-c", script],
        "env": [{"name": "FILE", "value": folder.path().join("runs")}],
    }});
    mock.edit_kubeconfig(USER, &exec.to_string());
    move || fs::read_to_string(folder.path().join("runs")).unwrap().trim().parse().unwrap_or(0)
}

#[tokio::test]
async fn a_plugin_runs_again_once_when_its_token_is_revoked() {
    // The first token does only for the checks at the start, so all the lists are refused together.
    let mock = Mock::start(|call| {
        let is_check = call.name == "GET /version" || call.name.ends_with("accessreviews");
        if is_check || call.has("authorization: Bearer 2") {
            usual_answer(call)
        } else {
            refusal(401)
        }
    });
    let runs = use_plugin(&mock, "");
    mock.run(ALONE).shows("/readyz", "200 OK").await;
    assert_eq!(runs(), 2);
}

#[tokio::test]
async fn a_plugin_runs_again_when_its_token_has_expired() {
    let mock = Mock::start(usual_answer);
    let runs = use_plugin(&mock, r#", "expirationTimestamp": "2001-01-01T00:00:00Z""#);
    let _copy = mock.run(ALONE);
    until("a third run", || (runs() >= 3).then_some(())).await;
}

#[tokio::test]
async fn a_token_file_beats_a_stale_token() {
    let mock = Mock::start(|call| {
        if call.has("authorization: Bearer fresh") { usual_answer(call) } else { refusal(401) }
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "fresh\n").unwrap();
    mock.edit_kubeconfig(USER, &json!({"token": "stale", "tokenFile": file.path()}).to_string());
    let _copy = mock.run(ALONE);
    mock.arrivals::<1>(CREATE_POD).await;
}

#[tokio::test]
async fn it_goes_through_a_proxy_and_impersonates() {
    let server = Mock::start(|_| refusal(403));
    let tunnel = format!("CONNECT {} HTTP/1.1", server.address);
    let expected = [
        "proxy-authorization: Basic bWU6cEBzcw==",
        "impersonate-user: rollcall",
        "impersonate-group: red",
        "impersonate-group: blue",
        "impersonate-extra-example.com%2Fteam: apps",
    ];
    let mock = Mock::start(move |call| {
        if call.has(&tunnel) && expected.iter().all(|line| call.has(line)) {
            usual_answer(call)
        } else {
            refusal(403)
        }
    });
    let address = mock.address;
    mock.edit_kubeconfig(
        &format!("'http://{address}'"),
        &format!("'http://{}', proxy-url: 'http://me:p%40ss@{address}'", server.address),
    );
    let extra = json!({"example.com/team": ["apps"]});
    let user = json!({"as": "rollcall", "as-groups": ["red", "blue"], "as-user-extra": extra});
    mock.edit_kubeconfig(USER, &user.to_string());
    let _copy = mock.run(ALONE);
    mock.arrivals::<1>(CREATE_POD).await;
}
