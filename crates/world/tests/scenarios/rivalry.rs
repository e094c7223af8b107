//! kube-controller-manager, left on by mistake.

use rollcall_api::WriteOptions;
use rollcall_workloads::Settings;

use crate::harness::*;

fn beside_stock() -> Cluster {
    let mut cluster =
        Cluster::with_settings(1, Settings { yields_to_stock: true, ..Settings::default() });
    cluster.track_writers();
    for name in ["a", "b"] {
        cluster.create(job(name).spec(json!({"suspend": true})));
    }
    cluster
}

/// Whether a new Job gets its pod at once.
fn runs_jobs(cluster: &mut Cluster, name: &str) -> bool {
    cluster.create(job(name));
    cluster.list(Kind::POD).iter().any(|pod| pod.owner() == Some(name))
}

fn make_pod_as(cluster: &mut Cluster, manager: &str, job: &str) {
    let uid = cluster.workload(job)["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": uid, "controller": true});
    cluster.world.set_hook(None);
    let pod = pod(job, job).metadata(json!({"ownerReferences": [owner]})).json;
    let made = cluster.world.act(|api, now| {
        let options = WriteOptions { field_manager: Some(manager), ..WriteOptions::default() };
        api.create(Kind::POD, "default", pod, options, now)
    });
    made.unwrap();
    cluster.settle();
}

#[test]
fn one_status_by_stock_stops_its_whole_kind_and_no_other() {
    for (manager, is_stock) in [("kube-controller-manager", true), ("k3s", true), ("kueue", false)]
    {
        let mut cluster = beside_stock();
        cluster.patch_as(manager, Kind::JOB, "a", json!({"status": {"ready": 1, "active": 1}}));
        assert_eq!(runs_jobs(&mut cluster, "new"), !is_stock, "{manager}");
        assert_eq!(cluster.events("CompetingManager").is_empty(), !is_stock);
        cluster.create(deployment("web"));
        assert_eq!(cluster.status("web", ["availableReplicas"]), [1]);
    }
}

#[test]
fn stock_is_known_by_its_pods_under_any_name() {
    for (manager, jobs, is_race, is_stock) in [
        ("kubelite", &["a"][..], false, true),
        ("my-distribution", &["a"], true, false),
        ("my-distribution", &["a", "b"], true, true),
        ("my-script", &["a", "b"], false, false),
        ("kubectl-create", &["a", "b"], true, false),
    ] {
        let mut cluster = beside_stock();
        for job in jobs {
            cluster.edit(job, json!({"suspend": !is_race}));
            make_pod_as(&mut cluster, manager, job);
        }
        assert_eq!(runs_jobs(&mut cluster, "new"), !is_stock, "{manager} {jobs:?}");
    }
}

#[test]
fn a_kind_is_taken_back_only_when_work_is_left_undone() {
    let mut cluster = beside_stock();
    let condition = |message| json!([{"type": "Suspended", "status": "True", "message": message}]);
    cluster.patch_as(
        "k3s",
        Kind::JOB,
        "a",
        json!({"status": {"conditions": condition("by stock")}}),
    );
    cluster.run_for(3600);
    assert!(!runs_jobs(&mut cluster, "first"));
    cluster.run_for(21);
    assert_eq!(cluster.pods().len(), 1);
    assert!(runs_jobs(&mut cluster, "second"));
}

#[test]
fn work_that_stock_cannot_do_either_takes_no_kind_back() {
    let mut cluster = beside_stock();
    cluster.patch_as("k3s", Kind::JOB, "a", json!({"status": {"ready": 1, "active": 1}}));
    cluster.refuse(403, |it| it.kind == Kind::POD && it.key.name.starts_with("refused"));
    cluster.create(job("refused"));
    cluster.run_for(600);
    assert!(!runs_jobs(&mut cluster, "new"));
}

#[test]
fn an_eviction_by_an_api_server_that_has_stocks_name_is_not_stock() {
    let mut cluster = beside_stock();
    cluster.create(deployment("web").replicas(3));
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 1});
    cluster.create(object(Kind::POD_DISRUPTION_BUDGET, "budget").spec(spec));
    let (pod, now) = (cluster.pod_names().remove(0), cluster.world.now());
    let status = json!({"disruptionsAllowed": 0, "disruptedPods": {&pod: now}, "conditions": []});
    cluster.patch_as("k3s", Kind::POD_DISRUPTION_BUDGET, "budget", json!({"status": status}));
    cluster.set_ready(false, |_| true);
    cluster.delete(Kind::POD, &pod, rollcall_objects::PropagationPolicy::Background);
    cluster.run_for(5);
    cluster.scale("web", 4);
    assert_eq!(cluster.status("budget", ["expectedPods"]), [4]);
}
