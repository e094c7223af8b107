//! `rollcall plan` and `rollcall explain`, as commands.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{BROKEN_IMAGE, Sandbox, rollcall};

const STUCK: &str = include_str!("../../examples/stuck.yaml");
const WEB: &str = include_str!("../../examples/web.yaml");

/// The exit code, and standard output followed by standard error.
pub(crate) fn run(sandbox: Option<&Sandbox>, arguments: &str, input: &str) -> (i32, String) {
    let mut command = rollcall();
    command
        .env_clear()
        .envs(sandbox.map(|it| ("KUBECONFIG", &it.kubeconfig)))
        .args(arguments.split(' '));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn plan(flags: &str, input: &str) -> (i32, String) {
    run(None, &format!("plan --from examples -f - {flags}"), input)
}

#[test]
fn the_exit_code_and_the_json_tell_the_verdict() {
    let web = WEB.replace("web:1", "web:2");
    let (code, printed) =
        plan("-o json", &format!("{web}---\n{}", STUCK.replace("cache:1", "cache:2")));
    let forecast: Value = printed.parse().unwrap();
    let gist = |it: &Value| {
        json!(
            ["kind", "namespace", "name", "verdict", "minAvailable", "peakPods"]
                .map(|field| &it[field])
        )
    };
    assert_eq!((code, &forecast["verdict"]), (3, &json!("stalls")));
    assert_eq!(
        gist(&forecast["workloads"][0]),
        json!(["Deployment", "default", "web", "completes", 3, 5])
    );
    assert_eq!(
        gist(&forecast["workloads"][1]),
        json!(["Deployment", "default", "cache", "stalls", 3, 4])
    );
    assert_eq!([plan("--min-available 3", &web).0, plan("--min-available 80%", &web).0], [0, 3]);
    assert_eq!(
        plan("-o text", &web.replace("replicas", "replica")),
        (1, "error: standard input:9: spec.replica: unknown field\n".into())
    );
}

#[test]
fn the_readme_shows_a_real_plan() {
    let (_, printed) =
        run(None, "plan --from examples/stuck.yaml -f -", &STUCK.replace("cache:1", "cache:2"));
    let (shown, _) = printed.split_once("\n\nassumed").unwrap();
    assert!(include_str!("../../README.md").contains(shown), "{shown}");
}

#[test]
fn what_a_manifest_says_stays_text() {
    let hostile = WEB.replace("web:1", r#""<script>\e[2J\u202e""#);
    let (code, text) = plan("--broken-image=<*", &hostile);
    assert!(
        code == 3 && text.contains(r"<script>\u{1b}[2J\u{202e}") && !text.contains('\x1b'),
        "{text}"
    );
    let (_, page) = plan("--broken-image=<* -o html", &hostile);
    assert!(
        page.contains("&lt;script&gt;") && !page.contains("<script") && page.contains("<svg"),
        "{page}"
    );
}

#[tokio::test]
async fn a_live_rollout_is_forecast_followed_and_explained() {
    let sandbox = Sandbox::start(&["-f", "examples/web.yaml"]).await;
    let ask = |arguments, input: &str| run(Some(&sandbox), arguments, input);
    let (code, printed) = ask("explain deploy/web --watch", "");
    assert!(
        code == 0 && printed.contains("Deployment default/web is complete: 4 of 4"),
        "{printed}"
    );
    assert_eq!(ask("explain -A", ""), (0, "Nothing is waiting: 1 workload complete.\n".into()));

    let before = sandbox.get("deployments/web").await;
    let (code, printed) = ask("plan -f -", &WEB.replace("web:1", "web:2"));
    assert!(code == 0 && printed.contains("restarts 4 pods"), "{printed}");
    assert_eq!(sandbox.get("deployments/web").await["spec"], before["spec"]);

    let broken = json!({"spec": {"template": {"spec": {"containers": [{"name": "web", "image": BROKEN_IMAGE}]}}}});
    sandbox.send("PATCH", "deployments/web", &broken).await;
    let (code, printed) = ask("explain --watch", "");
    assert!(
        code == 3
            && printed.contains("the image app:absent cannot be pulled")
            && !printed.contains('\x1b'),
        "{printed}"
    );
    let missing = "error: there is no DaemonSet \"web\" in the namespace \"default\"\n";
    assert_eq!(ask("explain ds web", ""), (1, missing.into()));
}
