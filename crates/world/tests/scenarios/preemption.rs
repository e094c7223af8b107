//! Pods of a higher priority take the room of others. A node has 32 cores.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

fn cluster(nodes: usize) -> Cluster {
    let mut cluster = Cluster::with_nodes(nodes);
    for (name, value) in [("low", 1), ("middle", 5), ("high", 10)] {
        cluster.create(object(Kind::PRIORITY_CLASS, name).with(json!({"value": value})));
    }
    cluster.create(
        object(Kind::PRIORITY_CLASS, "polite")
            .with(json!({"value": 10, "preemptionPolicy": "Never"})),
    );
    cluster
}

fn asking(class: &str, cores: u32) -> Value {
    let resources = json!({"requests": {"cpu": cores.to_string()}});
    json!({"priorityClassName": class, "containers": [{"name": "main", "image": "app:1", "resources": resources}]})
}

fn resident(name: &str, class: &str, cores: u32, node: &str) -> Manifest {
    pod(name, name).spec(asking(class, cores)).spec(json!({"nodeName": node}))
}

#[test]
fn the_room_of_a_victim_is_held_for_the_pod_that_preempted_it() {
    let mut cluster = cluster(1);
    cluster.create(
        replica_set("batch").pod_spec(asking("low", 20)).pod_annotation(STOP_SECONDS, "20"),
    );
    let victim = cluster.pod_names().remove(0);
    cluster.create(pod("urgent", "urgent").spec(asking("high", 30)));
    let urgent = cluster.get(Kind::POD, "urgent");
    assert_eq!((urgent.node(), &urgent["status"]["nominatedNodeName"]), ("", &json!("node-0")));
    let victim = cluster.get(Kind::POD, &victim);
    assert!(victim.is_terminating());
    assert_eq!(victim.condition("DisruptionTarget"), "True PreemptionByScheduler");
    let uid = urgent["metadata"]["uid"].as_str().unwrap();
    assert_eq!(cluster.events("Preempted"), [format!("Preempted by pod {uid} on node node-0")]);

    // It would fit beside the victim.
    cluster.create(pod("small", "small").spec(asking("middle", 5)));
    assert_eq!(cluster.get(Kind::POD, "small").node(), "");
    cluster.run_for(20);
    assert_eq!((cluster.pod_on("node-0").name(), cluster.serving()), ("urgent", 1));
}

#[test]
fn the_fewest_and_least_important_pods_go() {
    let mut cluster = cluster(2);
    cluster.create(resident("important", "middle", 30, "node-0"));
    for (name, class) in [("a", "middle"), ("b", "low"), ("c", "low")] {
        cluster.create(resident(name, class, 10, "node-1"));
        cluster.run_for(2);
    }
    cluster.create(pod("urgent", "urgent").spec(asking("high", 10)));
    assert_eq!(cluster.pod_names(), ["a", "b", "important", "urgent"]);
    assert_eq!(cluster.serving(), 4);
}

#[test]
fn a_budget_is_broken_only_if_nothing_else_helps() {
    let mut cluster = cluster(2);
    cluster.create(resident("guarded", "low", 30, "node-0"));
    cluster.create(resident("other", "middle", 30, "node-1"));
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}});
    cluster.create(object(Kind::POD_DISRUPTION_BUDGET, "budget").spec(spec));
    cluster.create(pod("first", "urgent").spec(asking("high", 30)));
    assert_eq!(cluster.pod_names(), ["first", "guarded"]);
    cluster.create(pod("second", "urgent").spec(asking("high", 30)));
    assert_eq!(
        (cluster.pod_names(), cluster.serving()),
        (vec!["first".into(), "second".into()], 2)
    );
}

#[test]
fn a_pod_that_cannot_preempt_says_why() {
    for (class, cores, why) in [
        ("polite", 20, "not eligible due to preemptionPolicy=Never"),
        ("low", 20, "0/1 nodes are available: 1 No preemption victims found for incoming pod"),
        ("high", 40, "0/1 nodes are available: 1 Preemption is not helpful for scheduling"),
        ("middle", 20, "0/1 nodes are available: 1 Insufficient cpu"),
    ] {
        let mut cluster = cluster(1);
        cluster.create(resident("a", "low", 10, "node-0"));
        cluster.create(resident("b", "high", 20, "node-0"));
        cluster.create(pod("web", "web").spec(asking(class, cores)));
        let message = format!(
            "0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption: {why}."
        );
        assert_eq!((cluster.events("FailedScheduling"), cluster.serving()), (vec![message], 2));
    }
}

#[test]
fn room_that_comes_free_goes_to_the_highest_priority() {
    let mut cluster = cluster(1);
    cluster.create(resident("holder", "high", 30, "node-0"));
    cluster.create(pod("a", "web").spec(asking("low", 30)));
    cluster.create(pod("b", "web").spec(asking("polite", 30)));
    cluster.delete(Kind::POD, "holder", PropagationPolicy::Background);
    assert_eq!(cluster.pod_on("node-0").name(), "b");
}

#[test]
fn a_pod_that_is_in_the_way_by_anti_affinity_is_preempted_too() {
    let mut cluster = cluster(1);
    cluster.create(resident("rival", "low", 1, "node-0"));
    cluster.create(resident("bystander", "low", 1, "node-0"));
    cluster.create(
        replica_set("web")
            .anti_affinity("kubernetes.io/hostname", "rival")
            .pod_spec(asking("high", 1)),
    );
    assert_eq!(
        (&*cluster.pod_names()[0], cluster.pods().len(), cluster.serving()),
        ("bystander", 2, 2)
    );
}

#[test]
fn pods_that_come_at_once_preempt_one_each() {
    let mut cluster = cluster(2);
    cluster.create(replica_set("batch").replicas(16).pod_spec(asking("low", 4)));
    cluster.create(replica_set("urgent").replicas(5).pod_spec(asking("high", 4)));
    assert_eq!(cluster.status("urgent", ["readyReplicas"]), [5]);
    assert_eq!(
        (cluster.status("batch", ["readyReplicas"]), cluster.events("Preempted").len()),
        ([11], 5)
    );
}
