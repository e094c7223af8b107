//! Disruption budgets, and the evictions that go by them.

use rollcall_api::WriteOptions;
use rollcall_objects::{DeleteOptions, Key};
use serde_json::{Value, json};

use crate::harness::rules::at_least_serving;
use crate::harness::*;

fn budget(limit: Value) -> Manifest {
    object(Kind::POD_DISRUPTION_BUDGET, "budget")
        .spec(json!({"selector": {"matchLabels": {"app": "web"}}}))
        .spec(limit)
}

fn counts(cluster: &Cluster) -> [u64; 4] {
    cluster.status(
        "budget",
        ["expectedPods", "desiredHealthy", "currentHealthy", "disruptionsAllowed"],
    )
}

/// The status code.
fn evict(cluster: &mut Cluster, pod: &str) -> u16 {
    let key = Key::new("default", pod);
    let evicted = cluster.world.act(|api, now| {
        api.evict(
            &key,
            json!({"metadata": {"name": key.name}}),
            &DeleteOptions::default(),
            WriteOptions::default(),
            now,
        )
    });
    evicted.map_or_else(|refusal| refusal.http_code(), |_| 201)
}

#[test]
fn shares_are_of_the_owners_size_and_round_up() {
    for (limit, expected) in [
        (json!({"minAvailable": 2}), [5, 2, 5, 3]),
        (json!({"minAvailable": "50%"}), [5, 3, 5, 2]),
        (json!({"maxUnavailable": "10%"}), [5, 4, 5, 1]),
        (json!({"maxUnavailable": 0}), [5, 5, 5, 0]),
        (json!({"minAvailable": 1, "selector": null}), [0, 1, 0, 0]),
    ] {
        let mut cluster = Cluster::running(budget(limit));
        cluster.create(deployment("web").replicas(5));
        assert_eq!(counts(&cluster), expected);
    }
}

#[test]
fn evictions_go_one_by_one_as_replacements_turn_ready() {
    let mut cluster = Cluster::running(
        stateful_set("web").replicas(3).pod_annotation("rollcall/start-seconds", "10"),
    );
    cluster.create(budget(json!({"maxUnavailable": 1})));
    cluster.run_for(40);
    cluster.always(at_least_serving(2));
    assert_eq!([evict(&mut cluster, "web-0"), evict(&mut cluster, "web-1")], [201, 429]);
    cluster.settle();
    assert_eq!((counts(&cluster), evict(&mut cluster, "web-1")), ([3, 2, 2, 0], 429));
    cluster.run_for(15);
    assert_eq!(cluster.workload("budget").condition("DisruptionAllowed"), "True SufficientPods");
    assert_eq!(evict(&mut cluster, "web-1"), 201);
}

#[test]
fn an_eviction_that_never_came_about_is_given_back_after_two_minutes() {
    let mut cluster = Cluster::running(stateful_set("web").replicas(2));
    cluster.create(budget(json!({"minAvailable": 1})));
    cluster.patch_status(
        Kind::POD_DISRUPTION_BUDGET,
        "budget",
        json!({"disruptedPods": {"web-0": cluster.world.now()}}),
    );
    assert_eq!(counts(&cluster), [2, 1, 1, 0]);
    cluster.run_for(121);
    assert_eq!(counts(&cluster), [2, 1, 2, 1]);
}

#[test]
fn nothing_is_allowed_while_an_owners_size_is_unknown() {
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Herd", "name": "a", "uid": "a", "controller": true});
    let mut cluster =
        Cluster::running(pod("one", "web").metadata(json!({"ownerReferences": [owner]})));
    cluster.create(budget(json!({"maxUnavailable": 1})));
    assert_eq!(
        (cluster.workload("budget").condition("DisruptionAllowed"), evict(&mut cluster, "one")),
        ("False SyncFailed".into(), 429)
    );
}

#[test]
fn a_finished_pod_blocks_nothing() {
    let mut cluster = Cluster::running(deployment("web").replicas(3));
    cluster
        .create(job("migrate").spec(json!({"template": {"metadata": {"labels": {"app": "web"}}}})));
    cluster.create(budget(json!({"maxUnavailable": 1})));
    cluster.run_for(10);
    assert_eq!((cluster.pods().len(), counts(&cluster)), (4, [3, 2, 3, 1]));
}

#[test]
fn a_custom_owner_is_sized_by_its_scale() {
    let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    let mut cluster =
        Cluster::running(definition("Herd", "herds", json!({"subresources": {"scale": scale}})));
    let herd = Kind::new("example.com/v1", "Herd", "herds", true);
    cluster.create(object(herd, "a").spec(json!({"size": 2})));
    let uid = cluster.get(herd, "a")["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Herd", "name": "a", "uid": uid, "controller": true});
    for name in ["one", "two"] {
        cluster.create(pod(name, "web").metadata(json!({"ownerReferences": [owner]})));
    }
    cluster.create(budget(json!({"maxUnavailable": 1})));
    assert_eq!(counts(&cluster), [2, 1, 2, 1]);
    cluster.patch(herd, "a", json!({"spec": {"size": 3}}));
    cluster.run_for(11);
    assert_eq!(counts(&cluster), [3, 2, 2, 0]);
}
