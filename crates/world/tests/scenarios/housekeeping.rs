//! Garbage collection, namespaces and quota.

use std::time::Duration;

use rollcall_objects::{Action, Key, PropagationPolicy, Request};

use crate::harness::*;

fn owned(cluster: &Cluster, name: &str, owners: &[&str]) -> Manifest {
    let reference = |name: &&str| {
        let uid = cluster.get(Kind::SECRET, name)["metadata"]["uid"].take();
        json!({"apiVersion": "v1", "kind": "Secret", "name": name, "uid": uid, "blockOwnerDeletion": true})
    };
    object(Kind::SECRET, name)
        .metadata(json!({"ownerReferences": owners.iter().map(reference).collect::<Value>()}))
}

fn secrets(cluster: &Cluster) -> Vec<String> {
    cluster.list(Kind::SECRET).iter().map(|secret| secret.name().to_owned()).collect()
}

fn hold() -> Value {
    json!({"metadata": {"finalizers": ["example.com/hold"]}})
}

#[test]
fn an_object_goes_with_its_last_owner() {
    let mut cluster = Cluster::running(object(Kind::SECRET, "a"));
    cluster.create(object(Kind::SECRET, "b"));
    let shared = owned(&cluster, "shared", &["a", "b"]);
    cluster.create(shared.clone());
    cluster.delete(Kind::SECRET, "a", PropagationPolicy::Background);
    assert_eq!(secrets(&cluster), ["b", "shared"]);
    cluster.delete(Kind::SECRET, "b", PropagationPolicy::Background);
    assert_eq!(secrets(&cluster), [""; 0]);

    // Owners that were never seen are as good as gone.
    cluster.create(shared);
    assert_eq!(secrets(&cluster), [""; 0]);
}

#[test]
fn a_foreground_deletion_waits_for_every_generation() {
    let mut cluster = Cluster::running(object(Kind::SECRET, "a"));
    cluster.create(owned(&cluster, "b", &["a"]));
    cluster.create(owned(&cluster, "c", &["b"]).with(hold()));
    cluster.delete(Kind::SECRET, "a", PropagationPolicy::Foreground);
    assert_eq!(secrets(&cluster), ["a", "b", "c"]);
    cluster.patch(Kind::SECRET, "c", json!({"metadata": {"finalizers": null}}));
    assert_eq!(secrets(&cluster), [""; 0]);
}

#[test]
fn owners_of_each_other_do_not_wait_for_ever() {
    let mut cluster = Cluster::running(object(Kind::SECRET, "a"));
    cluster.create(owned(&cluster, "b", &["a"]));
    cluster.patch(Kind::SECRET, "a", owned(&cluster, "a", &["b"]).json);
    cluster.delete(Kind::SECRET, "a", PropagationPolicy::Foreground);
    assert_eq!(secrets(&cluster), [""; 0]);
}

#[test]
fn a_namespace_admits_nothing_and_goes_when_its_last_object_does() {
    let in_lab = |manifest: Manifest| manifest.namespace("lab");
    let mut cluster = Cluster::running(object(Kind::NAMESPACE, "lab"));
    cluster.create(in_lab(deployment("web").pod_annotation(STOP_SECONDS, "10")));
    cluster.delete(Kind::NAMESPACE, "lab", PropagationPolicy::Background);
    assert_eq!(cluster.get(Kind::NAMESPACE, "lab")["status"]["phase"], "Terminating");
    let late = Action::Create(in_lab(object(Kind::SECRET, "late")).json.to_string());
    let refusal = cluster.world.request(&Request {
        kind: Kind::SECRET,
        key: Key::new("lab", "late"),
        action: late,
    });
    assert!(refusal.unwrap_err().is_namespace_terminating());

    cluster.run_for(13);
    for kind in [Kind::NAMESPACE, Kind::POD, Kind::EVENT, Kind::CONFIG_MAP, Kind::SERVICE_ACCOUNT] {
        assert!(
            cluster
                .list(kind)
                .iter()
                .all(|it| it.name() != "lab" && it["metadata"]["namespace"] != "lab"),
            "{kind}"
        );
    }
}

#[test]
fn a_namespaces_furnishings_come_back() {
    let mut cluster = Cluster::with_nodes(1);
    for (kind, name) in [(Kind::SERVICE_ACCOUNT, "default"), (Kind::CONFIG_MAP, "kube-root-ca.crt")]
    {
        let before = cluster.get(kind, name);
        cluster.delete(kind, name, PropagationPolicy::Background);
        assert_ne!(cluster.get(kind, name)["metadata"]["uid"], before["metadata"]["uid"]);
    }
}

#[test]
fn the_pods_of_a_deleted_node_move_to_the_others() {
    let mut cluster = Cluster::running(replica_set("web").replicas(3));
    cluster.delete(Kind::NODE, "node-0", PropagationPolicy::Background);
    assert_eq!(
        (cluster.list(Kind::POD).len(), cluster.nodes_with_pods()[0].as_str()),
        (3, "node-1")
    );
}

#[test]
fn a_quota_counts_what_is_there_within_its_scope() {
    let hard = json!({"requests.memory": "1Gi", "count/replicasets.apps": "5", "secrets": "1"});
    let container =
        json!({"name": "main", "image": "app:1", "resources": {"requests": {"memory": "384Mi"}}});
    let mut cluster =
        Cluster::running(object(Kind::RESOURCE_QUOTA, "all").spec(json!({"hard": hard})));
    cluster.create(pod_quota(0).spec(json!({"scopes": ["BestEffort"]})));
    cluster.create(replica_set("web").replicas(3).pod_spec(json!({"containers": [container]})));
    let used = json!({"requests.memory": "768Mi", "count/replicasets.apps": "1", "secrets": "0"});
    assert_eq!(
        (cluster.serving(), &cluster.get(Kind::RESOURCE_QUOTA, "all")["status"]["used"]),
        (2, &used)
    );
}

#[test]
fn a_reference_from_outside_its_namespace_does_not_hold_an_owner() {
    for how in [PropagationPolicy::Orphan, PropagationPolicy::Foreground] {
        let mut cluster = Cluster::running(object(Kind::SECRET, "owner"));
        let owners = owned(&cluster, "any", &["owner"]).json["metadata"]["ownerReferences"].take();
        cluster.patch(Kind::NODE, "node-0", json!({"metadata": {"ownerReferences": owners}}));
        cluster.delete(Kind::SECRET, "owner", how);
        assert_eq!((secrets(&cluster).len(), cluster.list(Kind::NODE).len()), (0, 3));
    }
}

#[test]
fn a_namespace_is_not_emptied_while_a_client_is_still_deleting_from_it() {
    let names = ["a", "b", "c"];
    let mut cluster = Cluster::with_nodes(0);
    cluster.create(object(Kind::NAMESPACE, "shop"));
    names.into_iter().for_each(|name| cluster.create(object(Kind::SECRET, name).namespace("shop")));
    cluster
        .at_once(|cluster| cluster.delete(Kind::NAMESPACE, "shop", PropagationPolicy::Background));
    for name in &names[..2] {
        cluster.run_until(cluster.world.now() + Duration::from_millis(1500));
        let (key, action) = (Key::new("shop", *name), Action::Delete(Default::default()));
        cluster.world.request(&Request { kind: Kind::SECRET, key, action }).unwrap();
    }
    cluster.run_for(2);
    assert!(!cluster.names(Kind::NAMESPACE).contains(&"shop".into()));
}
