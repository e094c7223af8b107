//! One write that keeps failing holds up nothing else, and ends when its cause does.

use std::time::Duration;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, PropagationPolicy, Request};
use rollcall_world::Fault;

use crate::harness::*;

/// The chosen requests get a 503 once, and from then on this code.
fn fail_from_now_on(cluster: &mut Cluster, code: u16, chosen: fn(&Request) -> bool) {
    let mut first = Some(503);
    cluster.world.set_faults(move |request| {
        let code = chosen(request).then(|| first.take().unwrap_or(code))?;
        Some(Fault::Refuse(StatusError::new(code, "", "failed calling webhook")))
    });
}

fn creates(request: &Request, text: &str) -> bool {
    request.kind == Kind::POD
        && matches!(&request.action, Action::Create(pod) if pod.contains(text))
}

#[test]
fn an_edit_escapes_a_webhook_that_is_dead_or_a_server_that_stays_busy() {
    for code in [500, 503, 429] {
        for workload in
            [deployment("web"), replica_set("web"), daemon_set("web"), stateful_set("web")]
        {
            let mut cluster = Cluster::with_nodes(1);
            fail_from_now_on(&mut cluster, code, |it| creates(it, "app:1"));
            cluster.create(workload);
            cluster.run_for(20);
            assert!(
                cluster.events("FailedCreate")[0].ends_with("failed calling webhook"),
                "{code}"
            );
            cluster.set_image("web", "app:2");
            cluster.run_for(12);
            assert_eq!(cluster.images(), ["app:2"], "{code}");
        }
    }
}

#[test]
fn a_500_is_reported_after_one_try() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.refuse(500, |it| creates(it, ""));
    cluster.at_once(|cluster| cluster.create(replica_set("web")));
    cluster.run_until(cluster.world.now() + Duration::from_millis(50));
    assert_eq!(cluster.workload("web").condition("ReplicaFailure"), "True FailedCreate");
    assert_eq!(cluster.creations(Kind::POD).count(), 1);
}

#[test]
fn a_deletion_that_keeps_failing_keeps_no_pod_from_coming() {
    for code in [500, 503] {
        let mut cluster = Cluster::running(replica_set("web").replicas(2));
        fail_from_now_on(&mut cluster, code, |it| it.action.verb() == "delete");
        cluster.scale("web", 1);
        cluster.run_for(10);
        cluster.scale("web", 3);
        assert_eq!(cluster.status("web", ["availableReplicas"]), [3], "{code}");
    }
}

#[test]
fn a_status_or_a_release_that_keeps_failing_keeps_no_pod_from_coming() {
    let mut cluster = Cluster::running(replica_set("web").replicas(2));
    cluster.refuse(503, |it| it.action.verb() == "patch" && it.kind != Kind::EVENT);
    let name = cluster.pod_names().remove(0);
    cluster.patch(Kind::POD, &name, json!({"metadata": {"labels": {"app": "other"}}}));
    assert_eq!(cluster.pods().len(), 3);
}

#[test]
fn pods_that_are_refused_by_name_keep_no_other_from_coming() {
    let indexed = json!({"completionMode": "Indexed", "completions": 8, "parallelism": 8});
    let task = job("web").spec(indexed).pod_annotation("rollcall/run-seconds", "9999");
    for workload in [stateful_set("web").replicas(8).parallel(), task] {
        let mut cluster = Cluster::with_nodes(1);
        cluster.refuse(403, |it| (0..5).any(|number| creates(it, &format!(r#""web-{number}""#))));
        cluster.create(workload);
        cluster.run_for(30);
        assert_eq!(cluster.pods().len(), 3);
    }
}

#[test]
fn one_refused_pod_does_not_delay_the_replacement_of_another() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.refuse(403, |it| creates(it, r#""web-0""#));
    cluster.create(stateful_set("web").replicas(2).parallel());
    cluster.run_for(100);
    cluster.at_once(|cluster| cluster.delete(Kind::POD, "web-1", PropagationPolicy::Background));
    cluster.run_for(1);
    assert_eq!(cluster.pod_names(), ["web-1"]);
}

#[test]
fn an_event_that_meets_a_busy_server_is_sent_again() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.refuse(429, |it| it.kind == Kind::EVENT);
    cluster.create(replica_set("web"));
    cluster.world.set_faults(|_| None);
    cluster.run_for(5);
    assert_eq!(cluster.events("SuccessfulCreate").len(), 1);
}
