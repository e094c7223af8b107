//! The faults of kube-controller-manager that `docs/differences.md` lists, each with its remedy.

use std::time::Duration;

use rollcall_objects::PropagationPolicy;
use rollcall_objects::status::StatusError;
use rollcall_world::Fault;

use crate::harness::rules::*;
use crate::harness::*;

const POD_MAKERS: [Kind; 4] =
    [Kind::DEPLOYMENT, Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER, Kind::DAEMON_SET];

/// 6 replicas, surge 1, unavailable 1, at 5 old and 2 new. Pods take 2 s to end.
fn stuck_at_5_and_2() -> Cluster {
    let web = deployment("web").replicas(6).rolling(1, 1).pod_annotation(STOP_SECONDS, "2");
    let mut cluster = Cluster::running(web);
    cluster.update(deployment("web").image("app:2").pod_annotation(READY, "false"));
    cluster.run_for(5);
    assert_eq!(cluster.replicas_by_revision(), [5, 2]);
    cluster
}

#[test]
fn scaling_to_the_size_of_the_only_active_set_does_not_stall() {
    let mut cluster = Cluster::running(deployment("web").replicas(5).rolling(0, 1));
    cluster.at_once(|cluster| cluster.set_image("web", "app:2"));
    while cluster.replicas_by_revision() != [4, 0] {
        assert!(cluster.step(cluster.world.now().plus_seconds(1)));
    }
    cluster.scale("web", 4);
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn switching_to_recreate_and_scaling_in_one_edit_does_not_stall() {
    let mut cluster = stuck_at_5_and_2();
    let mut edit = recreate();
    edit["replicas"] = json!(7);
    cluster.edit("web", edit);
    assert_eq!(cluster.replicas_by_revision(), [0, 2]);
    cluster.run_for(3);
    assert_eq!(cluster.images(), ["app:2"; 7]);
}

#[test]
fn recreate_goes_on_when_the_last_old_pod_is_gone() {
    let mut cluster = stuck_at_5_and_2();
    cluster.edit("web", recreate());
    cluster.run_for(3);
    assert_eq!(cluster.images(), ["app:2"; 6]);
}

#[test]
fn a_pod_comes_as_soon_as_quota_is_freed() {
    for kind in POD_MAKERS {
        let mut cluster = Cluster::with_nodes(1);
        cluster.create(pod_quota(1));
        cluster.create(pod("squatter", "other"));
        cluster.create(workload(kind, "web"));
        cluster.run_for(20);
        assert_eq!(cluster.churn(), (0, 0));

        cluster.at_once(|it| it.delete(Kind::POD, "squatter", PropagationPolicy::Background));
        cluster.run_for(1);
        assert_eq!(cluster.churn(), (1, 0), "{kind}");
    }
}

#[test]
fn each_daemon_pod_is_counted_at_its_own_time() {
    let mut cluster =
        Cluster::running(daemon_set("agent").min_ready(10).pod_annotation(READY, "false"));
    let start = cluster.world.now().whole_seconds().plus_seconds(1);
    let turns = [("node-0", 0), ("node-1", 3), ("node-2", 7)];
    for (node, second) in turns {
        cluster.run_until(start.plus_seconds(second));
        cluster.set_ready(true, |pod| pod.node() == node);
    }
    for (counted, (_, second)) in (0..).zip(turns) {
        cluster.run_until(start.plus_seconds(second + 9) + Duration::from_millis(999));
        assert_eq!(cluster.status("agent", ["numberAvailable"]), [counted]);
        cluster.run_until(start.plus_seconds(second + 10) + Duration::from_millis(200));
        assert_eq!(cluster.status("agent", ["numberAvailable"]), [counted + 1]);
    }
}

#[test]
fn pods_that_fail_at_once_are_replaced_ever_more_slowly_until_one_works() {
    for kind in POD_MAKERS {
        let mut cluster = Cluster::with_nodes(1);
        cluster.mutate(Kind::POD, |object| object["metadata"]["annotations"][FAIL] = json!("true"));
        cluster.at_once(|cluster| cluster.create(workload(kind, "web")));
        cluster.run_for(14);
        // At 0, 0, 1, 3 and 7 s.
        assert_eq!(cluster.churn().0, 5, "{kind}");

        cluster.world.set_hook(None);
        cluster.run_for(2);
        assert_eq!(cluster.serving(), 1, "{kind}");
    }
}

#[test]
fn a_webhook_that_alters_each_set_gets_one_set() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.mutate(Kind::REPLICA_SET, |object| {
        object["spec"]["template"]["metadata"]["annotations"]["injected"] = json!("yes")
    });
    cluster.create(deployment("web").replicas(2));
    cluster.assert_rolled_out("web", "app:1");
    assert_eq!(cluster.creations(Kind::REPLICA_SET).count(), 1);
    assert_eq!(cluster.events("TemplateAltered").len(), 1);
}

#[test]
fn a_webhook_that_relabels_each_pod_gets_few_pods() {
    for kind in POD_MAKERS {
        let mut cluster = Cluster::with_nodes(1);
        cluster.mutate(Kind::POD, |object| object["metadata"]["labels"]["app"] = json!("other"));
        cluster.at_once(|cluster| cluster.create(workload(kind, "web")));
        cluster.run_for(14);
        assert_eq!(cluster.churn().0, 5, "{kind}");
    }
}

#[test]
fn a_ready_pod_is_removed_only_within_the_budget() {
    for workload in [daemon_set("web"), deployment("web").replicas(3)] {
        let mut cluster = Cluster::running(workload.rolling(0, 1).min_ready(60));
        cluster.run_for(5);
        cluster.always(at_least_serving(2));
        cluster.set_image("web", BROKEN_IMAGE);
        cluster.run_for(120);
        assert_eq!(cluster.images(), ["app:1", "app:1", BROKEN_IMAGE]);
    }
}

#[test]
fn a_webhook_that_relabels_each_set_or_revision_gets_few_of_them() {
    for (owner, owned) in
        [(deployment("web"), Kind::REPLICA_SET), (daemon_set("web"), Kind::CONTROLLER_REVISION)]
    {
        let mut cluster = Cluster::with_nodes(1);
        cluster.mutate(owned, move |object| object["metadata"]["labels"]["app"] = json!("other"));
        cluster.create(owner);
        cluster.run_for(600);
        assert_eq!(cluster.list(owned).len(), 8, "{owned}");
    }
}

#[test]
fn pods_that_served_are_replaced_at_once_however_many_are_evicted() {
    let web = replica_set("web").replicas(6).pod_annotation(START_SECONDS, "30");
    let mut cluster = Cluster::running(web);
    cluster.run_for(31);
    for name in cluster.pod_names() {
        cluster.forget_requests();
        cluster.annotate(Kind::POD, &name, FAIL, "true");
        assert_eq!(cluster.churn(), (1, 0));
    }
}

#[test]
fn only_the_replacement_of_a_failing_pod_waits() {
    let mut cluster = Cluster::running(replica_set("web").pod_annotation(FAIL, "true"));
    cluster.run_for(40);
    assert!(!cluster.events("BackOff").is_empty());
    cluster.forget_requests();
    cluster.update(replica_set("web").replicas(10));
    assert_eq!(cluster.churn().0, 9);
}

#[test]
fn whatever_is_collected_as_soon_as_it_is_made_comes_ever_more_slowly() {
    for kind in POD_MAKERS {
        let mut cluster = Cluster::with_nodes(1);
        cluster.create(workload(kind, "web").pod_annotation(START_SECONDS, "10"));
        cluster.run_for(11);
        cluster.forget_requests();
        // Neither the watch nor a reply shows that the owner is gone.
        cluster.world.set_stalled(kind, true);
        let busy = StatusError::new(403, "Forbidden", "no status");
        cluster.world.set_faults(move |it| (it.kind == kind).then(|| Fault::Refuse(busy.clone())));
        cluster.at_once(|it| it.delete(kind, "web", PropagationPolicy::Background));
        cluster.run_for(14);
        let owned = [Kind::POD, Kind::REPLICA_SET, Kind::CONTROLLER_REVISION];
        let most = owned.map(|it| cluster.creations(it).count()).into_iter().max();
        assert!((5..=10).contains(&most.unwrap()), "{kind}: {most:?}");
    }
}

#[test]
fn a_status_that_is_older_than_its_pods_costs_no_ready_pod() {
    let web = deployment("web").replicas(2).rolling(1, 0);
    let mut cluster = Cluster::running(web.clone());
    cluster.update(web.pod_annotation(READY, "false"));
    cluster.always(at_least_serving(2));
    let (_, new) = cluster.sets().remove(1);
    cluster.patch_status(
        Kind::REPLICA_SET,
        new.name(),
        json!({"readyReplicas": 1, "availableReplicas": 1}),
    );
    assert_eq!(cluster.replicas_by_revision(), [2, 1]);
}
