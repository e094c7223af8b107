//! Faults that need two rare things at once. The simulation finds them; here each has a name.

use std::time::Duration;

use rollcall_objects::{Action, PropagationPolicy};
use rollcall_world::Fault;

use crate::harness::rules::at_most_replicas;
use crate::harness::*;

const REVISION: Kind = Kind::CONTROLLER_REVISION;

/// Creations of this kind time out, and land after 50 s.
fn delay_creations(cluster: &mut Cluster, kind: Kind) {
    cluster.world.set_faults(move |request| {
        let is_creation = request.kind == kind && matches!(request.action, Action::Create(_));
        is_creation.then_some(Fault::TimeOut(Duration::from_secs(50)))
    });
}

#[test]
fn a_replica_set_that_may_still_be_created_keeps_its_share_of_the_surge() {
    let mut cluster = Cluster::with_nodes(3);
    cluster.always(at_most_replicas(5));
    delay_creations(&mut cluster, Kind::REPLICA_SET);
    cluster.create(deployment("web").replicas(4).rolling(1, 0));
    cluster.run_for(10);
    cluster.world.set_faults(|_| None);
    cluster.set_image("web", "app:2");
    cluster.run_for(120);
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn an_ordered_set_that_never_turned_ready_takes_a_mended_image() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(3).image(BROKEN_IMAGE));
    cluster.set_image("db", "app:2");
    assert_eq!(cluster.images(), ["app:2"; 3]);
}

#[test]
fn a_revision_that_is_relabelled_restarts_no_pod() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2));
    // Only from the second time on is its name one that the controller cannot work out.
    for _ in 0..3 {
        let name = cluster.workload("db")["status"]["updateRevision"].take();
        let labels = json!({"metadata": {"labels": {"app": "other"}}});
        cluster.forget_requests();
        cluster.patch(REVISION, name.as_str().unwrap(), labels);
        cluster.run_for(60);
        assert_eq!(cluster.churn(), (0, 0));
        cluster.delete(Kind::POD, "db-0", PropagationPolicy::Background);
    }
}

#[test]
fn a_revision_that_was_kept_for_a_stranger_goes_after_it() {
    let mut cluster = Cluster::running(stateful_set("db").spec(json!({"revisionHistoryLimit": 0})));
    let labels = json!({"controller-revision-hash": cluster.names(REVISION)[0]});
    cluster.create(pod("stranger", "db").metadata(json!({"labels": labels})));
    cluster.set_image("db", "app:2");
    assert_eq!(cluster.list(REVISION).len(), 2);
    cluster.patch(Kind::POD, "stranger", json!({"metadata": {"ownerReferences": [
        {"apiVersion": "example.com/v1", "kind": "Other", "name": "x", "uid": "x", "controller": true},
    ]}}));
    cluster.delete(Kind::POD, "stranger", PropagationPolicy::Background);
    cluster.run_for(700);
    assert_eq!(cluster.list(REVISION).len(), 1);
}

#[test]
fn a_job_counts_an_adopted_success_that_is_younger_than_itself() {
    let task = |name, completions: u32| {
        let spec = json!({"manualSelector": true, "completions": completions});
        job(name).spec(spec).pod_annotation("rollcall/run-seconds", "1").selecting("task")
    };
    let mut cluster = Cluster::running(task("older", 2).spec(json!({"suspend": true})));
    cluster.run_for(5);
    cluster.create(task("younger", 1));
    cluster.run_for(5);
    cluster.delete(Kind::JOB, "younger", PropagationPolicy::Orphan);
    cluster.edit("older", json!({"suspend": false}));
    cluster.run_for(10);
    assert_eq!((cluster.pods().len(), cluster.status("older", ["succeeded"])), (2, [2]));
}

#[test]
fn after_a_restore_the_controllers_go_by_what_the_store_has_now() {
    let mut cluster = Cluster::running(deployment("web").replicas(2));
    let (backup, pods) = (cluster.world.api().version(), cluster.pod_names());
    cluster.set_image("web", "app:2");
    cluster.world.restore(backup).unwrap();
    assert_eq!((cluster.world.api().version(), cluster.pod_names()), (backup, pods));
    cluster.scale("web", 3);
    assert_eq!(cluster.images(), ["app:1"; 3]);
}
