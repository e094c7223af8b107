//! How claims decide where a pod goes. Each of the three nodes is in a zone of its own.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

const CLAIM: Kind = Kind::PERSISTENT_VOLUME_CLAIM;
const ZONE: &str = "topology.kubernetes.io/zone";

fn claim(name: &str, class: &str) -> Manifest {
    let resources = json!({"requests": {"storage": "1Gi"}});
    object(CLAIM, name).spec(json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": resources}))
}

fn late_class(provisioner: &str) -> Manifest {
    object(Kind::STORAGE_CLASS, "late")
        .with(json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}))
}

fn local_volume(node: &str, class: &str) -> Manifest {
    let here = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
    object(Kind::PERSISTENT_VOLUME, &format!("on-{node}")).spec(json!({
        "storageClassName": class, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
    }))
}

fn user(name: &str, claim: &str) -> Manifest {
    pod(name, "web")
        .spec(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}))
}

#[track_caller]
fn assert_unschedulable(cluster: &Cluster, why: &str) {
    let pod = cluster.pod_on("");
    let message = pod["status"]["conditions"][0]["message"].as_str().unwrap();
    assert!(message.starts_with(&format!("0/3 nodes are available: {why}.")), "{message}");
}

#[test]
fn a_pod_waits_for_its_claim_to_exist_and_to_be_bound_and_then_follows_the_volume() {
    let mut cluster = Cluster::running(user("web", "data"));
    assert_unschedulable(&cluster, r#"persistentvolumeclaim "data" not found"#);
    cluster.create(claim("data", "manual"));
    assert_unschedulable(&cluster, "pod has unbound immediate PersistentVolumeClaims");
    cluster.taint("node-2", "busy", "NoSchedule");
    cluster.create(local_volume("node-2", "manual"));
    assert_unschedulable(
        &cluster,
        "1 node(s) had untolerated taint(s), 2 node(s) didn't match PersistentVolume's node affinity",
    );
    cluster.patch(Kind::NODE, "node-2", json!({"spec": {"taints": null}}));
    assert_eq!((cluster.nodes_with_pods(), cluster.serving()), (vec!["node-2".into()], 1));
}

#[test]
fn a_claim_that_waits_for_its_consumer_gets_a_volume_in_that_pods_zone() {
    let zones = json!([{"matchLabelExpressions": [{"key": ZONE, "values": ["zone-b", "zone-c"]}]}]);
    let mut cluster =
        Cluster::running(late_class("disks.example.com").with(json!({"allowedTopologies": zones})));
    cluster.create(claim("data", "late"));
    assert_eq!(cluster.get(CLAIM, "data")["status"]["phase"], "Pending");
    assert_eq!(cluster.events("WaitForFirstConsumer").len(), 1);

    cluster.always(|cluster| {
        let is_bound = cluster.get(CLAIM, "data")["status"]["phase"] == "Bound";
        assert!(is_bound || cluster.pods().iter().all(|pod| pod.node().is_empty()));
    });
    cluster.create(user("first", "data"));
    cluster.create(user("second", "data"));
    assert_eq!(
        cluster.get(CLAIM, "data").annotation("volume.kubernetes.io/selected-node"),
        Some("node-1")
    );
    assert_eq!((cluster.nodes_with_pods(), cluster.serving()), (vec!["node-1".into(); 2], 2));
}

#[test]
fn pods_that_come_at_once_share_out_the_local_volumes() {
    let mut cluster = Cluster::running(late_class("kubernetes.io/no-provisioner"));
    cluster.create(local_volume("node-2", "late"));
    cluster.create(local_volume("node-1", "late"));
    for name in ["a", "b", "c"] {
        cluster.create(claim(name, "late"));
    }
    assert!(cluster.list(CLAIM).iter().all(|claim| claim["status"]["phase"] == "Pending"));
    cluster.at_once(|cluster| {
        ["a", "b", "c"].into_iter().for_each(|name| cluster.create(user(name, name)))
    });
    cluster.settle();
    assert_eq!(cluster.nodes_with_pods(), ["", "node-1", "node-2"]);
    assert_unschedulable(&cluster, "3 node(s) didn't find available persistent volumes to bind");

    cluster.create(local_volume("node-0", "late"));
    for pod in cluster.pods() {
        assert_eq!(
            cluster.get(CLAIM, pod.name())["spec"]["volumeName"],
            format!("on-{}", pod.node())
        );
    }
}

#[test]
fn a_read_write_once_pod_claim_has_one_user_at_a_time() {
    let mut cluster = Cluster::running(
        claim("data", "standard").spec(json!({"accessModes": ["ReadWriteOncePod"]})),
    );
    cluster.at_once(|cluster| {
        ["a", "b"].into_iter().for_each(|name| cluster.create(user(name, "data")))
    });
    cluster.settle();
    assert_unschedulable(
        &cluster,
        "3 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
    );
    cluster.delete(Kind::POD, "a", PropagationPolicy::Background);
    assert_eq!((cluster.pod_names(), cluster.serving()), (vec!["b".into()], 1));
}
