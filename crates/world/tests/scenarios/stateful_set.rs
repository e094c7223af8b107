//! StatefulSets: order, identity, revisions and claims.

use rollcall_objects::PropagationPolicy;
use serde_json::json;

use crate::harness::rules::at_least_serving;
use crate::harness::*;

#[test]
fn pods_come_upwards_and_go_and_roll_downwards_each_after_the_last_is_available() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(3).min_ready(10));
    assert_eq!(cluster.pod_names(), ["db-0"]);
    cluster.run_for(40);
    assert_eq!(cluster.moves(), "+0 +1 +2");
    cluster.always(at_least_serving(1));
    cluster.set_image("db", "app:2");
    cluster.run_for(40);
    assert_eq!(cluster.moves(), "-2 +2 -1 +1 -0 +0");
    let status = &cluster.workload("db")["status"];
    assert_eq!(status["currentRevision"], status["updateRevision"]);
    cluster.scale("db", 1);
    assert_eq!(cluster.moves(), "-2 -1");
    assert_eq!(
        cluster
            .status("db", ["replicas", "currentReplicas", "updatedReplicas", "availableReplicas"]),
        [1; 4]
    );
}

#[test]
fn parallel_pods_do_not_wait_for_each_other_and_may_start_at_any_number() {
    let spec = json!({"podManagementPolicy": "Parallel", "ordinals": {"start": 5}});
    let mut cluster =
        Cluster::running(stateful_set("db").replicas(3).image(BROKEN_IMAGE).spec(spec));
    assert_eq!(cluster.pod_names(), ["db-5", "db-6", "db-7"]);
    cluster.edit("db", json!({"ordinals": {"start": 6}}));
    assert_eq!(cluster.pod_names(), ["db-6", "db-7", "db-8"]);
}

#[test]
fn a_pod_has_its_own_name_host_and_bound_claim() {
    let shadowed = json!({"volumes": [{"name": "data", "emptyDir": {}}, {"name": "other", "emptyDir": {}}], "automountServiceAccountToken": false});
    let cluster =
        Cluster::running(stateful_set("db").claims("Retain", "Retain").pod_spec(shadowed));
    let pod = cluster.get(Kind::POD, "db-0");
    assert_eq!([&pod["spec"]["hostname"], &pod["spec"]["subdomain"]], ["db-0", "db"]);
    assert_eq!(pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"], "0");
    assert_eq!(
        pod["metadata"]["labels"]["controller-revision-hash"],
        cluster.names(Kind::CONTROLLER_REVISION)[0]
    );
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}, {"name": "other", "emptyDir": {}}]);
    assert_eq!(pod["spec"]["volumes"], volumes);
    let claim = cluster.get(Kind::PERSISTENT_VOLUME_CLAIM, "data-db-0");
    assert_eq!(
        [&claim["status"]["phase"], &claim["spec"]["storageClassName"]],
        ["Bound", "standard"]
    );
}

#[test]
fn a_partition_keeps_the_lower_pods_old_even_when_they_come_back() {
    let partition = |at: u32| json!({"updateStrategy": {"rollingUpdate": {"partition": at}}, "revisionHistoryLimit": 0});
    let mut cluster = Cluster::running(stateful_set("db").replicas(3).spec(partition(2)));
    cluster.set_image("db", "app:2");
    cluster.delete(Kind::POD, "db-0", PropagationPolicy::Background);
    assert_eq!(
        (cluster.images(), cluster.waiting("db")),
        (["app:1", "app:1", "app:2"].map(String::from).into(), None)
    );
    cluster.edit("db", partition(0));
    assert_eq!(
        (cluster.images(), cluster.names(Kind::CONTROLLER_REVISION).len()),
        (vec!["app:2".to_owned(); 3], 1)
    );
}

#[test]
fn on_delete_replaces_only_what_is_deleted_and_a_bare_rolling_update_each_pod_once() {
    let mut cluster = Cluster::running(
        stateful_set("db").replicas(2).spec(json!({"updateStrategy": {"type": "OnDelete"}})),
    );
    cluster.set_image("db", "app:2");
    cluster.delete(Kind::POD, "db-0", PropagationPolicy::Background);
    assert_eq!(cluster.images(), ["app:1", "app:2"]);
    cluster.edit("db", json!({"updateStrategy": {"type": "RollingUpdate"}}));
    cluster.forget_requests();
    cluster.set_image("db", "app:3");
    assert_eq!(cluster.moves(), "-1 +1 -0 +0");
}

#[test]
fn a_failed_pod_comes_back_and_a_stranger_of_its_name_is_waited_for() {
    let mut cluster = Cluster::running(pod("db-1", "other"));
    cluster.create(stateful_set("db").replicas(2));
    assert_eq!(cluster.waiting("db").unwrap().to_string(), "the Pod db-1 is in the way");
    cluster.delete(Kind::POD, "db-1", PropagationPolicy::Background);
    cluster.annotate(Kind::POD, "db-0", "rollcall/fail", "true");
    assert_eq!((cluster.moves(), cluster.serving()), ("+0 +1 -0 +0".to_owned(), 2));
}

#[test]
fn a_set_that_is_made_again_adopts_its_pods_and_restarts_none() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2));
    cluster.create(pod("unnumbered", "db"));
    cluster.delete(Kind::STATEFUL_SET, "db", PropagationPolicy::Orphan);
    cluster.forget_requests();
    cluster.create(stateful_set("db").replicas(2));
    assert_eq!((cluster.churn(), cluster.status("db", ["updatedReplicas"])), ((0, 0), [2]));
    assert_eq!(cluster.get(Kind::POD, "unnumbered").owner(), None);
}

#[test]
fn an_ordered_set_shrinks_past_surplus_pods_that_have_failed() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(3));
    cluster.at_once(|cluster| {
        cluster.scale("db", 1);
        for name in ["db-1", "db-2"] {
            cluster.patch_status(Kind::POD, name, json!({"phase": "Failed", "conditions": []}));
        }
    });
    cluster.settle();
    assert_eq!(cluster.pod_names(), ["db-0"]);
}
