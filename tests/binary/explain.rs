//! `rollcall explain`: which workloads it looks at, and how long it waits.

use std::process::Stdio;

use rollcall_fixtures::{deployment, object};
use serde_json::{Value, json};

use crate::forecasts::run;
use crate::sandbox::{Sandbox, rollcall};

const CLAIMS: &str = "persistentvolumeclaims";

fn names(answer: &str, field: &str) -> Vec<Value> {
    let answer: Value = answer.parse().unwrap();
    answer[field].as_array().unwrap().iter().map(|it| it["name"].clone()).collect()
}

#[test]
fn files_are_explained_by_label_and_by_manifest() {
    let labelled = |name| deployment(name).metadata(json!({"labels": {"team": name}}));
    let web = labelled("web").pod_annotation("rollcall/crash", "true");
    let both = format!("{web}\n---\n{}", labelled("cache"));
    let ask = |flags: &str| run(None, &format!("explain --from - {flags}"), &both);

    let (code, printed) = ask("-l team=web -o json");
    assert_eq!((code, names(&printed, "workloads")), (3, vec![json!("web")]));
    let (code, printed) = ask("-l team=cache");
    assert!(code == 0 && printed.ends_with("waiting: 1 workload complete.\n"), "{printed}");
    let none = "error: no workload across all namespaces has the labels team in (db)\n";
    assert_eq!(ask("-l team=db"), (1, none.into()));

    let (code, printed) = ask("-f examples/stuck.yaml -o json");
    assert_eq!((code, names(&printed, "workloads")), (0, vec![json!("cache")]));
    let (code, printed) = run(None, "explain --from examples/web.yaml -f examples/stuck.yaml", "");
    assert!(code == 1 && printed.contains(r#"there is no Deployment "cache""#), "{printed}");
}

#[tokio::test]
async fn a_budget_that_blocks_drains_is_shown_and_fails_no_pipeline() {
    let sandbox = Sandbox::start(&["-f", "examples/web.yaml"]).await;
    let spec = json!({"maxUnavailable": 0, "selector": {"matchLabels": {"app": "web"}}});
    let budget = object("policy/v1", "PodDisruptionBudget", "strict").spec(spec);
    let path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    sandbox.send("POST", path, &budget.json).await;
    sandbox.until(&format!("{path}/strict"), |it| it["status"]["currentHealthy"] == 4).await;

    let (code, printed) = run(Some(&sandbox), "explain -A -o json", "");
    assert_eq!((code, names(&printed, "budgets")), (0, vec![json!("strict")]));
    let (_, printed) = run(Some(&sandbox), "explain -A", "");
    assert!(printed.starts_with("PodDisruptionBudget default/strict blocks drains"), "{printed}");
}

#[tokio::test]
async fn a_watch_waits_for_a_claim_until_the_deadline() {
    let sandbox = Sandbox::start(&[]).await;
    let storage = json!({"storage": "1Gi"});
    let wants = json!({"accessModes": ["ReadWriteMany"], "storageClassName": "", "resources": {"requests": storage}});
    sandbox
        .send("POST", CLAIMS, &object("v1", "PersistentVolumeClaim", "data").spec(wants).json)
        .await;
    let volumes =
        json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    for (name, deadline) in [("hasty", 1), ("patient", 600)] {
        let spec = json!({"progressDeadlineSeconds": deadline});
        sandbox
            .send(
                "POST",
                "deployments",
                &deployment(name).spec(spec).pod_spec(volumes.clone()).json,
            )
            .await;
    }
    let (code, printed) = run(Some(&sandbox), "explain deploy/hasty --watch", "");
    assert!(code == 3 && printed.contains("progressDeadlineSeconds"), "{printed}");
    let (code, printed) = run(Some(&sandbox), "explain deploy/patient --watch --timeout 2s", "");
    assert!(
        code == 1 && printed.contains("--timeout: Deployment default/patient: the claim data"),
        "{printed}"
    );

    let mut watch = rollcall();
    watch.env("KUBECONFIG", &sandbox.kubeconfig).args(["explain", "deploy/patient", "--watch"]);
    let mut watch = watch.stdout(Stdio::null()).spawn().unwrap();
    let has = json!({"accessModes": ["ReadWriteMany"], "capacity": storage, "hostPath": {"path": "/data"}});
    let volume = object("v1", "PersistentVolume", "disk").spec(has);
    sandbox.send("POST", "/api/v1/persistentvolumes", &volume.json).await;
    assert!(watch.wait().unwrap().success());
}
