//! What a Deployment reports.

use rollcall_objects::status::StatusError;

use crate::harness::*;

const COUNTS: [&str; 5] =
    ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas"];

fn conditions(cluster: &Cluster) -> [String; 2] {
    ["Available", "Progressing"].map(|topic| cluster.workload("web").condition(topic))
}

#[test]
fn it_follows_a_patch_a_replacement_and_an_overwritten_status() {
    let mut cluster = Cluster::running(deployment("web").replicas(2));
    assert_eq!(cluster.status("web", COUNTS), [2, 2, 2, 2, 0]);
    assert_eq!(
        conditions(&cluster),
        ["True MinimumReplicasAvailable", "True NewReplicaSetAvailable"]
    );

    cluster.update(deployment("web").replicas(1).image("app:2"));
    assert_eq!(cluster.status("web", COUNTS), [1, 1, 1, 1, 0]);

    // A client that replaces the whole object drops the revision annotation.
    let mut replacement = deployment("web").replicas(2).image("app:3").json;
    replacement["metadata"]["annotations"] = Value::Null;
    cluster.patch(Kind::DEPLOYMENT, "web", replacement);
    cluster.assert_rolled_out("web", "app:3");
    assert_eq!(cluster.workload("web").annotation("deployment.kubernetes.io/revision"), Some("3"));

    let wrong = json!({"readyReplicas": 0, "availableReplicas": 0});
    cluster.patch_status(Kind::DEPLOYMENT, "web", wrong);
    assert_eq!(cluster.status("web", COUNTS), [2, 2, 2, 2, 0]);
}

#[test]
fn conditions_of_others_are_kept() {
    let mut cluster = Cluster::running(deployment("web"));
    let theirs = json!([{"type": "Audited", "status": "True", "reason": "Passed"}]);
    cluster.patch_status(Kind::DEPLOYMENT, "web", json!({"conditions": theirs}));
    cluster.set_image("web", "app:2");
    cluster.assert_rolled_out("web", "app:2");
    assert_eq!(cluster.workload("web").condition("Audited"), "True Passed");
}

#[test]
fn whoever_sees_a_generation_observed_also_sees_its_set_and_revision() {
    let mut cluster = Cluster::running(deployment("web").replicas(3));
    cluster.always(|cluster| {
        let web = cluster.workload("web");
        if web.count("/status/observedGeneration") == web.count("/metadata/generation") {
            let (revision, set) = cluster.sets().pop().unwrap();
            assert_eq!(set.image(), web.image());
            let shown = web.annotation("deployment.kubernetes.io/revision");
            assert_eq!(shown, Some(&*revision.to_string()));
        }
    });
    for image in ["app:2", "app:1"] {
        cluster.set_image("web", image);
        cluster.assert_rolled_out("web", image);
    }
}

#[test]
fn a_rollout_without_progress_times_out_and_can_recover() {
    let mut cluster =
        Cluster::running(deployment("web").spec(json!({"progressDeadlineSeconds": 60})));
    let start = cluster.world.now();
    cluster.set_image("web", BROKEN_IMAGE);
    cluster.run_until(start.plus_seconds(59));
    assert_eq!(conditions(&cluster)[1], "True ReplicaSetUpdated");
    cluster.run_until(start.plus_seconds(62));
    assert_eq!(
        conditions(&cluster),
        ["True MinimumReplicasAvailable", "False ProgressDeadlineExceeded"]
    );

    cluster.set_image("web", "app:1");
    cluster.assert_rolled_out("web", "app:1");
}

#[test]
fn each_step_and_each_resumption_restarts_the_deadline() {
    let web = deployment("web").replicas(4).rolling(1, 0).pod_annotation(START_SECONDS, "40");
    let mut cluster = Cluster::running(web.spec(json!({"progressDeadlineSeconds": 60})));
    cluster.always(|cluster| assert!(!conditions(cluster)[1].starts_with("False")));
    cluster.run_for(50);
    cluster.set_image("web", "app:2");
    cluster.edit("web", json!({"paused": true}));
    cluster.run_for(600);
    cluster.edit("web", json!({"paused": false}));
    cluster.run_for(130);
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn rolling_back_before_recreate_has_made_a_pod_is_a_new_rollout() {
    let web = deployment("web").recreate().pod_annotation(STOP_SECONDS, "20");
    let mut cluster = Cluster::running(web.pod_annotation(START_SECONDS, "10"));
    cluster.run_for(10);
    cluster.always(rules::one_image_at_a_time);
    cluster.set_image("web", "app:2");
    cluster.annotate(Kind::DEPLOYMENT, "web", "deprecated.deployment.rollback.to", "0");
    assert_eq!(conditions(&cluster)[1], "True ReplicaSetUpdated");
}

#[test]
fn losing_pods_after_a_rollout_does_not_reopen_it() {
    let mut cluster = Cluster::running(deployment("web").replicas(2));
    cluster.set_ready(false, |_| true);
    cluster.run_for(3600);
    assert_eq!(
        conditions(&cluster),
        ["False MinimumReplicasUnavailable", "True NewReplicaSetAvailable"]
    );
}

#[test]
fn a_sets_failure_shows_on_the_deployment() {
    let mut cluster = Cluster::running(pod_quota(2));
    cluster.create(deployment("web").replicas(3));
    assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "True FailedCreate");
    cluster.scale("web", 2);
    assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "");
}

#[test]
fn a_set_that_cannot_be_created_is_a_condition_and_an_event() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.world.set_hook(Some(Box::new(|kind, _| match kind {
        Kind::REPLICA_SET => Err(StatusError::new(403, "Forbidden", "not on a Friday")),
        _ => Ok(()),
    })));
    cluster.create(deployment("web"));
    assert_eq!(conditions(&cluster)[1], "False ReplicaSetCreateError");
    assert!(cluster.events("ReplicaSetCreateError")[0].ends_with("not on a Friday"));

    cluster.world.set_hook(None);
    cluster.run_for(20);
    cluster.assert_rolled_out("web", "app:1");
}
