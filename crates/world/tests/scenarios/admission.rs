//! Where admission plugins meet controllers. Their own answers are checked by recorded replies.

use rollcall_objects::PropagationPolicy;
use rollcall_support::SupportController;
use rollcall_world::{World, WorldConfig};

use crate::harness::*;

fn claim(name: &str, class: &str, size: &str) -> Manifest {
    object(Kind::PERSISTENT_VOLUME_CLAIM, name).spec(json!({
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": class,
        "resources": {"requests": {"storage": size}},
    }))
}

#[test]
fn pods_wait_for_their_account() {
    let mut cluster = Cluster::running(
        replica_set("web").replicas(1).pod_spec(json!({"serviceAccountName": "robot"})),
    );
    assert_eq!(cluster.serving(), 0);
    assert!(cluster.events("FailedCreate")[0].ends_with(r#"serviceaccount "robot" not found"#));

    cluster.create(object(Kind::SERVICE_ACCOUNT, "robot"));
    cluster.run_for(60);
    assert_eq!(cluster.serving(), 1);
}

#[test]
fn a_quota_counts_storage_and_node_ports_and_gets_them_back() {
    const GOLD: &str = "gold.storageclass.storage.k8s.io/requests.storage";
    let hard = json!({"requests.storage": "9Gi", GOLD: "9Gi", "services.nodeports": "9"});
    let ports = json!([{"name": "a", "port": 1}, {"name": "b", "port": 2}]);
    let mut cluster = Cluster::running(claim("a", "gold", "1Gi"));
    cluster.create(object(Kind::SERVICE, "web").spec(json!({"type": "NodePort", "ports": ports})));
    cluster.create(object(Kind::RESOURCE_QUOTA, "all").spec(json!({"hard": hard})));
    cluster.create(claim("b", "standard", "2Gi"));
    let used =
        |cluster: &Cluster| cluster.get(Kind::RESOURCE_QUOTA, "all")["status"]["used"].take();
    assert_eq!(
        used(&cluster),
        json!({"requests.storage": "3Gi", GOLD: "1Gi", "services.nodeports": "2"})
    );

    cluster.delete(Kind::PERSISTENT_VOLUME_CLAIM, "a", PropagationPolicy::Background);
    cluster.patch(Kind::SERVICE, "web", json!({"spec": {"type": "ClusterIP", "ports": ports}}));
    assert_eq!(
        used(&cluster),
        json!({"requests.storage": "2Gi", GOLD: "0", "services.nodeports": "0"})
    );
}

#[test]
fn a_claim_gets_no_finalizer_that_the_running_controllers_would_leave_on_it() {
    let is_protected = |support: &[SupportController]| {
        let mut world =
            World::new(WorldConfig { support: support.into(), ..WorldConfig::default() }).unwrap();
        let created = world.act(|api, now| {
            let claim = claim("a", "gold", "1Gi").json;
            api.create(Kind::PERSISTENT_VOLUME_CLAIM, "default", claim, Default::default(), now)
        });
        created.unwrap().json.text().contains("kubernetes.io/pvc-protection")
    };
    assert!(is_protected(&SupportController::ALL) && is_protected(&[]));
    assert!(!is_protected(&[SupportController::GarbageCollector]));
}
