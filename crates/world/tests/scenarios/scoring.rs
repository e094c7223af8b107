//! Which of the nodes that fit a pod gets it, and which pod gets room that comes free.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

/// Nodes with 4 CPUs and 4Gi each, of which another pod requests so much.
fn with_loads(loads: &[(&str, &str)]) -> Cluster {
    let mut cluster = Cluster::with_nodes(loads.len());
    for (index, (cpu, memory)) in loads.iter().enumerate() {
        let node = format!("node-{index}");
        cluster.patch_status(
            Kind::NODE,
            &node,
            json!({"allocatable": {"cpu": "4", "memory": "4Gi"}}),
        );
        let load = pod(&format!("load-{index}"), "load").spec(json!({"nodeName": node}));
        cluster.create(requesting(load, cpu, memory));
    }
    cluster
}

fn requesting(mut pod: Manifest, cpu: &str, memory: &str) -> Manifest {
    pod.json["spec"]["containers"][0]["resources"] =
        json!({"requests": {"cpu": cpu, "memory": memory}});
    pod
}

fn node_for(cluster: &mut Cluster, pod: Manifest) -> String {
    let name = pod.name().to_owned();
    cluster.create(pod);
    cluster.get(Kind::POD, &name).node().to_owned()
}

#[test]
fn the_least_allocated_node_wins_and_among_those_the_most_balanced() {
    let web = || requesting(pod("web", "web"), "1", "1Gi");
    assert_eq!(node_for(&mut with_loads(&[("2", "2Gi"), ("1", "1Gi")]), web()), "node-1");
    assert_eq!(node_for(&mut with_loads(&[("2", "0"), ("1", "1Gi")]), web()), "node-1");
}

#[test]
fn a_container_without_requests_counts_for_a_little() {
    let mut cluster = with_loads(&[("0", "0"), ("0", "0")]);
    cluster.create(pod("plain", "other").spec(json!({"nodeName": "node-0"})));
    cluster
        .create(requesting(pod("nothing", "other"), "0", "0").spec(json!({"nodeName": "node-1"})));
    assert_eq!(node_for(&mut cluster, pod("web", "web")), "node-1");
}

#[test]
fn the_pods_of_one_set_spread_before_they_fill_the_emptier_node() {
    let mut cluster = with_loads(&[("0", "0"), ("1", "1Gi")]);
    cluster.create(replica_set("web").replicas(2));
    assert_eq!(cluster.nodes_with_pods(), ["node-0", "node-0", "node-1", "node-1"]);
}

#[test]
fn a_soft_taint_outweighs_a_preference_which_outweighs_free_room() {
    let term = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": ["node-1"]});
    let preferred = json!([{"weight": 1, "preference": {"matchExpressions": [term]}}]);
    let affinity = json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}});
    let mut cluster = with_loads(&[("0", "0"), ("3", "3Gi")]);
    assert_eq!(node_for(&mut cluster, pod("one", "web").spec(affinity.clone())), "node-1");
    cluster.taint("node-1", "busy", "PreferNoSchedule");
    assert_eq!(node_for(&mut cluster, pod("two", "web").spec(affinity)), "node-0");
}

#[test]
fn a_pod_keeps_away_from_one_that_would_rather_not_be_near_it() {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}});
    let preferred = json!([{"weight": 1, "podAffinityTerm": term}]);
    let affinity =
        json!({"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}});
    let mut cluster = with_loads(&[("0", "0"), ("3", "3Gi")]);
    cluster.create(pod("shy", "other").spec(json!({"nodeName": "node-0", "affinity": affinity})));
    assert_eq!(node_for(&mut cluster, pod("web", "web")), "node-1");
}

#[test]
fn room_that_comes_free_goes_to_the_pod_that_has_waited_longest() {
    let mut cluster = with_loads(&[("4", "0")]);
    for name in ["z-first", "a-second"] {
        cluster.create(requesting(pod(name, "web"), "3", "0"));
        cluster.run_for(2);
    }
    cluster.delete(Kind::POD, "load-0", PropagationPolicy::Background);
    assert_eq!(cluster.pod_on("node-0").name(), "z-first");
}
