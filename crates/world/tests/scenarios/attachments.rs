//! Volumes that one node at a time can have, and those that are made for one pod.

use rollcall_fixtures::quota;
use rollcall_objects::PropagationPolicy;

use crate::harness::*;

const CLAIM: Kind = Kind::PERSISTENT_VOLUME_CLAIM;

fn claim_spec(mode: &str) -> Value {
    json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}})
}

fn disk() -> Value {
    json!({"csi": {"driver": "disk.example.com", "volumeHandle": "one"}})
}

/// Two nodes, and the claim `data` of a volume with this source.
fn with_volume(source: Value, mode: &str) -> Cluster {
    let mut cluster = Cluster::with_nodes(2);
    let offer = json!({"accessModes": [mode], "capacity": {"storage": "1Gi"}});
    cluster.create(object(Kind::PERSISTENT_VOLUME, "disk").spec(offer).spec(source));
    cluster
        .create(object(CLAIM, "data").spec(claim_spec(mode)).spec(json!({"storageClassName": ""})));
    cluster
}

fn user(name: &str, node: &str) -> Manifest {
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
    pod(name, "web").spec(json!({"nodeName": node, "volumes": [volume]}))
}

fn with_scratch(workload: Manifest) -> Manifest {
    let template = json!({"volumeClaimTemplate": {"spec": claim_spec("ReadWriteOnce")}});
    workload.pod_spec(json!({"volumes": [{"name": "scratch", "ephemeral": template}]}))
}

#[test]
fn a_volume_moves_only_when_its_last_pod_has_left_the_other_node() {
    let mut cluster = with_volume(disk(), "ReadWriteOnce");
    for (name, node) in [("first", "node-0"), ("beside", "node-0"), ("far", "node-1")] {
        cluster.create(user(name, node));
    }
    let state = cluster.get(Kind::POD, "far")["status"]["containerStatuses"][0]["state"].take();
    assert_eq!((cluster.serving(), &state["waiting"]["reason"]), (2, &json!("ContainerCreating")));
    assert_eq!(
        cluster.events("FailedAttachVolume"),
        [r#"Multi-Attach error for volume "disk" Volume is already used by pod(s) beside, first"#]
    );

    cluster.delete(Kind::POD, "first", PropagationPolicy::Background);
    assert!(!cluster.get(Kind::POD, "far").is_serving());
    cluster.delete(Kind::POD, "beside", PropagationPolicy::Background);
    assert!(cluster.get(Kind::POD, "far").is_serving());
}

#[test]
fn only_an_attached_volume_for_one_node_keeps_other_nodes_out() {
    for (source, mode, serving) in [
        (json!({"awsElasticBlockStore": {"volumeID": "vol-1"}}), "ReadWriteOnce", 1),
        (disk(), "ReadWriteMany", 2),
        (disk(), "ReadOnlyMany", 2),
        (json!({"nfs": {"server": "files", "path": "/"}}), "ReadWriteOnce", 2),
        (json!({"hostPath": {"path": "/data"}}), "ReadWriteOnce", 2),
    ] {
        let mut cluster = with_volume(source.clone(), mode);
        cluster.create(user("first", "node-0"));
        cluster.create(user("far", "node-1"));
        assert_eq!(cluster.serving(), serving, "{source} {mode}");
    }
}

#[test]
fn a_driver_can_say_that_its_volumes_need_no_attaching() {
    let mut cluster = with_volume(disk(), "ReadWriteOnce");
    cluster.create(user("first", "node-0"));
    cluster.create(user("far", "node-1"));
    assert_eq!(cluster.serving(), 1);
    cluster.create(
        object(Kind::CSI_DRIVER, "disk.example.com").spec(json!({"attachRequired": false})),
    );
    assert_eq!(cluster.serving(), 2);
}

#[test]
fn a_volumes_zone_label_picks_its_pods_node() {
    let mut cluster = with_volume(disk(), "ReadWriteOnce");
    let label = |zones: &str| json!({"metadata": {"labels": {"failure-domain.beta.kubernetes.io/zone": zones}}});
    cluster.patch(Kind::PERSISTENT_VOLUME, "disk", label("zone-x"));
    cluster.create(user("web", ""));
    let message = &cluster.events("FailedScheduling")[0];
    assert!(message.contains("2 node(s) had no available volume zone."), "{message}");
    cluster.patch(Kind::PERSISTENT_VOLUME, "disk", label("zone-x__zone-b"));
    assert_eq!(cluster.nodes_with_pods(), ["node-1"]);
}

#[test]
fn a_pod_waits_for_its_ephemeral_claim_until_the_quota_has_room() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.create(quota("storage", json!({"requests.storage": "1Gi"})).namespace("default"));
    cluster.create(with_scratch(stateful_set("db").replicas(2)));
    assert_eq!((cluster.names(CLAIM), cluster.serving()), (vec!["db-0-scratch".into()], 1));
    let refusal = &cluster.events("FailedBinding")[0];
    assert!(
        refusal.starts_with("ephemeral volume scratch: create PVC db-1-scratch: "),
        "{refusal}"
    );
    assert!(refusal.contains("exceeded quota"), "{refusal}");

    cluster.patch(
        Kind::RESOURCE_QUOTA,
        "storage",
        json!({"spec": {"hard": {"requests.storage": "2Gi"}}}),
    );
    assert_eq!(cluster.serving(), 2);
}

#[test]
fn a_pod_of_the_same_name_gets_a_new_ephemeral_claim() {
    let mut cluster = Cluster::running(with_scratch(stateful_set("db")));
    let before = cluster.uids(CLAIM);
    cluster.set_image("db", "app:2");
    cluster.run_for(2);
    assert_eq!((cluster.names(CLAIM), cluster.serving()), (vec!["db-0-scratch".into()], 1));
    assert_ne!(cluster.uids(CLAIM), before);
}

#[test]
fn a_pod_does_not_take_anothers_claim_for_its_ephemeral_volume() {
    let mut cluster =
        Cluster::running(object(CLAIM, "db-0-scratch").spec(claim_spec("ReadWriteOnce")));
    cluster.create(with_scratch(stateful_set("db")));
    let message = &cluster.events("FailedScheduling")[0];
    assert!(
        message.contains("PVC default/db-0-scratch was not created for pod default/db-0"),
        "{message}"
    );
}
