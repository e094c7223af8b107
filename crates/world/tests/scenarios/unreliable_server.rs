//! Replies that never come, watches that lag, and a process that dies.

use std::time::Duration;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, PropagationPolicy, Request};
use rollcall_world::Fault;

use crate::harness::rules::*;
use crate::harness::*;

fn creates_a_pod(request: &Request) -> bool {
    request.kind == Kind::POD && matches!(request.action, Action::Create(_))
}

#[test]
fn a_creation_that_times_out_happens_once_however_late() {
    for workload in [replica_set("web").replicas(3), daemon_set("web")] {
        for delay_seconds in [0, 1, 30] {
            let mut cluster = Cluster::with_nodes(3);
            let (delay, mut timeouts) = (Duration::from_secs(delay_seconds), 0..7);
            cluster.world.set_faults(move |request| {
                (creates_a_pod(request) && timeouts.next().is_some())
                    .then_some(Fault::TimeOut(delay))
            });
            cluster.always(at_most_pods(3));
            cluster.create(workload.clone());
            cluster.run_for(60);
            assert_eq!((cluster.serving(), cluster.churn().1), (3, 0));
        }
    }
}

#[test]
fn a_quota_refusal_of_the_retry_does_not_hide_that_the_pod_exists() {
    let mut cluster = Cluster::running(pod_quota(1));
    let mut timeouts = 0..1;
    cluster.world.set_faults(move |request| {
        let times_out = creates_a_pod(request) && timeouts.next().is_some();
        times_out.then_some(Fault::TimeOut(Duration::ZERO))
    });
    cluster.world.set_stalled(Kind::POD, true);
    cluster.create(replica_set("web"));
    assert_eq!(cluster.status("web", ["replicas"]), [1]);
    assert_eq!(cluster.events("FailedCreate").len(), 0);
}

#[test]
fn a_busy_server_is_left_alone_for_as_long_as_it_asks() {
    let mut cluster = Cluster::with_nodes(1);
    let retry_after = Some(Duration::from_secs(7));
    let mut busy =
        Some(StatusError { retry_after, ..StatusError::new(429, "TooManyRequests", "") });
    cluster.world.set_faults(move |it| busy.take_if(|_| creates_a_pod(it)).map(Fault::Refuse));
    cluster.create(replica_set("web"));
    cluster.run_for(10);
    let times: Vec<_> = cluster.creations(Kind::POD).map(|it| it.at).collect();
    assert_eq!(times, [times[0], times[0].plus_seconds(7)]);
}

#[test]
fn a_rollout_keeps_its_budget_while_any_watch_stalls() {
    for kind in [Kind::POD, Kind::REPLICA_SET] {
        let mut cluster = Cluster::running(deployment("web").replicas(4).rolling(1, 1));
        cluster.always(at_most_replicas(5));
        cluster.always(at_least_serving(3));
        cluster.forget_requests();
        cluster.world.set_stalled(kind, true);
        cluster.set_image("web", "app:2");
        cluster.run_for(400);

        cluster.world.expire_watch(kind);
        cluster.world.set_stalled(kind, false);
        cluster.settle();
        cluster.assert_rolled_out("web", "app:2");
        assert_eq!(cluster.churn(), (4, 4), "{kind}");
    }
}

#[test]
fn a_workload_that_is_orphaned_and_made_again_keeps_its_pods_while_a_watch_stalls() {
    for (owner, kind) in [
        (Kind::DEPLOYMENT, Kind::REPLICA_SET),
        (Kind::DAEMON_SET, Kind::CONTROLLER_REVISION),
        (Kind::STATEFUL_SET, Kind::CONTROLLER_REVISION),
    ] {
        let mut cluster = Cluster::running(workload(owner, "web"));
        cluster.world.set_stalled(kind, true);
        cluster.at_once(|cluster| {
            cluster.delete(owner, "web", PropagationPolicy::Orphan);
            for name in cluster.names(kind) {
                cluster.patch(kind, &name, json!({"metadata": {"ownerReferences": null}}));
            }
        });
        cluster.run_for(5);
        cluster.forget_requests();
        cluster.create(workload(owner, "web"));
        cluster.run_for(60);
        assert_eq!((cluster.churn(), cluster.names(kind).len()), ((0, 0), 1), "{owner}");
        assert_eq!(cluster.status("web", ["collisionCount"]), [0], "{owner}");
    }
}

#[test]
fn a_change_that_no_view_keeps_stops_no_later_write_to_that_pod() {
    let task = job("web").pod_annotation("rollcall/run-seconds", "999");
    for workload in [deployment("web"), daemon_set("web"), stateful_set("web"), task] {
        let mut cluster = Cluster::running(workload.pod_annotation("rollcall/start-seconds", "5"));
        let is_job = !cluster.list(Kind::JOB).is_empty();
        cluster.run_for(30);
        if !is_job {
            cluster.set_image("web", "app:2");
        }
        for name in cluster.pod_names() {
            cluster.annotate(Kind::POD, &name, "example.com/note", "new");
        }
        if is_job {
            cluster.edit("web", json!({"suspend": true}));
        }
        cluster.run_for(30);
        assert!(!cluster.images().contains(&"app:1".to_owned()), "{:?}", cluster.pod_names());
    }
}

#[test]
fn a_rollout_survives_a_crash_after_every_request() {
    for workload in [deployment("web").replicas(3), daemon_set("web")] {
        let mut cluster = Cluster::running(workload.rolling(0, 1));
        cluster.always(at_least_serving(2));
        cluster.always(at_most_pods(4));
        cluster.forget_requests();
        cluster.at_once(|cluster| cluster.set_image("web", "app:2"));
        let mut requests = 0;
        while cluster.step(cluster.world.now().plus_seconds(1)) {
            if std::mem::replace(&mut requests, cluster.exchanges.len()) < requests {
                cluster.world.restart_controllers();
            }
        }
        cluster.assert_rolled_out("web", "app:2");
        assert_eq!(cluster.churn(), (3, 3));
    }
}

#[test]
fn a_new_process_writes_nothing_to_a_settled_cluster() {
    let mut cluster = Cluster::running(deployment("web").replicas(4));
    cluster.create(daemon_set("agent"));
    cluster.create(workload(Kind::REPLICATION_CONTROLLER, "legacy"));
    cluster.set_image("web", BROKEN_IMAGE);
    cluster.set_image("agent", BROKEN_IMAGE);
    cluster.run_for(700);
    cluster.forget_requests();
    cluster.world.restart_controllers();
    cluster.run_for(700);
    assert_eq!(cluster.exchanges.len(), 0);
}

#[test]
fn a_proxys_404_does_not_bury_an_object() {
    let mut cluster = Cluster::with_nodes(1);
    let mut stray = Some(Fault::Refuse(StatusError::new(404, "", "HTTP 404")));
    cluster.world.set_faults(move |request| stray.take_if(|_| request.kind == Kind::REPLICA_SET));
    cluster.create(replica_set("web"));
    cluster.scale("web", 3);
    assert_eq!(cluster.status("web", ["availableReplicas"]), [3]);
}

#[test]
fn a_deletion_that_may_still_land_keeps_its_place_in_the_budget() {
    let mut cluster = Cluster::running(daemon_set("web").rolling(0, 1));
    let (first, mut timeouts) = (cluster.pod_on("node-0"), 0..8);
    let name = first.name().to_owned();
    cluster.world.set_faults(move |request| {
        let is_lost = request.key.name == &*name
            && request.action.verb() == "delete"
            && timeouts.next().is_some();
        is_lost.then_some(Fault::TimeOut(Duration::from_secs(10)))
    });
    cluster.always(at_least_serving(2));
    cluster.set_image("web", BROKEN_IMAGE);
    cluster.run_for(2);
    // Now that node would have the right pod, and another would be next.
    let generation = json!({"pod-template-generation": "2"});
    cluster.patch(Kind::POD, first.name(), json!({"metadata": {"labels": generation}}));
    cluster.run_for(60);
    assert_eq!(cluster.images(), ["app:1", "app:1", BROKEN_IMAGE]);
}

#[test]
fn no_other_pod_goes_in_the_place_of_one_whose_deletion_may_still_land() {
    let mut cluster = Cluster::running(replica_set("web").replicas(3));
    let (names, cost) = (cluster.pod_names(), "controller.kubernetes.io/pod-deletion-cost");
    let first = names[0].clone();
    cluster.annotate(Kind::POD, &first, cost, "-1");
    cluster.world.set_faults(move |request| {
        let is_lost = request.key.name == &*first && request.action.verb() == "delete";
        is_lost.then_some(Fault::TimeOut(Duration::from_secs(30)))
    });
    cluster.always(at_least_serving(2));
    cluster.scale("web", 2);
    cluster.annotate(Kind::POD, &names[1], cost, "-2");
    cluster.run_for(90);
    assert_eq!((&*cluster.pod_names(), cluster.events("NoAnswer").len()), (&names[1..], 1));
}

#[test]
fn a_late_deletion_spares_what_has_changed_since() {
    let mut cluster = Cluster::running(deployment("web").spec(json!({"revisionHistoryLimit": 0})));
    let mut timeouts = 0..1;
    cluster.world.set_faults(move |request| {
        let is_prune = request.kind == Kind::REPLICA_SET && request.action.verb() == "delete";
        (is_prune && timeouts.next().is_some()).then_some(Fault::TimeOut(Duration::from_secs(30)))
    });
    cluster.at_once(|cluster| cluster.set_image("web", "app:2"));
    while cluster
        .exchanges
        .last()
        .is_none_or(|it| it.reply.as_ref().err().is_none_or(|it| it.code.is_some()))
    {
        assert!(cluster.step(cluster.world.now().plus_seconds(1)));
    }
    cluster.world.restart_controllers();
    cluster.set_image("web", "app:1");
    cluster.always(at_least_serving(1));
    cluster.run_for(60);
    cluster.assert_rolled_out("web", "app:1");
}
