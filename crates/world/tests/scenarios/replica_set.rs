//! ReplicaSets and ReplicationControllers. Each story is played for both.

use rollcall_objects::PropagationPolicy;
use rollcall_objects::status::StatusError;
use rollcall_workloads::Waiting;
use rollcall_world::Fault;

use crate::harness::*;

const KINDS: [Kind; 2] = [Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER];
const COUNTS: [&str; 4] =
    ["replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"];

#[test]
fn pods_are_made_from_the_template() {
    for kind in KINDS {
        let secrets = json!([{"name": "private-registry"}]);
        let template = json!({"metadata": {"name": "unused", "finalizers": ["example.com/hold"]}});
        let cluster = Cluster::running(
            workload(kind, "web")
                .pod_annotation("team", "blue")
                .pod_spec(json!({"imagePullSecrets": secrets}))
                .spec(json!({"template": template})),
        );

        let [pod] = &*cluster.pods() else { panic!("one replica is the default") };
        assert!(pod.is_serving());
        assert_eq!((pod.name().len(), &pod["metadata"]["generateName"]), (9, &json!("web-")));
        assert_eq!(pod["metadata"]["labels"], json!({"app": "web"}));
        assert_eq!(pod["metadata"]["finalizers"], json!(["example.com/hold"]));
        assert_eq!(pod.annotation("team"), Some("blue"));
        assert_eq!(pod["spec"]["imagePullSecrets"], secrets);
        let reference = json!({
            "apiVersion": kind.api_version(), "kind": kind.name(), "name": "web",
            "uid": cluster.workload("web")["metadata"]["uid"],
            "controller": true, "blockOwnerDeletion": true,
        });
        assert_eq!(pod["metadata"]["ownerReferences"], json!([reference]));
        assert_eq!(cluster.events("SuccessfulCreate"), [format!("Created pod: {}", pod.name())]);
    }
}

#[test]
fn it_is_scaled_its_status_is_repaired_and_it_takes_its_pods_along() {
    for kind in KINDS {
        let mut cluster = Cluster::running(workload(kind, "web"));
        cluster.patch(kind, "web", json!({"metadata": {"labels": {"state": "patched"}}}));
        cluster.patch_status(kind, "web", json!({"readyReplicas": 0, "availableReplicas": 0}));
        assert_eq!(cluster.status("web", COUNTS), [1; 4]);

        cluster.scale("web", 2);
        cluster.patch_status(kind, "web", json!({"readyReplicas": 1, "availableReplicas": 1}));
        assert_eq!(cluster.status("web", COUNTS), [2; 4]);
        assert_eq!(cluster.status("web", ["observedGeneration"]), [2]);
        assert_eq!(cluster.workload("web")["metadata"]["labels"]["state"], "patched");
        assert_eq!(cluster.churn(), (2, 0));

        cluster.delete(kind, "web", PropagationPolicy::Background);
        assert_eq!(cluster.list(Kind::POD), [] as [Value; 0]);
    }
}

#[test]
fn a_quota_refusal_is_a_condition_until_it_no_longer_matters() {
    for kind in KINDS {
        let mut cluster = Cluster::running(pod_quota(2));
        cluster.create(workload(kind, "web").replicas(3));
        assert_eq!(cluster.pods().len(), 2);
        assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "True FailedCreate");
        assert!(cluster.events("FailedCreate")[0].contains("exceeded quota"));
        assert!(matches!(cluster.waiting("web"), Some(Waiting::Refused(_))));

        cluster.scale("web", 2);
        assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "");
    }
}

#[test]
fn a_refused_deletion_is_a_condition_too() {
    let mut cluster = Cluster::running(replica_set("web").replicas(2));
    let refusal = Fault::Refuse(StatusError::new(403, "Forbidden", "protected"));
    cluster.world.set_faults(move |it| (it.action.verb() == "delete").then(|| refusal.clone()));
    cluster.scale("web", 1);
    assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "True FailedDelete");

    cluster.world.set_faults(|_| None);
    cluster.run_for(15);
    assert_eq!(cluster.pods().len(), 1);
    assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "");
}

#[test]
fn a_template_that_is_refused_costs_one_request_a_try() {
    let mut cluster = Cluster::running(pod_quota(0));
    cluster.create(replica_set("web").replicas(1000));
    cluster.run_for(60);
    let mut times: Vec<_> = cluster.creations(Kind::POD).map(|it| it.at).collect();
    let requests = times.len();
    times.dedup();
    assert_eq!((requests, times.len()), (11, 11));
}

#[test]
fn unready_pods_go_first_and_then_the_cheapest() {
    for kind in KINDS {
        let mut cluster = Cluster::running(workload(kind, "web").replicas(4));
        let names = cluster.pod_names();
        for (name, cost) in names.iter().zip(["100", "-5", "7", "0"]) {
            cluster.annotate(Kind::POD, name, "controller.kubernetes.io/pod-deletion-cost", cost);
        }
        cluster.set_ready(false, |pod| pod.name() == names[0]);

        cluster.scale("web", 3);
        assert_eq!(cluster.pod_names(), names[1..]);
        cluster.scale("web", 1);
        assert_eq!(cluster.pod_names(), names[2..3]);
    }
}

#[test]
fn among_equals_the_youngest_goes() {
    let mut cluster = Cluster::running(replica_set("web").replicas(2));
    let elders = cluster.pod_names();
    cluster.run_for(3600);
    cluster.scale("web", 3);
    cluster.run_for(10);
    cluster.scale("web", 2);
    assert_eq!(cluster.pod_names(), elders);
}

#[test]
fn a_pod_is_available_after_min_ready_seconds() {
    for kind in KINDS {
        let mut cluster = Cluster::with_nodes(1);
        let start = cluster.world.now();
        cluster.create(workload(kind, "web").min_ready(10));
        cluster.run_until(start.plus_seconds(9));
        assert_eq!(cluster.status("web", COUNTS), [1, 1, 1, 0]);
        cluster.run_until(start.plus_seconds(10));
        assert_eq!(cluster.status("web", COUNTS), [1; 4]);
    }
}

#[test]
fn failed_and_terminating_pods_are_replaced_at_once() {
    let mut cluster =
        Cluster::running(replica_set("web").replicas(2).pod_annotation(STOP_SECONDS, "20"));
    let names = cluster.pod_names();
    cluster.annotate(Kind::POD, &names[0], FAIL, "true");
    cluster.delete(Kind::POD, &names[1], PropagationPolicy::Background);
    assert_eq!((cluster.list(Kind::POD).len(), cluster.serving()), (4, 2));
}

#[test]
fn nothing_is_created_once_deletion_has_begun() {
    for kind in KINDS.into_iter().chain([Kind::DAEMON_SET]) {
        let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
        let mut cluster = Cluster::running(workload(kind, "web").with(held));
        cluster.delete(kind, "web", PropagationPolicy::Background);
        cluster.forget_requests();
        cluster.delete(Kind::POD, &cluster.pod_names()[0], PropagationPolicy::Background);
        assert_eq!(cluster.churn(), (0, 0), "{kind}");
    }
}

#[test]
fn the_longest_name_still_gives_pods_a_host_name() {
    let name = "a".repeat(253);
    let cluster = Cluster::running(replica_set(&name).selecting("web"));
    assert_eq!(cluster.pod_names()[0].len(), 63);
    assert_eq!(cluster.events("SuccessfulCreate").len(), 1);
}
