//! `rollcall up` as a process: its kubeconfig, its command and its files.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::sandbox::*;

/// Runs `rollcall up` with this home, which is also its working folder.
fn up(home: &Path, arguments: &[&str]) -> (Option<i32>, String) {
    let Output { status, stdout, stderr } =
        rollcall().arg("up").args(arguments).env("HOME", home).current_dir(home).output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn a_command_gets_the_kubeconfig_and_gives_the_exit_status() {
    let home = TempDir::new().unwrap();
    for (script, expected) in [
        (r#"grep -q 127.0.0.1 "$KUBECONFIG" && exit 7"#, 7),
        ("kill -9 $$", 137),
        ("trap 'exit 9' TERM; kill $PPID; while :; do sleep 0.05; done", 9),
    ] {
        assert_eq!(up(home.path(), &["--", "sh", "-c", script]), (Some(expected), String::new()));
    }
    assert_eq!(up(home.path(), &["--", "./absent"]).0, Some(127));
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn the_kubeconfig_is_private_is_not_taken_over_and_goes_with_the_cluster() {
    let mut sandbox = Sandbox::start(&[]).await;
    assert_eq!(fs::metadata(&sandbox.kubeconfig).unwrap().permissions().mode() & 0o777, 0o600);
    let (folder, left_by_a_crash) =
        (sandbox.kubeconfig.parent().unwrap(), fs::read(&sandbox.kubeconfig).unwrap());
    let (code, message) = up(folder, &["--kubeconfig=kubeconfig", "--", "true"]);
    assert!(code == Some(1) && message.contains("another `rollcall up`"), "{message}");

    kill_process(Pid::from_child(&sandbox.process), Signal::TERM).unwrap();
    assert!(sandbox.process.wait().unwrap().success() && !sandbox.kubeconfig.exists());
    fs::write(&sandbox.kubeconfig, left_by_a_crash).unwrap();
    assert_eq!(up(folder, &["--kubeconfig=kubeconfig", "--", "true"]).0, Some(0));
}

#[test]
fn no_other_kubeconfig_is_ever_written() {
    let home = TempDir::new().unwrap();
    fs::write(home.path().join("mine"), "clusters: []").unwrap();
    for path in ["mine", ".kube/config", "absent/../.kube/./config"] {
        let (code, message) = up(home.path(), &["--kubeconfig", path, "--", "true"]);
        assert!(code == Some(1) && message.contains("another path"), "{path}: {message}");
    }
    assert_eq!(fs::read_to_string(home.path().join("mine")).unwrap(), "clusters: []");
    assert!(!home.path().join(".kube").exists());
}

#[tokio::test]
async fn the_examples_roll_out_and_stick() {
    let sandbox = Sandbox::start(&["-f", concat!(env!("CARGO_MANIFEST_DIR"), "/examples")]).await;
    sandbox.until("deployments/web", |web| web["status"]["availableReplicas"] == 4).await;
    sandbox.until("deployments/cache", |cache| cache["status"]["availableReplicas"] == 3).await;
    let change = serde_json::json!({"spec": {"template": {"spec": {"containers": [{"name": "cache", "image": "cache:2"}]}}}});
    sandbox.send("PATCH", "deployments/cache", &change).await;
    sandbox
        .until("events?fieldSelector=reason%3DFailedScheduling", |it| {
            it["items"][0]["message"].to_string().contains("anti-affinity")
        })
        .await;
}

#[test]
fn the_temporary_folder_is_private() {
    let home = TempDir::new().unwrap();
    let listing = up(home.path(), &["--", "sh", "-c", r#"ls -ld "$(dirname "$KUBECONFIG")""#]).1;
    assert!(listing.starts_with("drwx------"), "{listing}");
}

#[test]
fn the_command_and_the_temporary_folder_go_with_a_killed_rollcall() {
    // Once rollcall passes a signal on, it has finished starting the command. This one outlasts TERM.
    let script = r#"trap 'trap "" TERM; echo "$KUBECONFIG"' TERM; kill $PPID; for turn in $(seq 600); do sleep 0.1; done; echo survived"#;
    let mut command = rollcall();
    command.args(["up", "--", "sh", "-c", script]).stdout(Stdio::piped());
    let mut process = command.spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let kubeconfig = lines.next().unwrap().unwrap();
    process.kill().unwrap();
    process.wait().unwrap();
    eventually(|| (!Path::new(&kubeconfig).parent()?.exists()).then_some(()));
    assert!(lines.next().is_none());
}

#[tokio::test]
async fn a_hang_up_ends_it_unless_it_was_told_to_ignore_one() {
    let hang_up =
        |sandbox: &Sandbox| kill_process(Pid::from_child(&sandbox.process), Signal::HUP).unwrap();
    let sandbox = Sandbox::start_after("trap '' HUP", &[]).await;
    hang_up(&sandbox);
    sandbox.until("serviceaccounts/default", |account| account["kind"] == "ServiceAccount").await;
    assert_eq!(sandbox.code("GET", "/readyz").await, 200);

    // Tests that themselves run under nohup cannot give a child its hang-up back.
    if !Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success() {
        let mut sandbox = Sandbox::start(&[]).await;
        hang_up(&sandbox);
        assert!(sandbox.process.wait().unwrap().success() && !sandbox.kubeconfig.exists());
    }
}

#[tokio::test]
async fn load_balancers_leave_file_descriptors_for_the_api() {
    let mut sandbox = Sandbox::start_after("ulimit -n 64", &[]).await;
    for index in 0..70 {
        let spec = serde_json::json!({"type": "LoadBalancer", "ports": [{"port": 20_000 + index}]});
        let service =
            serde_json::json!({"metadata": {"name": format!("web-{index}")}, "spec": spec});
        sandbox.send("POST", "services", &service).await;
    }
    sandbox.until("events", |events| events.to_string().contains("ulimit -n")).await;
    let _held = std::mem::replace(&mut sandbox.client, sandbox.config.clone().try_into().unwrap());
    assert_eq!(sandbox.code("GET", "/readyz").await, 200);
}

#[test]
fn a_webhook_service_must_be_named_and_on_loopback() {
    let home = TempDir::new().unwrap();
    for (route, expected, words) in [
        ("lab/hook=127.0.0.1:9443", 0, ""),
        ("lab/hook=[::1]:9443", 0, ""),
        ("lab/hook=192.0.2.1:9443", 2, "only on loopback"),
        ("hook=127.0.0.1:9443", 2, "expected NS/NAME"),
        ("lab/hook=127.0.0.1", 2, "expected NS/NAME"),
    ] {
        let (code, message) = up(home.path(), &["--webhook-service", route, "--", "true"]);
        assert!(code == Some(expected) && message.contains(words), "{route}: {message}");
    }
}
