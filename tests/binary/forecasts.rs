//! `rollcall plan` and `rollcall explain`, as commands.

use std::io::Write;
use std::process::Stdio;

use rollcall_fixtures::{Webhook, deployment, quota, review_response};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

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

/// A kubeconfig for a new account that has these ClusterRoles.
async fn kubeconfig_with(sandbox: &Sandbox, name: &str, roles: &[&str]) -> NamedTempFile {
    sandbox.send("POST", "serviceaccounts", &json!({"metadata": {"name": name}})).await;
    for role in roles {
        let binding = json!({
            "metadata": {"name": format!("{name}-{role}")},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
        });
        sandbox
            .send("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", &binding)
            .await;
    }
    let token = sandbox.send("POST", &format!("serviceaccounts/{name}/token"), &json!({})).await;
    let own = std::fs::read(&sandbox.kubeconfig).unwrap();
    let mut config: Value = rollcall_objects::manifest::read_yaml(&own).unwrap().remove(0);
    config["users"][0]["user"] = json!({"token": token["status"]["token"]});
    let mut file = NamedTempFile::new().unwrap();
    write!(file, "{config}").unwrap();
    file
}

#[tokio::test]
async fn the_shipped_role_sees_all_that_a_forecast_needs() {
    let sandbox = Sandbox::start(&["-f", "examples/web.yaml", "-f", "deploy/rbac-plan.yaml"]).await;
    sandbox.until("deployments/web", |web| web["status"]["availableReplicas"] == 4).await;
    sandbox.send("POST", "secrets", &json!({"metadata": {"name": "tls"}})).await;
    let reader = kubeconfig_with(&sandbox, "reader", &["rollcall-plan"]).await;
    let prober =
        kubeconfig_with(&sandbox, "prober", &["rollcall-plan", "rollcall-plan-secrets"]).await;
    let viewer = kubeconfig_with(&sandbox, "viewer", &["view"]).await;
    let ask = |user: &NamedTempFile, arguments: &str, input: &str| {
        run(None, &format!("{arguments} --kubeconfig {}", user.path().display()), input)
    };
    let release = WEB.replace("web:1", "web:2");
    for (arguments, input) in [
        ("plan -f -", &*release),
        ("plan --drain kubernetes.io/hostname=node-1", ""),
        ("explain -A", ""),
    ] {
        let (code, printed) = ask(&reader, arguments, input);
        assert!(code == 0 && !printed.contains("may not"), "{arguments}: {printed}");
    }

    let (code, printed) = ask(&viewer, "plan -f -", &release);
    assert!(code == 4 && printed.contains("grant list on nodes"), "{printed}");
    assert_eq!(ask(&viewer, "plan --allow-unknown -f -", &release).0, 0);
    assert_eq!(ask(&viewer, "plan --min-available 4 -f -", &release).0, 3);

    let using = |name: &str| {
        deployment("new").container(json!({"envFrom": [{"secretRef": {"name": name}}]})).to_string()
    };
    let codes = [(&reader, "tls"), (&prober, "tls"), (&prober, "typo")]
        .map(|(user, name)| ask(user, "plan -f -", &using(name)).0);
    assert_eq!(codes, [4, 0, 3]);
    let (code, printed) = ask(&reader, "plan --server-dry-run -f -", &release);
    assert!(code == 1 && printed.contains("needs the rights of the write"), "{printed}");
}

#[tokio::test]
async fn a_server_dry_run_forecasts_with_what_webhooks_make_of_a_pod() {
    let sandbox = Sandbox::start(&[]).await;
    let inject = |_, review: Value| async move {
        let requests = json!({"cpu": review["request"]["object"]["metadata"]["labels"]["app"]});
        let sidecar =
            json!({"name": "proxy", "image": "proxy", "resources": {"requests": requests}});
        let response = match requests["cpu"] == "0" {
            true => json!({"allowed": false, "status": {"message": "not here"}}),
            false => {
                json!({"allowed": true, "patch": [{"op": "add", "path": "/spec/containers/-", "value": sidecar}]})
            }
        };
        (200, review_response(&review, response).to_string())
    };
    let webhook = Webhook::start(inject).await.unwrap();
    crate::webhooks::register(&sandbox, "inject", "pods", crate::webhooks::at(&webhook)).await;
    sandbox.send("POST", "resourcequotas", &quota("team", json!({"requests.cpu": "5"})).json).await;
    sandbox.until("resourcequotas/team", |quota| quota["status"]["used"].is_object()).await;
    // The webhook gives each pod a sidecar of as many CPUs as its label says.
    let forecast = async |flags: &str, cpu: &str| {
        let requests = json!({"resources": {"requests": {"cpu": "100m"}}});
        let web = deployment("web").replicas(2).selecting(cpu).container(requests).to_string();
        let arguments =
            format!("plan -o json --kubeconfig {} -f -{flags}", sandbox.kubeconfig.display());
        // The webhook must go on answering meanwhile.
        let (_, printed) =
            tokio::task::spawn_blocking(move || run(None, &arguments, &web)).await.unwrap();
        let outcome = printed.parse::<Value>().unwrap()["workloads"][0].take();
        assert_eq!(outcome["webhooks"], json!(["inject.lab.example"]), "{printed}");
        json!([outcome["reason"], outcome["peakRequests"]["cpu"]])
    };
    assert_eq!(forecast("", "3").await, json!([null, "200m"]));
    assert_eq!(forecast(" --server-dry-run", "1").await, json!([null, "2200m"]));
    assert_eq!(forecast(" --server-dry-run", "3").await, json!(["Quota", "3100m"]));
    assert_eq!(forecast(" --server-dry-run", "0").await, json!(["Webhook", "0"]));
    assert!(sandbox.list("deployments").await.is_empty() && sandbox.list("pods").await.is_empty());
}
