//! Nodes that are not ready, and taints that evict.

use crate::harness::*;

fn set_condition(cluster: &mut Cluster, node: &str, r#type: &str, status: &str) {
    cluster.patch_status(
        Kind::NODE,
        node,
        json!({"conditions": [{"type": r#type, "status": status}]}),
    );
}

fn taints(cluster: &Cluster, node: &str) -> Vec<String> {
    let node = cluster.get(Kind::NODE, node);
    let taints = node["spec"]["taints"].as_array().into_iter().flatten();
    let words = taints.map(|taint| ["key", "effect"].map(|field| taint[field].as_str().unwrap()));
    words.map(|words| words.join(":").replace("node.kubernetes.io/", "")).collect()
}

fn tolerating(key: &str, seconds: Option<i64>) -> Value {
    json!({"tolerations": [{"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}]})
}

#[test]
fn taints_follow_conditions_and_cordons_and_leave_other_taints_alone() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.taint("node-0", "team", "NoSchedule");
    for (r#type, status, expected) in [
        ("Ready", "False", &["not-ready:NoSchedule", "not-ready:NoExecute"][..]),
        ("Ready", "Unknown", &["unreachable:NoSchedule", "unreachable:NoExecute"]),
        ("DiskPressure", "True", &["disk-pressure:NoSchedule"]),
        ("Ready", "True", &[]),
    ] {
        set_condition(&mut cluster, "node-0", r#type, status);
        assert_eq!(taints(&cluster, "node-0"), [&["team:NoSchedule"], expected].concat());
    }
    cluster.patch(Kind::NODE, "node-0", json!({"spec": {"unschedulable": true}}));
    assert_eq!(taints(&cluster, "node-0"), ["team:NoSchedule", "unschedulable:NoSchedule"]);
}

#[test]
fn a_node_that_is_not_ready_gets_no_pods_and_loses_its_own_in_time() {
    let mut cluster = Cluster::with_nodes(2);
    cluster.create(
        replica_set("web")
            .replicas(2)
            .pod_spec(tolerating("node.kubernetes.io/not-ready", Some(60))),
    );
    cluster.create(daemon_set("agent"));
    set_condition(&mut cluster, "node-0", "Ready", "False");
    cluster.scale("web", 3);
    cluster.run_for(50);
    assert_eq!(cluster.nodes_with_pods(), ["node-0", "node-0", "node-1", "node-1", "node-1"]);
    assert_eq!((cluster.serving(), cluster.events("NodeNotReady").len()), (3, 2));

    cluster.run_for(15);
    assert_eq!(cluster.pod_on("node-0").owner(), Some("agent"));
    assert_eq!((cluster.pods().len(), cluster.serving()), (5, 4));
    set_condition(&mut cluster, "node-0", "Ready", "True");
    assert_eq!(cluster.serving(), 5);
}

#[test]
fn a_pod_stays_for_as_long_as_it_tolerates_a_taint_counted_anew_each_time() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.create(pod("intolerant", "web").annotation(STOP_SECONDS, "20"));
    cluster.create(pod("patient", "web").spec(tolerating("fault", Some(30))));
    cluster.create(pod("tolerant", "web").spec(tolerating("fault", None)));
    cluster.taint("node-0", "fault", "NoExecute");
    assert_eq!(
        cluster.get(Kind::POD, "intolerant").condition("DisruptionTarget"),
        "True DeletionByTaintManager"
    );
    assert_eq!(
        cluster.events("TaintManagerEviction"),
        ["Marking for deletion Pod default/intolerant"]
    );

    cluster.run_for(20);
    cluster.taint("node-0", "fault", "NoSchedule");
    cluster.taint("node-0", "fault", "NoExecute");
    cluster.run_for(25);
    assert_eq!(cluster.pod_names(), ["patient", "tolerant"]);
    cluster.run_for(10);
    assert_eq!(cluster.pod_names(), ["tolerant"]);
}
