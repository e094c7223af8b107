//! Adoption, release and orphaning.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

const REPLICATORS: [Kind; 2] = [Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER];

#[test]
fn a_matching_orphan_is_adopted_after_a_live_read_of_the_owner() {
    for kind in REPLICATORS {
        let mut cluster = Cluster::running(pod("stray", "web"));
        cluster.create(workload(kind, "web"));
        assert_eq!(cluster.pod_names(), ["stray"]);
        assert_eq!(cluster.get(Kind::POD, "stray").owner(), Some("web"));
        let requests =
            cluster.exchanges.iter().map(|it| (it.request.action.verb(), it.request.kind));
        assert_eq!(requests.take(2).collect::<Vec<_>>(), [("get", kind), ("patch", Kind::POD)]);
    }
}

#[test]
fn an_owner_that_is_gone_adopts_nothing_however_stale_the_cache() {
    let mut cluster = Cluster::running(replica_set("web").replicas(2));
    let pods = cluster.pod_names();
    cluster.world.set_stalled(Kind::REPLICA_SET, true);
    cluster.delete(Kind::REPLICA_SET, "web", PropagationPolicy::Orphan);
    assert_eq!(cluster.pod_names(), pods);
    assert!(cluster.pods().iter().all(|pod| pod.owner().is_none()));
}

#[test]
fn a_pod_that_no_longer_matches_is_released_and_replaced() {
    for kind in REPLICATORS.into_iter().chain([Kind::DAEMON_SET]) {
        let mut cluster = Cluster::running(workload(kind, "web"));
        let name = cluster.pod_names().remove(0);
        cluster.forget_requests();
        cluster.patch(Kind::POD, &name, json!({"metadata": {"labels": {"app": "debug"}}}));
        assert_eq!(cluster.get(Kind::POD, &name).owner(), None);
        assert_eq!(cluster.churn(), (1, 0), "{kind}");
    }
}

#[test]
fn deleting_a_deployment_removes_its_sets_and_pods() {
    for propagation in [PropagationPolicy::Background, PropagationPolicy::Foreground] {
        let mut cluster = Cluster::running(deployment("web").replicas(2));
        cluster.set_image("web", "app:2");
        cluster.forget_requests();
        cluster.delete(Kind::DEPLOYMENT, "web", propagation);
        for kind in [Kind::DEPLOYMENT, Kind::REPLICA_SET, Kind::POD] {
            assert_eq!(cluster.list(kind), [] as [Value; 0]);
        }
        assert_eq!(cluster.churn().0, 0);
    }
}

#[test]
fn an_orphaned_set_is_adopted_by_the_next_deployment() {
    let mut cluster = Cluster::running(deployment("first").selecting("web"));
    let (set, pods) = (cluster.sets().remove(0).1, cluster.pod_names());
    cluster.delete(Kind::DEPLOYMENT, "first", PropagationPolicy::Orphan);
    assert_eq!(cluster.get(Kind::REPLICA_SET, set.name()).owner(), None);

    cluster.create(deployment("second").selecting("web"));
    cluster.assert_rolled_out("second", "app:1");
    let [(_, adopted)] = &*cluster.sets() else { panic!("a second set was made") };
    assert_eq!(adopted["metadata"]["uid"], set["metadata"]["uid"]);
    assert_eq!((adopted.owner(), cluster.pod_names()), (Some("second"), pods));
}

#[test]
fn workloads_with_one_selector_never_fight() {
    let mut cluster = Cluster::running(deployment("one").selecting("web").replicas(2));
    cluster.create(deployment("two").selecting("web").replicas(3));
    cluster.create(workload(Kind::REPLICATION_CONTROLLER, "three").selecting("web"));
    cluster.create(daemon_set("four").selecting("web"));
    assert_eq!(cluster.churn(), (2 + 3 + 1 + 3, 0));
    cluster.run_for(3600);
    assert_eq!(cluster.exchanges.len(), 0);
}

#[test]
fn of_two_suitors_one_adopts_the_orphan() {
    let mut cluster = Cluster::running(pod("stray", "web"));
    cluster.at_once(|cluster| {
        cluster.create(replica_set("one").selecting("web"));
        cluster.create(replica_set("two").selecting("web"));
    });
    cluster.settle();
    assert_eq!(cluster.churn(), (1, 0));
    let stray = cluster.get(Kind::POD, "stray");
    assert_eq!(stray["metadata"]["ownerReferences"].as_array().unwrap().len(), 1);
}
