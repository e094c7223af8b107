//! `rollcall run` as a process. Here is what it says to bad input.

mod credentials;
mod dry_run;
mod election;
mod lease;
mod listing;
mod mock;
pub(crate) mod process;
mod releasing;
mod role;
mod stopping;
mod throttling;

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use tempfile::TempDir;

/// Runs `rollcall` in an empty home that holds these files, and returns its one error.
fn error_of(arguments: &str, files: &[(&str, &str)]) -> String {
    let home = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(home.path().join(name), text).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_rollcall"))
        .args(arguments.split(' '))
        .env_clear()
        .env("HOME", home.path())
        .current_dir(home.path())
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{}: {message}", output.status);
    assert!(message.starts_with("error: "), "{message}");
    assert_eq!(message.lines().filter(|line| line.starts_with("error")).count(), 1, "{message}");
    message
}

/// A kubeconfig for a port of loopback on which nothing listens, and its address.
fn kubeconfig_of_nothing() -> (String, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    (kubeconfig_of(address), address.to_string())
}

fn kubeconfig_of(address: SocketAddr) -> String {
    format!(
        "current-context: lab\n\
         contexts: [{{name: lab, context: {{cluster: lab, user: me}}}}]\n\
         clusters: [{{name: lab, cluster: {{server: 'http://{address}'}}}}]\n\
         users: [{{name: me, user: {{token: secret}}}}]\n"
    )
}

#[test]
fn each_message_names_the_cause_and_the_remedy() {
    let (kubeconfig, address) = kubeconfig_of_nothing();
    let (bare, typo) =
        (kubeconfig.replace("http://", ""), kubeconfig.replace("user: me", "user: you"));
    let files = [
        ("config", &*kubeconfig),
        ("broken", "users:\n- user:\n\ttoken: hunter2"),
        ("empty", ""),
        ("bare", &*bare),
        ("typo", &*typo),
        ("password", &kubeconfig.replace("http://", "http://me:hunter2@")),
        (
            "both",
            &kubeconfig.replace(
                "{server:",
                "{insecure-skip-tls-verify: true, certificate-authority: empty, server:",
            ),
        ),
    ];
    for (arguments, cause, remedy) in [
        ("run", "found no kubeconfig", "set KUBECONFIG"),
        ("run --kubeconfig absent", "\"absent\" does not exist", "--kubeconfig"),
        ("run --kubeconfig broken", "broken", "mend it"),
        ("run --kubeconfig config --context prod", "no context \"prod\"", "\"lab\""),
        ("run --kubeconfig empty", "empty or not a kubeconfig", "--kubeconfig"),
        ("run --kubeconfig bare", &address, "https://"),
        ("run --kubeconfig typo", "no user \"you\"", "mend it"),
        ("run --kubeconfig config", &address, "check that it is running"),
        ("run --kubeconfig password", &address, "check that it is running"),
        ("run --kubeconfig both", "insecure-skip-tls-verify", "mend it"),
        ("run --controllers deploymnet", "unknown controller \"deploymnet\"", "deployment"),
        ("run --controllers -daemonset", "no controller is turned on", "'*,-daemonset'"),
        ("run --kube-api-qps -1", "--kube-api-qps", "greater than 0"),
        ("run --leader-elect-lease-duration 15", "--leader-elect-lease-duration", "such as 15s"),
        ("run --leader-elect-lease-duration 5s", "--leader-elect-renew-deadline", "shorter"),
        ("run --leader-elect-resource-name kube-controller-manager", "goes on holding", "leave"),
        ("run --leader-elect-resource-lock endpoints", "endpoints", "leases"),
        ("run --metrics-bind-address 10269", "--metrics-bind-address", "IP:PORT"),
        ("run --logging-format xml", "xml", "json"),
        ("run --prometheus-url http://me:hunter2@127.0.0.1:1", "rollout", "--controllers"),
        ("run --controllers rollout --prometheus-url me:hunter2@host", "-url", "such as http://"),
        ("release-all --namespace=", "--namespace is empty", "leave it out"),
        ("run --dry-run --standalone", "--dry-run", "cannot be used with"),
    ] {
        let message = error_of(arguments, &files);
        assert!(message.contains(cause) && message.contains(remedy), "{arguments}: {message}");
        assert!(!message.contains("hunter2"), "a token is shown: {message}");
    }
}

#[test]
fn a_kubeconfig_saved_on_windows_is_read() {
    let (kubeconfig, address) = kubeconfig_of_nothing();
    let saved = format!("\u{feff}{}", kubeconfig.replace('\n', "\r\n"));
    let message = error_of("run --kubeconfig config", &[("config", &saved)]);
    assert!(message.contains(&address), "{message}");
}
