//! The controller `rollout` in `rollcall run`.

use rollcall_fixtures::deployment;
use rollcall_workloads::rollout::STEPS;
use serde_json::json;

use super::checks::{checked, release};
use super::prometheus::{Prometheus, vector};
use super::{assert_says, create, set_image, until_event, until_pods};
use crate::run::process::Rollcall;
use crate::sandbox::Sandbox;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";

#[tokio::test]
async fn the_guard_alone_has_its_own_lease_and_only_its_leader_asks_and_reports() {
    let sandbox = Sandbox::start(&["--controllers=*,-rollout"]).await;
    let prometheus = Prometheus::start(false, |_| vector(&["1"]));
    let start = |prefix: &str| {
        let flag = format!("--prometheus-url=http://me:hunter2@{}/{prefix}", prometheus.address);
        Rollcall::start(&sandbox.kubeconfig, &["--controllers=rollout", "--verbose", &flag])
    };
    let leader = start("leader");
    leader.says("leading, as ").await;
    let standby = start("standby");
    standby.says("standing by").await;
    let leases = sandbox.list(LEASES).await;
    assert_eq!(leases.iter().map(crate::sandbox::name).collect::<Vec<_>>(), ["rollcall-rollout"]);

    // Pods that are slow to start give the guard time to catch the release.
    let web = checked("web", "1:manual, 2:manual").pod_annotation("rollcall/start-seconds", "2");
    set_image(&sandbox, &create(&sandbox, web).await, "app:2").await;
    let web = r#"namespace="default",kind="Deployment",name="web""#;
    for series in [
        r#"leader_election_master_status{name="rollcall-rollout"} 1"#.to_owned(),
        format!(r#"rollcall_rollout_phase{{{web},phase="Step"}} 1"#),
        format!("rollcall_rollout_step{{{web}}} 1"),
        format!("rollcall_rollout_steps{{{web}}} 2"),
        format!("rollcall_rollout_new_pods{{{web}}} 1"),
        r#"rollcall_rollout_checks_total{result="passed"} 1"#.to_owned(),
        r#"rollcall_rollout_checks_total{result="failed"} 0"#.to_owned(),
    ] {
        leader.shows("/metrics", &series).await;
    }
    assert_says(&sandbox, "abort deploy/web", 0, "revision 2 is aborted");
    leader.shows("/metrics", r#"phase="Aborted"} 1"#).await;
    assert!(!leader.page("/metrics").await.contains(r#"phase="Step""#));
    assert!(!standby.page("/metrics").await.contains(web));
    assert!(prometheus.heads().iter().all(|head| head.starts_with("GET /leader/api/v1/query?")));
    assert_eq!(leader.says("checks go to ").await, format!("http://{}/leader", prometheus.address));
    assert!(!leader.log().contains("hunter2") && !leader.log().contains("bWU6aHVudGVyMg"));
}

#[tokio::test]
async fn with_our_own_controllers_it_has_the_usual_lease_and_its_absence_is_told() {
    let sandbox = Sandbox::start(&["--controllers=*,-deployment,-rollout"]).await;
    let flags = ["--controllers=deployment,rollout"];
    let copy = Rollcall::start(&sandbox.kubeconfig, &flags);
    release(&sandbox, "web", "1:manual").await;
    until_pods(&sandbox, "web", &["app:1", "app:1", "app:2"]).await;
    copy.shows("/metrics", r#"leader_election_master_status{name="rollcall"} 1"#).await;
    copy.shows("/metrics", r#"rollcall_rollout_checks_total{result="missing"} 1"#).await;
    drop(copy);

    assert_says(&sandbox, "abort deploy/web", 1, "is stored, but the controller rollout has not");
    assert_says(
        &sandbox,
        "run --dry-run --controllers=rollout",
        3,
        r#""rollcall/phase":"Aborted""#,
    );
    set_image(&sandbox, "deployments/web", "app:3").await;
    assert_says(&sandbox, "promote deploy/web", 1, "not taken its release in hand; is it running?");
}

#[tokio::test]
async fn while_our_controller_stands_back_the_guard_holds_as_it_does_beside_stock() {
    let sandbox = Sandbox::start(&["--controllers=*,-deployment,-rollout"]).await;
    let _copy = Rollcall::start(&sandbox.kubeconfig, &["--controllers=deployment,rollout"]);
    let path = create(&sandbox, deployment("web").annotation(STEPS, "1:manual")).await;
    let as_stock = format!("{path}/status?fieldManager=kube-controller-manager");
    sandbox.patch(&as_stock, json!({"status": {"collisionCount": 1}})).await;
    until_event(&sandbox, "web", "CompetingManager", "").await;
    set_image(&sandbox, &path, "app:2").await;
    sandbox.until(&path, |web| web["spec"]["paused"] == true).await;
}
