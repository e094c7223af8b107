//! How soon a status tells of a change.

use std::time::Duration;

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

#[test]
fn a_pod_that_turns_ready_or_unready_shows_at_once_however_often_it_does() {
    for (workload, field) in [
        (deployment("web").replicas(3), "readyReplicas"),
        (stateful_set("web").replicas(3).parallel(), "readyReplicas"),
        (daemon_set("web"), "numberReady"),
    ] {
        let mut cluster = Cluster::running(workload.pod_annotation(READY, "false"));
        let name = cluster.pod_names().remove(0);
        for is_ready in [true, false, true] {
            cluster.at_once(|it| it.annotate(Kind::POD, &name, READY, &is_ready.to_string()));
            cluster.run_until(cluster.world.now() + Duration::from_millis(1));
            assert_eq!(cluster.status("web", [field]), [u64::from(is_ready)]);
        }
    }
}

#[test]
fn the_first_status_goes_at_once_and_later_counts_share_one_write() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.at_once(|it| it.create(replica_set("web").replicas(40).image(BROKEN_IMAGE)));
    for (milliseconds, expected) in [(1, [1, 0]), (200, [1, 40])] {
        cluster.run_until(cluster.world.now() + Duration::from_millis(milliseconds));
        assert_eq!(cluster.status("web", ["observedGeneration", "replicas"]), expected);
    }
    let statuses = cluster.exchanges.iter().filter(|it| it.request.kind == Kind::REPLICA_SET);
    assert_eq!(statuses.count(), 2);
}

#[test]
fn terminating_pods_are_counted() {
    let mut cluster =
        Cluster::running(deployment("web").replicas(2).pod_annotation(STOP_SECONDS, "5"));
    cluster.delete(Kind::POD, &cluster.pod_names()[0], PropagationPolicy::Background);
    assert_eq!(cluster.status("web", ["replicas", "terminatingReplicas"]), [2, 1]);
    cluster.run_for(6);
    assert_eq!(cluster.workload("web")["status"]["terminatingReplicas"], 0);
}
