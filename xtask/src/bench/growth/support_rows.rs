//! The rows of the supporting controllers and the scheduler.

use rollcall_fixtures::{Manifest, claim_template, object, pod, quota, stateful_set, workload};
use serde_json::{Value, json};

use super::{Row, up};
use crate::api::{Fields, Kind};
use crate::bench::manifests::{HOSTNAME, is_one_of_many, many, small, spread};
use crate::bench::script::Script;

const SLICES: &str = "/apis/discovery.k8s.io/v1/endpointslices?labelSelector=bench";
const ENDPOINTS: &str = "/api/v1/endpoints?labelSelector=bench";
const RUNNING_PODS: &str = "/api/v1/pods?fieldSelector=status.phase%3DRunning";

pub(super) const ROWS: &[Row] = &[
    up("garbage", "N Deployments of 3 pods are deleted", 100, |n| {
        let all = many(n, |name| small(name, 3));
        let script = Script::with_room_for(3 * n).deploy(&all).measure();
        script.delete(&all, "Background").until_none(Kind::ReplicaSet).until_none(Kind::Pod)
    }),
    up("garbage-foreground", "a ReplicaSet of N pods is deleted in the foreground", 300, |n| {
        delete_replica_set(n, "Foreground").until_none(Kind::Pod)
    }),
    up("garbage-orphan", "a ReplicaSet orphans its N pods", 300, |n| {
        delete_replica_set(n, "Orphan")
    }),
    up("namespaces", "N namespaces get their account and certificate, and are deleted", 100, |n| {
        let all = many(n, namespace);
        let is_in_one = |object: &Value| object.text("/metadata/namespace").starts_with("app-");
        let script = Script::on_nodes(3).create(&all);
        let script = script.until("/api/v1/serviceaccounts", n, is_in_one);
        let script = script.until("/api/v1/configmaps", n, is_in_one).delete(&all, "Background");
        script.until(Kind::Namespace.everywhere(), 0, is_one_of_many)
    }),
    up("namespace", "a namespace with N pods is deleted", 300, |n| {
        let team = [namespace("app-0")];
        let script = Script::with_room_for(n).create(&team);
        let script = script.deploy(&[small("web", n).namespace("app-0")]).measure();
        script.delete(&team, "Background").until(Kind::Namespace.everywhere(), 0, is_one_of_many)
    }),
    up("role-aggregation", "N ClusterRoles each aggregate another", 60, |n| {
        let role = |name: &str| object("rbac.authorization.k8s.io/v1", "ClusterRole", name);
        let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]});
        let wholes = many(n, |name| {
            let selectors = json!([{"matchLabels": {"part-of": name}}]);
            role(name).with(json!({"aggregationRule": {"clusterRoleSelectors": selectors}}))
        });
        let parts = many(n, |name| {
            let part = role(&format!("part-of-{name}")).with(json!({"rules": [rule]}));
            part.metadata(json!({"labels": {"part-of": name}}))
        });
        let is_filled = |role: &Value| is_one_of_many(role) && role.items("/rules").len() == 1;
        let script = Script::on_nodes(3).create(&wholes).create(&parts);
        script.until("/apis/rbac.authorization.k8s.io/v1/clusterroles", n, is_filled)
    }),
    up("quota", "a Deployment of N pods rolls under a quota, 10 at a time", 200, |n| {
        let web = [small("web", n).rolling(10, 0)];
        let script = Script::with_room_for(n).create(&[quota("pods", json!({"pods": 2 * n + 10}))]);
        until_charged(script.deploy(&web).roll(&web), n)
    }),
    up("quotas", "N namespaces each have a quota and 3 pods", 50, |n| {
        let script = Script::with_room_for(3 * n).create(&many(n, namespace));
        let script =
            script.create(&many(n, |name| quota(name, json!({"pods": 9})).namespace(name)));
        until_charged(script.deploy(&many(n, |name| small(name, 3).namespace(name))), 3 * n)
    }),
    up("services", "N Deployments of 3 pods start, with a Service each", 100, |n| {
        let script = Script::with_room_for(3 * n).create(&many(n, service));
        let script = script.deploy(&many(n, |name| small(name, 3)));
        let addresses = |endpoints: &Value| endpoints.items("/subsets/0/addresses").len();
        script.until_sum(SLICES, 3 * n, ready_endpoints).until_sum(ENDPOINTS, 3 * n, addresses)
    }),
    up("service", "a Deployment of N pods rolls behind one Service, 10 at a time", 200, |n| {
        let web = [small("web", n).rolling(10, 0)];
        let script = Script::with_room_for(n).create(&[service("web")]).deploy(&web).measure();
        script.roll(&web).until_sum(SLICES, n, ready_endpoints)
    }),
    up("load-balancers", "N LoadBalancer Services get an address", 50, |n| {
        let all = many(n, |name| service(name).spec(json!({"type": "LoadBalancer"})));
        let addresses = |service: &Value| service.items("/status/loadBalancer/ingress").len();
        Script::on_nodes(3).create(&all).until_sum("/api/v1/services", n, addresses)
    }),
    up("claims", "a StatefulSet of N pods gets volumes, and is deleted with them", 100, |n| {
        let db = [stateful_set("db").replicas(n).parallel().claims("Delete", "Delete")];
        let script = Script::with_room_for(n).deploy(&db).delete(&db, "Background");
        script.until_none(Kind::PersistentVolume)
    }),
    up("volumes", "N claims bind to N existing volumes", 100, |n| {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "local"});
        let volume = json!({"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}});
        let volumes = many(n, |name| {
            object("v1", "PersistentVolume", name).spec(spec.clone()).spec(volume.clone())
        });
        let claims = many(n, |name| {
            let claim = object("v1", "PersistentVolumeClaim", name);
            claim.spec(claim_template()["spec"].take()).spec(spec.clone())
        });
        let is_bound = |claim: &Value| claim["status"]["phase"] == "Bound";
        let script = Script::on_nodes(3).create(&volumes).create(&claims);
        script.until(Kind::PersistentVolumeClaim.everywhere(), n, is_bound)
    }),
    up("ephemeral-volumes", "N pods each get an ephemeral volume", 100, |n| {
        let template = json!({"volumeClaimTemplate": {"spec": claim_template()["spec"]}});
        let volumes = json!({"volumes": [{"name": "scratch", "ephemeral": template}]});
        Script::with_room_for(n).deploy(&[small("web", n).pod_spec(volumes)])
    }),
    up("node-failure", "N nodes turn unready, and their pods are evicted", 100, |n| {
        let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
        a_pod_on_each_node(n).patch(&nodes(n), unready).until_none(Kind::Pod)
    }),
    up("node-deletion", "N nodes are deleted, and their pods collected", 100, |n| {
        a_pod_on_each_node(n).delete(&nodes(n), "Background").until_none(Kind::Pod)
    }),
    up("scheduler", "N pods that each need a node of their own, by their requests", 200, |n| {
        Script::on_nodes(n).deploy(&[large("web", n)])
    }),
    up("anti-affinity", "anti-affinity leaves half of N pods Pending", 100, |n| {
        let web = small("web", n).anti_affinity(HOSTNAME, "web");
        let is_refused = |pod: &Value| pod.text("/status/conditions/0/reason") == "Unschedulable";
        let script = Script::on_nodes(n / 2).create(&[web]);
        let script = script.until_status(Kind::Deployment, "availableReplicas", n / 2);
        script.until(Kind::Pod.everywhere(), n / 2, is_refused)
    }),
    up("topology-spread", "N pods spread over N/2 nodes", 200, |n| {
        Script::on_nodes(n / 2).deploy(&[spread(small("web", n), HOSTNAME, "DoNotSchedule")])
    }),
    up("preemption", "N pods each preempt another, on N nodes", 50, |n| {
        let class =
            object("scheduling.k8s.io/v1", "PriorityClass", "high").with(json!({"value": 9}));
        let urgent = large("urgent", n).pod_spec(json!({"priorityClassName": "high"}));
        let is_up = |it: &Value| {
            it["metadata"]["name"] == "urgent"
                && it["status"]["availableReplicas"] == it["spec"]["replicas"]
        };
        let script = Script::on_nodes(n).create(&[class]).deploy(&[large("batch", n)]).measure();
        script.create(&[urgent]).until(Kind::Deployment.everywhere(), 1, is_up)
    }),
];

fn namespace(name: &str) -> Manifest {
    object("v1", "Namespace", name)
}

/// Its label passes to its Endpoints and slices, and tells them from the API server's.
fn service(name: &str) -> Manifest {
    let spec = json!({"selector": {"app": name}, "ports": [{"port": 28080}]});
    object("v1", "Service", name).spec(spec).metadata(json!({"labels": {"bench": "true"}}))
}

/// A Deployment whose pods each take more than half of a node.
fn large(name: &str, replicas: usize) -> Manifest {
    small(name, replicas).container(json!({"resources": {"requests": {"cpu": "20"}}}))
}

fn nodes(count: usize) -> Vec<Manifest> {
    (1..=count).map(|number| object("v1", "Node", &format!("node-{number}"))).collect()
}

/// The pods have no owner, and leave an unready node at once.
fn a_pod_on_each_node(count: usize) -> Script {
    let toleration = json!({"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0});
    let on = |node: &Manifest| {
        let name = node.text("/metadata/name");
        pod(name, "web").spec(json!({"nodeName": name, "tolerations": [toleration]}))
    };
    let pods: Vec<_> = nodes(count).iter().map(on).collect();
    Script::on_nodes(count).create(&pods).until(RUNNING_PODS, count, |_| true).measure()
}

fn delete_replica_set(pods: usize, propagation: &str) -> Script {
    let web = [workload(Kind::ReplicaSet, "web").replicas(pods)];
    let script = Script::with_room_for(pods).deploy(&web).measure();
    script.delete(&web, propagation).until_none(Kind::ReplicaSet)
}

fn until_charged(script: Script, pods: usize) -> Script {
    // A quantity of thousands has a suffix.
    let used = |quota: &Value| quota.text("/status/used/pods").replace('k', "000").parse();
    script.until_sum(Kind::ResourceQuota.everywhere(), pods, move |quota| used(quota).unwrap_or(0))
}

fn ready_endpoints(slice: &Value) -> usize {
    slice
        .items("/endpoints")
        .iter()
        .filter(|endpoint| endpoint["conditions"]["ready"] == true)
        .count()
}
