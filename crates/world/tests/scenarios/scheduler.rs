//! Where pods go, and why they go nowhere. Three nodes have 32 cores each, and a zone each.

use rollcall_fixtures::with;
use rollcall_objects::PropagationPolicy;

use crate::harness::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

fn container(more: Value) -> Value {
    json!({"containers": [with(json!({"name": "main", "image": "app:1"}), more)]})
}

fn near(app: &str, topology_key: &str) -> Value {
    json!({"topologyKey": topology_key, "labelSelector": {"matchLabels": {"app": app}}})
}

/// The scheduler's messages, without what they say of preemption.
fn fit_errors(cluster: &Cluster) -> Vec<String> {
    let messages = cluster.events("FailedScheduling");
    messages.iter().map(|it| it.split_once(" no new claims").unwrap().0.to_owned()).collect()
}

#[test]
fn a_pod_that_fits_nowhere_says_why() {
    for (spec, placed, why) in [
        (container(json!({"resources": {"requests": {"cpu": "20"}}})), 3, "3 Insufficient cpu"),
        (
            container(json!({"resources": {"limits": {"example.com/gpu": "1"}}})),
            0,
            "3 Insufficient example.com/gpu",
        ),
        (
            container(json!({"ports": [{"containerPort": 80, "hostPort": 80}]})),
            3,
            "3 node(s) didn't have free ports for the requested pod ports",
        ),
        (
            json!({"nodeSelector": {"disk": "ssd"}}),
            0,
            "3 node(s) didn't match Pod's node affinity/selector",
        ),
        (
            json!({"affinity": {"podAntiAffinity": {REQUIRED: [near("web", ZONE)]}}}),
            3,
            "3 node(s) didn't match pod anti-affinity rules",
        ),
        (
            json!({"affinity": {"podAffinity": {REQUIRED: [near("db", ZONE)]}}}),
            0,
            "3 node(s) didn't match pod affinity rules",
        ),
    ] {
        let cluster = Cluster::running(replica_set("web").replicas(4).pod_spec(spec));
        assert_eq!(cluster.serving(), placed, "{why}");
        let message = format!("0/3 nodes are available: {why}.");
        assert_eq!(fit_errors(&cluster).last(), Some(&message));
        assert_eq!(cluster.pod_on("").condition("PodScheduled"), "False Unschedulable");
    }
}

#[test]
fn each_node_gives_its_first_objection_and_a_remedy_is_seen_at_once() {
    let large = container(json!({"resources": {"requests": {"memory": "100Gi"}}}));
    let mut cluster = Cluster::running(pod("squatter", "other").spec(large.clone()));
    cluster.taint("node-1", "dedicated", "NoSchedule");
    cluster.patch(Kind::NODE, "node-2", json!({"spec": {"unschedulable": true}}));
    cluster.create(pod("web", "web").spec(large));
    let why =
        "1 Insufficient memory, 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable";
    assert_eq!(fit_errors(&cluster), [format!("0/3 nodes are available: {why}.")]);

    cluster.delete(Kind::POD, "squatter", PropagationPolicy::Background);
    assert_eq!(cluster.get(Kind::POD, "web").node(), "node-0");
}

#[test]
fn a_node_holds_110_pods() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.create(replica_set("web").replicas(111));
    assert_eq!(fit_errors(&cluster), ["0/1 nodes are available: 1 Too many pods."]);
    cluster.add_node("node-1");
    assert_eq!(cluster.serving(), 111);
}

#[test]
fn the_anti_affinity_of_pods_that_are_there_counts_too() {
    let shy = json!({"affinity": {"podAntiAffinity": {REQUIRED: [near("web", HOSTNAME)]}}});
    let mut cluster = Cluster::running(replica_set("shy").replicas(2).pod_spec(shy));
    cluster.create(replica_set("web").replicas(3));
    assert_eq!(cluster.nodes_with_pods(), ["node-0", "node-1", "node-2", "node-2", "node-2"]);
}

#[test]
fn pods_spread_over_zones_of_any_size() {
    let mut spread = near("web", ZONE);
    json_patch::merge(&mut spread, &json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}));
    let mut cluster = Cluster::with_nodes(4);
    cluster.create(
        replica_set("web").replicas(9).pod_spec(json!({"topologySpreadConstraints": [spread]})),
    );
    let on =
        |cluster: &Cluster, node| cluster.pods().iter().filter(|pod| pod.node() == node).count();
    assert_eq!(
        [
            on(&cluster, "node-0") + on(&cluster, "node-3"),
            on(&cluster, "node-1"),
            on(&cluster, "node-2")
        ],
        [3; 3]
    );

    cluster.taint("node-2", "broken", "NoSchedule");
    cluster.scale("web", 12);
    assert_eq!(cluster.serving(), 11);
}

#[test]
fn a_node_without_a_topology_label_neither_caps_the_spread_nor_draws_pods() {
    for when in ["DoNotSchedule", "ScheduleAnyway"] {
        let mut cluster = Cluster::with_nodes(3);
        cluster.patch(Kind::NODE, "node-2", json!({"metadata": {"labels": {ZONE: null}}}));
        let spread = |key| with(near("web", key), json!({"maxSkew": 1, "whenUnsatisfiable": when}));
        let spreads = json!({"topologySpreadConstraints": [spread(ZONE), spread(HOSTNAME)]});
        cluster.create(replica_set("web").replicas(2).pod_spec(spreads));
        assert_eq!(cluster.nodes_with_pods(), ["node-0", "node-1"], "{when}");
        cluster.scale("web", 6);
        assert_eq!(cluster.serving(), 6, "{when}");
    }
}

#[test]
fn preferences_outweigh_load_and_yield_to_necessity() {
    let term =
        json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["node-2"]}]});
    let likes_node =
        json!({"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term}]}}});
    let mut cluster = Cluster::running(replica_set("db").replicas(2).pod_spec(likes_node));
    let likes_db = json!({"affinity": {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": near("db", HOSTNAME)}]}}});
    cluster.create(replica_set("web").pod_spec(likes_db));
    assert_eq!(cluster.nodes_with_pods(), ["node-2"; 3]);

    cluster.taint("node-2", "broken", "NoSchedule");
    cluster.scale("web", 2);
    assert_eq!(cluster.serving(), 4);
}

#[test]
fn gated_pods_and_those_of_other_schedulers_are_left_alone() {
    let mut cluster =
        Cluster::running(pod("gated", "a").spec(json!({"schedulingGates": [{"name": "wait"}]})));
    cluster.create(pod("foreign", "b").spec(json!({"schedulerName": "other"})));
    assert_eq!(cluster.nodes_with_pods(), ["", ""]);
    cluster.patch(Kind::POD, "gated", json!({"spec": {"schedulingGates": null}}));
    assert_eq!(cluster.nodes_with_pods(), ["", "node-0"]);
}

#[test]
fn labelling_a_namespace_can_satisfy_an_affinity() {
    let mut cluster = Cluster::running(pod("db", "db"));
    let term = json!({
        "labelSelector": {"matchLabels": {"app": "db"}},
        "namespaceSelector": {"matchLabels": {"team": "a"}},
        "topologyKey": "kubernetes.io/hostname",
    });
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]});
    cluster.create(pod("web", "web").spec(json!({"affinity": {"podAffinity": required}})));
    assert_eq!(cluster.serving(), 1);
    cluster.patch(Kind::NAMESPACE, "default", json!({"metadata": {"labels": {"team": "a"}}}));
    assert_eq!(cluster.serving(), 2);
}

#[test]
fn pod_level_resources_count_in_place_of_the_containers() {
    for (side, cpu, placed) in [("requests", "100", 0), ("limits", "100", 0), ("requests", "20", 3)]
    {
        let spec = json!({"resources": {side: {"cpu": cpu}}});
        let cluster = Cluster::running(replica_set("web").replicas(4).pod_spec(spec));
        assert_eq!(cluster.serving(), placed, "{side} {cpu}");
    }
}

#[test]
fn one_pod_must_match_every_required_affinity_term() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.create(pod("db", "db"));
    cluster.create(pod("fast", "cache").metadata(json!({"labels": {"disk": "ssd"}})));
    let fast = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"disk": "ssd"}}});
    let affinity = json!({"podAffinity": {REQUIRED: [near("db", HOSTNAME), fast]}});
    cluster.create(pod("web", "web").spec(json!({"affinity": affinity})));
    assert_eq!(cluster.serving(), 2);
    cluster.patch(Kind::POD, "db", json!({"metadata": {"labels": {"disk": "ssd"}}}));
    cluster.run_for(1);
    assert_eq!(cluster.serving(), 3);
}
