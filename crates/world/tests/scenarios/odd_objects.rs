//! Objects of a newer server, and objects that cannot be run. The hook stands in for that server.

use crate::harness::*;

/// A cluster whose server stores the workload `odd` with this patch applied.
fn with_newer_server(patch: Value) -> Cluster {
    let mut cluster = Cluster::with_nodes(1);
    cluster.world.set_hook(Some(Box::new(move |_, object| {
        if object.name() == "odd" {
            json_patch::merge(object, &patch);
        }
        Ok(())
    })));
    cluster
}

#[test]
fn an_unknown_template_field_reaches_the_pod() {
    let unknown =
        json!({"mode": "ünï", "weights": [1, 2.5, 9_007_199_254_740_993_u64], "empty": {}});
    for kind in
        [Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER, Kind::DAEMON_SET, Kind::DEPLOYMENT]
    {
        let mut cluster =
            with_newer_server(json!({"spec": {"template": {"spec": {"future": unknown}}}}));
        cluster.create(workload(kind, "odd"));
        let (made, spec) = match kind {
            Kind::DEPLOYMENT => (Kind::REPLICA_SET, "/spec/template/spec"),
            _ => (Kind::POD, "/spec"),
        };
        let sent = &cluster.creations(made).next().unwrap().request.action;
        let rollcall_objects::Action::Create(body) = sent else { unreachable!() };
        let body: Value = body.parse().unwrap();
        assert_eq!(body.pointer(spec).unwrap()["future"], unknown, "{kind}");
    }
}

#[test]
fn one_object_that_cannot_be_handled_gets_an_event_and_the_others_go_on() {
    let selecting_on = |label: &str| {
        let labels = json!({label: "pasted"});
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}})
    };
    for (kind, spec, reason) in [
        (Kind::DEPLOYMENT, json!({"strategy": {"type": "Canary"}}), "InvalidSpec"),
        (
            Kind::DEPLOYMENT,
            json!({"strategy": {"rollingUpdate": {"maxSurge": "a few"}}}),
            "InvalidSpec",
        ),
        (Kind::DEPLOYMENT, json!({"selector": {"matchLabels": null}}), "SelectingAll"),
        (Kind::DEPLOYMENT, selecting_on("pod-template-hash"), "InvalidSpec"),
        (Kind::DAEMON_SET, selecting_on("controller-revision-hash"), "InvalidSpec"),
        (Kind::DEPLOYMENT, json!({"replicas": "many"}), "Unreadable"),
        (Kind::REPLICA_SET, json!({"selector": {"matchLabels": {"app": "other"}}}), "InvalidSpec"),
        (Kind::DAEMON_SET, json!({"selector": {"matchLabels": null}}), "SelectingAll"),
        (Kind::DAEMON_SET, json!({"updateStrategy": {"type": "InPlace"}}), "InvalidSpec"),
    ] {
        let mut cluster = with_newer_server(json!({"spec": spec}));
        cluster.create(workload(kind, "odd"));
        cluster.create(deployment("web"));
        cluster.run_for(600);
        cluster.assert_rolled_out("web", "app:1");
        assert_eq!(cluster.events(reason).len(), 1, "{spec}");
    }
}

#[test]
fn a_pod_or_a_set_that_cannot_be_read_is_not_made_again() {
    let task = job("web").pod_annotation("rollcall/run-seconds", "9999");
    for (workload, kind, patch) in [
        (task, Kind::POD, json!({"spec": {"initContainers": 1}})),
        (replica_set("web"), Kind::POD, json!({"spec": {"initContainers": 1}})),
        (daemon_set("web"), Kind::POD, json!({"spec": {"initContainers": 1}})),
        (deployment("web"), Kind::REPLICA_SET, json!({"spec": {"replicas": "many"}})),
    ] {
        let mut cluster = Cluster::with_nodes(1);
        cluster.create(workload);
        cluster.forget_requests();
        cluster.mutate(kind, move |object| json_patch::merge(object, &patch));
        cluster.annotate(kind, &cluster.names(kind)[0], "touched", "yes");
        cluster.run_for(60);
        assert_eq!(cluster.creations(kind).count(), 0, "{kind}");
        assert!(!cluster.events("Unreadable").is_empty());
    }
}
