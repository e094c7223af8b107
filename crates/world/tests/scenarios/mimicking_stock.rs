//! The faults of kube-controller-manager that a forecast plays. `stock_faults.rs` has rollcall's own endings.

use rollcall_objects::PropagationPolicy;
use rollcall_workloads::{Settings, StockFault, Waiting};

use crate::harness::*;

fn under_stock(workload: Manifest) -> Cluster {
    let mut cluster = Cluster::with_settings(
        3,
        Settings {
            mimics_stock: rollcall_workloads::WorkloadController::ALL.into(),
            ..Settings::default()
        },
    );
    cluster.create(workload);
    cluster
}

#[track_caller]
fn fault<'a>(cluster: &'a Cluster, name: &str) -> &'a StockFault {
    match cluster.waiting(name) {
        Some(Waiting::StockFault(fault)) => fault,
        other => panic!("{name} waits for {other:?}"),
    }
}

/// 6 replicas, surge 1, unavailable 1, at 5 old and 2 new. Pods take 2 s to end.
fn stuck_at_5_and_2() -> Cluster {
    let mut cluster =
        under_stock(deployment("web").replicas(6).rolling(1, 1).pod_annotation(STOP_SECONDS, "2"));
    cluster.update(deployment("web").image("app:2").pod_annotation(READY, "false"));
    cluster.run_for(5);
    assert_eq!(cluster.replicas_by_revision(), [5, 2]);
    cluster
}

#[test]
fn scaling_to_the_size_of_the_only_active_set_stalls_until_the_next_scaling() {
    let mut cluster = under_stock(deployment("web").replicas(5).rolling(0, 1));
    cluster.at_once(|cluster| cluster.set_image("web", "app:2"));
    while cluster.replicas_by_revision() != [4, 0] {
        assert!(cluster.step(cluster.world.now().plus_seconds(1)));
    }
    cluster.scale("web", 4);
    assert_eq!(cluster.replicas_by_revision(), [4, 0]);
    assert!(matches!(fault(&cluster, "web"), StockFault::ScaledToOldSet(_)));
    cluster.scale("web", 5);
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn switching_to_recreate_and_scaling_in_one_edit_stalls() {
    let mut cluster = stuck_at_5_and_2();
    let mut edit = recreate();
    edit["replicas"] = json!(7);
    cluster.edit("web", edit);
    assert_eq!(cluster.replicas_by_revision(), [5, 2]);
    assert_eq!(fault(&cluster, "web"), &StockFault::ScaledUnderRecreate);
}

#[test]
fn recreate_in_mid_rollout_waits_for_another_edit() {
    let mut cluster = stuck_at_5_and_2();
    cluster.edit("web", recreate());
    cluster.run_for(30);
    assert_eq!(cluster.images(), ["app:2"; 2]);
    assert_eq!(fault(&cluster, "web"), &StockFault::RecreateNotResumed);
    cluster.annotate(Kind::DEPLOYMENT, "web", "note", "go on");
    assert_eq!(cluster.images(), ["app:2"; 6]);
}

#[test]
fn an_ordinary_recreate_that_also_scales_completes() {
    let mut cluster =
        under_stock(deployment("web").replicas(2).recreate().pod_annotation(STOP_SECONDS, "2"));
    cluster.update(deployment("web").replicas(3).image("app:2"));
    cluster.run_for(5);
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn scaling_down_in_mid_rollout_cuts_healthy_pods() {
    let mut cluster = under_stock(deployment("web").replicas(4).rolling("25%", "25%"));
    cluster.set_image("web", BROKEN_IMAGE);
    assert_eq!(cluster.replicas_by_revision(), [3, 2]);
    cluster.scale("web", 3);
    assert_eq!(cluster.replicas_by_revision(), [2, 2]);
}

#[test]
fn daemon_pods_that_are_ready_but_not_available_all_go_at_once() {
    let mut cluster = under_stock(daemon_set("agent").rolling(0, 1).min_ready(60));
    cluster.set_image("agent", BROKEN_IMAGE);
    assert_eq!(cluster.images(), [BROKEN_IMAGE; 3]);
}

#[test]
fn a_daemon_set_ignores_its_runtime_class() {
    let scheduling = json!({"nodeSelector": {"kubernetes.io/hostname": "node-0"}});
    let class = json!({"handler": "gvisor", "scheduling": scheduling});
    let mut cluster = under_stock(object(Kind::RUNTIME_CLASS, "gvisor").with(class));
    cluster.create(daemon_set("agent").pod_spec(json!({"runtimeClassName": "gvisor"})));
    assert_eq!(cluster.status("agent", ["desiredNumberScheduled", "numberReady"]), [3, 1]);
    assert!(matches!(fault(&cluster, "agent"), StockFault::RuntimeClassIgnored { .. }));
}

#[test]
fn a_stateful_set_with_a_name_past_52_characters_gets_no_pod() {
    let (longest, too_long) = ("a".repeat(52), "b".repeat(53));
    let mut cluster = under_stock(stateful_set(&longest));
    cluster.create(stateful_set(&too_long));
    assert_eq!(cluster.pod_names(), [format!("{longest}-0")]);
    assert_eq!(fault(&cluster, &too_long), &StockFault::NameTooLong);
}

#[test]
fn a_refused_pod_holds_back_the_later_batches_of_a_parallel_set() {
    let mut cluster = under_stock(stateful_set("db").parallel());
    cluster.refuse(403, |request| request.kind == Kind::POD && request.key.name == "db-1");
    cluster.scale("db", 5);
    cluster.run_for(10);
    assert_eq!(cluster.pod_names(), ["db-0", "db-2"]);
}

#[test]
fn an_ordered_scale_down_waits_for_a_failed_pod_to_be_ready() {
    let mut cluster = under_stock(stateful_set("db").replicas(3));
    cluster.at_once(|cluster| {
        for pod in ["db-1", "db-2"] {
            cluster.patch_status(Kind::POD, pod, json!({"phase": "Failed"}));
        }
        cluster.scale("db", 1);
    });
    cluster.settle();
    assert_eq!(fault(&cluster, "db"), &StockFault::FailedSurplusPod("db-1".into()));
    cluster.delete(Kind::POD, "db-1", PropagationPolicy::Background);
    assert_eq!(cluster.pod_names(), ["db-0"]);
}

#[test]
fn a_budget_that_selects_a_jobs_finished_pod_allows_no_eviction() {
    let mut cluster = under_stock(deployment("web").replicas(3));
    let budget = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    cluster.create(object(Kind::POD_DISRUPTION_BUDGET, "guard").spec(budget));
    assert_eq!(cluster.status("guard", ["disruptionsAllowed"]), [1]);
    cluster
        .create(job("migrate").spec(json!({"template": {"metadata": {"labels": {"app": "web"}}}})));
    cluster.run_for(10);
    assert_eq!(cluster.status("guard", ["disruptionsAllowed"]), [0]);
    assert!(matches!(fault(&cluster, "guard"), StockFault::FinishedPodInBudget(_)));
}
