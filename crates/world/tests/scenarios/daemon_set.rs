//! Which nodes a DaemonSet serves, and which pods it removes.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

const COUNTS: [&str; 3] =
    ["desiredNumberScheduled", "currentNumberScheduled", "numberMisscheduled"];

fn label_node(cluster: &mut Cluster, node: &str, pool: &str) {
    cluster.patch(Kind::NODE, node, json!({"metadata": {"labels": {"pool": pool}}}));
}

#[test]
fn each_node_gets_one_pod_that_is_tied_to_it() {
    let mut cluster = Cluster::running(daemon_set("agent"));
    cluster.add_node("node-3");
    cluster.assert_rolled_out("agent", "app:1");
    assert_eq!(cluster.nodes_with_pods(), ["node-0", "node-1", "node-2", "node-3"]);

    let pod = cluster.pod_on("node-3");
    let required =
        &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let pin =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-3"]}]});
    assert_eq!(required["nodeSelectorTerms"], json!([pin]));
    assert_eq!(pod["metadata"]["labels"]["pod-template-generation"], "1");

    cluster.delete(Kind::NODE, "node-0", PropagationPolicy::Background);
    assert_eq!(cluster.status("agent", COUNTS), [3, 3, 0]);
}

#[test]
fn pods_follow_a_selector_or_an_affinity() {
    let terms =
        json!([{"matchExpressions": [{"key": "pool", "operator": "In", "values": ["edge"]}]}]);
    let required =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
    for spec in
        [json!({"nodeSelector": {"pool": "edge"}}), json!({"affinity": {"nodeAffinity": required}})]
    {
        let mut cluster = Cluster::running(daemon_set("agent").pod_spec(spec));
        assert_eq!(cluster.status("agent", ["observedGeneration"]), [1]);
        label_node(&mut cluster, "node-1", "edge");
        label_node(&mut cluster, "node-2", "edge");
        assert_eq!(cluster.nodes_with_pods(), ["node-1", "node-2"]);
        label_node(&mut cluster, "node-1", "core");
        assert_eq!(cluster.nodes_with_pods(), ["node-2"]);
        assert_eq!(cluster.status("agent", COUNTS), [1, 1, 0]);
    }
}

#[test]
fn no_schedule_spares_a_pod_and_no_execute_does_not() {
    let mut cluster = Cluster::running(daemon_set("agent"));
    cluster.taint("node-0", "dedicated", "NoSchedule");
    cluster.taint("node-1", "dedicated", "NoExecute");
    cluster.taint("node-2", "dedicated", "PreferNoSchedule");
    assert_eq!(cluster.nodes_with_pods(), ["node-0", "node-2"]);
    assert_eq!(cluster.status("agent", COUNTS), [1, 1, 1]);
}

#[test]
fn daemons_tolerate_a_nodes_troubles() {
    for (taint, effect, needs_host_network) in [
        ("not-ready", "NoExecute", false),
        ("unreachable", "NoExecute", false),
        ("disk-pressure", "NoSchedule", false),
        ("memory-pressure", "NoSchedule", false),
        ("pid-pressure", "NoSchedule", false),
        ("unschedulable", "NoSchedule", false),
        ("network-unavailable", "NoSchedule", true),
    ] {
        for host_network in [false, true] {
            let mut cluster = Cluster::with_nodes(1);
            cluster.taint("node-0", &format!("node.kubernetes.io/{taint}"), effect);
            cluster.create(daemon_set("agent").pod_spec(json!({"hostNetwork": host_network})));
            assert_eq!(cluster.serving() == 1, host_network || !needs_host_network, "{taint}");
        }
    }
}

#[test]
fn of_two_pods_on_a_node_the_older_stays() {
    let mut cluster = Cluster::running(daemon_set("agent"));
    let pods = cluster.pod_names();
    cluster.run_for(5);
    cluster.create(pod("double", "agent").spec(json!({"nodeName": "node-1"})));
    assert_eq!(cluster.pod_names(), pods);
}

#[test]
fn a_finished_pod_is_removed_and_replaced() {
    for (phase, reason) in [("Failed", "FailedDaemonPod"), ("Succeeded", "SucceededDaemonPod")] {
        let mut cluster = Cluster::running(daemon_set("agent"));
        cluster.forget_requests();
        cluster.patch_status(Kind::POD, cluster.pod_on("node-1").name(), json!({"phase": phase}));
        assert_eq!((cluster.churn(), cluster.events(reason).len()), ((1, 1), 1));
        cluster.assert_rolled_out("agent", "app:1");
    }
}

#[test]
fn without_a_surge_a_pod_is_gone_before_its_successor_comes() {
    let mut cluster = Cluster::running(daemon_set("agent").pod_annotation(STOP_SECONDS, "5"));
    cluster.always(|cluster| assert!(cluster.list(Kind::POD).len() <= 3));
    cluster.set_image("agent", "app:2");
    cluster.run_for(20);
    cluster.assert_rolled_out("agent", "app:2");
}

#[test]
fn on_delete_updates_only_the_pods_that_are_deleted() {
    let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
    let mut cluster = Cluster::running(daemon_set("agent").spec(on_delete));
    cluster.set_image("agent", "app:2");
    assert_eq!(cluster.images(), ["app:1"; 3]);
    cluster.delete(Kind::POD, cluster.pod_on("node-1").name(), PropagationPolicy::Background);
    assert_eq!(cluster.images(), ["app:1", "app:1", "app:2"]);
    assert_eq!(cluster.status("agent", ["updatedNumberScheduled"]), [1]);
}

#[test]
fn the_nodes_are_those_of_the_runtime_class_even_while_its_watch_is_late() {
    for is_late in [false, true] {
        let mut cluster = Cluster::with_nodes(3);
        for node in ["node-1", "node-2"] {
            cluster.patch(Kind::NODE, node, json!({"metadata": {"labels": {"runtime": "wasm"}}}));
        }
        cluster.taint("node-2", "runtime", "NoSchedule");
        cluster.world.set_stalled(Kind::RUNTIME_CLASS, is_late);
        let tolerations = json!([{"key": "runtime", "operator": "Exists"}]);
        let scheduling = json!({"nodeSelector": {"runtime": "wasm"}, "tolerations": tolerations});
        cluster.create(
            object(Kind::RUNTIME_CLASS, "wasm")
                .with(json!({"handler": "wasm", "scheduling": scheduling})),
        );
        cluster.create(daemon_set("agent").pod_spec(json!({"runtimeClassName": "wasm"})));
        assert_eq!(
            (cluster.status("agent", ["desiredNumberScheduled"]), cluster.churn()),
            ([2], (2, 0))
        );
        cluster.patch(Kind::NODE, "node-1", json!({"metadata": {"labels": {"runtime": null}}}));
        assert_eq!(
            (cluster.status("agent", ["desiredNumberScheduled"]), cluster.churn()),
            ([1], (0, 0))
        );
    }
}
