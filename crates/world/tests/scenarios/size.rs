//! A large cluster behaves as a small one does.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

/// Pods that each take more than half of a node.
fn large(name: &str, replicas: u64) -> Manifest {
    let main = json!({"name": "main", "image": "app:1", "resources": {"requests": {"cpu": "20"}}});
    replica_set(name).replicas(replicas).pod_spec(json!({"containers": [main]}))
}

#[test]
fn every_pod_gets_its_scheduled_event() {
    let mut cluster = Cluster::with_nodes(20);
    cluster.create(replica_set("web").replicas(2100));
    assert_eq!(cluster.events("Scheduled").len(), 2100);
}

#[test]
fn pods_that_wait_together_all_say_the_latest_reason_and_take_all_the_room_that_comes() {
    let messages = |cluster: &Cluster| {
        let pending = cluster.pods().into_iter().filter(|pod| pod.node().is_empty());
        let message = |pod: Value| pod["status"]["conditions"][0]["message"].to_string();
        pending.map(message).collect::<Vec<_>>()
    };
    let mut cluster = Cluster::running(large("web", 30));
    cluster.at_once(|cluster| (3..8).for_each(|it| cluster.add_node(&format!("node-{it}"))));
    cluster.settle();
    assert_eq!(cluster.serving(), 8);
    cluster.taint("node-0", "busy", "NoSchedule");
    let why = "0/8 nodes are available: 1 node(s) had untolerated taint(s), 7 Insufficient cpu.";
    assert_eq!(messages(&cluster).iter().filter(|message| message.contains(why)).count(), 22);

    cluster.create(replica_set("small").replicas(2));
    assert_eq!(cluster.serving(), 10);
}

#[test]
fn claims_that_come_at_once_share_out_the_volumes() {
    let spec = json!({"storageClassName": "manual", "accessModes": ["ReadWriteOnce"]});
    let (claim, volume) = (Kind::PERSISTENT_VOLUME_CLAIM, Kind::PERSISTENT_VOLUME);
    let add_volumes = |cluster: &mut Cluster, numbers: std::ops::Range<u32>| {
        for number in numbers {
            let own = json!({"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}});
            cluster.create(object(volume, &format!("disk-{number}")).spec(spec.clone()).spec(own));
        }
    };
    let bound = |cluster: &Cluster| {
        let claims = cluster.list(claim);
        let names = claims.iter().filter_map(|it| it["spec"]["volumeName"].as_str());
        names.collect::<std::collections::BTreeSet<_>>().len()
    };
    let mut cluster = Cluster::with_nodes(1);
    add_volumes(&mut cluster, 0..20);
    cluster.at_once(|cluster| {
        for number in 0..30 {
            let own = json!({"resources": {"requests": {"storage": "1Gi"}}});
            cluster.create(object(claim, &format!("data-{number}")).spec(spec.clone()).spec(own));
        }
    });
    cluster.settle();
    assert_eq!(bound(&cluster), 20);
    cluster.at_once(|cluster| add_volumes(cluster, 20..35));
    cluster.settle();
    let reserved = cluster.list(volume).into_iter().filter(|it| it["spec"]["claimRef"].is_object());
    assert_eq!((bound(&cluster), reserved.count()), (30, 30));
}

#[test]
fn a_change_to_one_pod_of_a_large_service_rewrites_one_slice_at_once() {
    let mut cluster = Cluster::with_nodes(11);
    cluster.create(replica_set("web").replicas(1100));
    let spec = json!({"selector": {"app": "web"}, "ports": [{"port": 80}]});
    cluster.create(object(Kind::SERVICE, "web").spec(spec));
    let addresses = &cluster.get(Kind::ENDPOINTS, "web")["subsets"][0]["addresses"];
    assert_eq!(addresses.as_array().unwrap().len(), 1000);

    for name in &cluster.pod_names()[..2] {
        let before = cluster.list(Kind::ENDPOINT_SLICE);
        cluster.at_once(|cluster| cluster.annotate(Kind::POD, name, READY, "false"));
        cluster.run_until(cluster.world.now());
        let after = cluster.list(Kind::ENDPOINT_SLICE);
        assert_eq!(after.iter().filter(|slice| !before.contains(slice)).count(), 1);
    }
}

#[test]
fn a_quota_follows_each_pod_at_once() {
    let mut cluster = Cluster::with_nodes(6);
    cluster.create(pod_quota(900));
    cluster.create(replica_set("web").replicas(600));
    for name in ["one", "other"] {
        cluster.create(pod(name, "lone").spec(json!({"terminationGracePeriodSeconds": 0})));
    }
    for (name, left) in [("one", "601"), ("other", "600")] {
        cluster.at_once(|cluster| cluster.delete(Kind::POD, name, PropagationPolicy::Background));
        cluster.run_until(cluster.world.now());
        assert_eq!(cluster.list(Kind::RESOURCE_QUOTA)[0]["status"]["used"]["pods"], left);
    }
}
