//! The life of a simulated pod.

use std::collections::BTreeSet;

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

/// The phase, and the state of the first container.
fn state(cluster: &Cluster) -> String {
    let status = cluster.get(Kind::POD, "web")["status"].take();
    let container = &status["containerStatuses"][0];
    let readiness = if container["ready"] == true { "ready" } else { "unready" };
    let reason = container["state"]["waiting"]["reason"].as_str().unwrap_or(readiness);
    format!("{} {reason}", status["phase"].as_str().unwrap())
}

#[test]
fn it_starts_passes_its_first_probe_and_stops_each_at_its_time() {
    let probe = json!({"tcpSocket": {"port": 80}, "initialDelaySeconds": 10});
    let web = pod("web", "web").annotation(START_SECONDS, "5").annotation(STOP_SECONDS, "8");
    let mut cluster = Cluster::with_nodes(1);
    let start = cluster.world.now();
    cluster.create(web.spec(
        json!({"containers": [{"name": "main", "image": "app:1", "readinessProbe": probe}]}),
    ));
    for (second, expected) in [
        (4, "Pending ContainerCreating"),
        (5, "Running unready"),
        (14, "Running unready"),
        (15, "Running ready"),
    ] {
        cluster.run_until(start.plus_seconds(second));
        assert_eq!(state(&cluster), expected, "at {second} s");
    }
    cluster.delete(Kind::POD, "web", PropagationPolicy::Background);
    cluster.run_for(6);
    assert_eq!(cluster.list(Kind::POD).len(), 1);
    cluster.run_for(2);
    assert_eq!(cluster.list(Kind::POD).len(), 0);
}

/// A merge patch replaces the containers, and may not take away their mounts.
fn without_token() -> Value {
    json!({"automountServiceAccountToken": false})
}

#[test]
fn a_broken_image_backs_off_until_it_is_mended() {
    let mut cluster =
        Cluster::running(pod("web", "web").spec(containers(BROKEN_IMAGE)).spec(without_token()));
    assert_eq!(
        (state(&cluster), cluster.events("Failed").len()),
        ("Pending ImagePullBackOff".into(), 1)
    );
    cluster.patch(Kind::POD, "web", json!({"spec": containers("app:2")}));
    assert_eq!(state(&cluster), "Running ready");
}

#[test]
fn a_crashing_pod_restarts_ever_more_slowly_or_fails_for_good() {
    let mut cluster = Cluster::running(pod("web", "web").annotation(CRASH, "true"));
    cluster.run_for(75);
    assert_eq!(state(&cluster), "Running CrashLoopBackOff");
    // At 0, 10, 30 and 70 s.
    assert_eq!(cluster.get(Kind::POD, "web").count("/status/containerStatuses/0/restartCount"), 4);

    let once = pod("web", "web").annotation(CRASH, "true").spec(json!({"restartPolicy": "Never"}));
    assert_eq!(state(&Cluster::running(once)), "Failed unready");
}

#[test]
fn a_readiness_gate_holds_a_pod_until_someone_opens_it() {
    let gates = json!({"readinessGates": [{"conditionType": "example.com/open"}]});
    let mut cluster = Cluster::running(pod("web", "web").spec(gates));
    assert_eq!(cluster.get(Kind::POD, "web").condition("Ready"), "False ReadinessGatesNotReady");
    cluster.patch_status(
        Kind::POD,
        "web",
        json!({"conditions": [{"type": "example.com/open", "status": "True"}]}),
    );
    assert_eq!(
        (cluster.serving(), cluster.get(Kind::POD, "web").condition("example.com/open")),
        (1, "True".into())
    );
}

#[test]
fn each_pod_has_its_own_address() {
    let cluster = Cluster::running(replica_set("web").replicas(20));
    let addresses: BTreeSet<_> =
        cluster.pods().iter().map(|pod| pod["status"]["podIP"].to_string()).collect();
    assert_eq!(addresses.len(), 20);
}

#[test]
fn an_annotation_that_makes_no_sense_is_an_event() {
    for (name, value) in [(START_SECONDS, "soon"), (READY, "no"), ("rollcall/start", "5")] {
        let cluster = Cluster::running(pod("web", "web").annotation(name, value));
        assert!(cluster.events("InvalidAnnotation")[0].contains(name));
    }
}

#[test]
fn pods_on_other_nodes_are_not_touched() {
    let mut cluster = Cluster::running(object(Kind::NODE, "real"));
    cluster.create(pod("web", "web").spec(json!({"nodeName": "real"})));
    assert_eq!(cluster.get(Kind::POD, "web")["status"]["conditions"], Value::Null);
}

#[test]
fn a_new_image_shows_in_the_status() {
    let mut cluster = Cluster::running(pod("web", "web").spec(without_token()));
    cluster.patch(Kind::POD, "web", json!({"spec": containers("app:2")}));
    assert_eq!(cluster.get(Kind::POD, "web")["status"]["containerStatuses"][0]["image"], "app:2");
}

#[test]
fn a_bare_node_with_the_label_registers_and_keeps_what_it_has() {
    let mut cluster = Cluster::running(daemon_set("agent"));
    let own = json!({"metadata": {"labels": {"rollcall/simulated": "true"}}, "status": {"capacity": {"cpu": "2"}}});
    cluster.at_once(|it| {
        ["a", "b"]
            .into_iter()
            .for_each(|name| it.create(object(Kind::NODE, name).with(own.clone())))
    });
    cluster.settle();
    let nodes = cluster.list(Kind::NODE);
    let addresses: BTreeSet<_> =
        nodes.iter().map(|it| it["status"]["addresses"][0].to_string()).collect();
    assert_eq!((cluster.serving(), addresses.len()), (5, 5));
    assert_eq!(
        (nodes[0].condition("Ready"), &nodes[0]["status"]["allocatable"]["cpu"]),
        ("True KubeletReady".into(), &json!("2"))
    );
}

#[test]
fn a_deleted_pod_turns_unready_and_ends_before_it_goes() {
    for (stop_seconds, expected) in [
        ("0", &["Running ready", "Succeeded unready"][..]),
        ("10", &["Running ready", "Running unready", "Succeeded unready"]),
    ] {
        let mut cluster =
            Cluster::running(pod("web", "web").annotation(STOP_SECONDS, stop_seconds));
        cluster.at_once(|cluster| cluster.delete(Kind::POD, "web", PropagationPolicy::Background));
        let (mut states, end) = (Vec::new(), cluster.world.now().plus_seconds(11));
        while !cluster.list(Kind::POD).is_empty() {
            states.push(state(&cluster));
            assert!(cluster.step(end));
        }
        states.dedup();
        assert_eq!(states, expected);
    }
}

#[test]
fn a_container_has_an_id_once_it_is_created_and_another_after_a_restart() {
    let id = |cluster: &Cluster| {
        cluster.get(Kind::POD, "web")["status"]["containerStatuses"][0]["containerID"].take()
    };
    let mut cluster = Cluster::running(pod("web", "web").annotation(START_SECONDS, "5"));
    assert_eq!(id(&cluster), Value::Null);
    cluster.run_for(5);
    let first = id(&cluster);
    assert_eq!(first.as_str().unwrap().strip_prefix("simulated://").map(str::len), Some(64));
    cluster.annotate(Kind::POD, "web", READY, "false");
    assert_eq!(id(&cluster), first);
    cluster.annotate(Kind::POD, "web", CRASH, "true");
    assert!(id(&cluster).is_string() && id(&cluster) != first);
}

#[test]
fn a_pod_that_kubectl_run_attaches_to_ends_by_itself() {
    let container = json!({"name": "main", "image": "app:1", "stdin": true, "stdinOnce": true});
    let mut cluster = Cluster::running(
        pod("web", "web").spec(json!({"restartPolicy": "Never", "containers": [container]})),
    );
    cluster.run_for(1);
    assert_eq!(state(&cluster), "Succeeded unready");
}

#[test]
fn a_pod_fails_when_its_deadline_passes() {
    let mut cluster =
        Cluster::running(pod("web", "web").spec(json!({"activeDeadlineSeconds": 30})));
    cluster.run_for(28);
    assert_eq!(state(&cluster), "Running ready");
    cluster.run_for(2);
    assert_eq!(state(&cluster), "Failed unready");
    assert_eq!(cluster.get(Kind::POD, "web")["status"]["reason"], "DeadlineExceeded");
}
