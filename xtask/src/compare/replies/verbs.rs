//! Every verb, on the objects that are there by now.

use http::Method;
use serde_json::{Value, json};

use super::case::*;

const WEB: &str = "apps/deployments/web";

pub(super) fn cases() -> Vec<Case> {
    [reads(), bodies(), patches(), quota(), deletions()].concat()
}

fn put(path: &str, body: Value) -> Case {
    request(Method::PUT, path, body)
}

fn delete(path: &str, options: Value) -> Case {
    request(Method::DELETE, path, options)
}

#[rustfmt::skip]
fn reads() -> Vec<Case> {
    let paths = [
        "pods/absent", "pods/web/status", "apps/deployments/web-2/scale", "replicationcontrollers/web/scale", "apps/daemonsets/web/scale",
        "pods?limit=2", "pods?limit=x", "pods?continue=nonsense", "pods?labelSelector=app+in+(web,db),!tier&limit=1",
        "pods?labelSelector=a+b", "pods?fieldSelector=spec.nodeName%3Dweb", "pods?fieldSelector=status.phase!%3DPending",
        "pods?fieldSelector=spec.hostname%3Da", "events?fieldSelector=involvedObject.name%3Dweb,type%3DNormal",
        "secrets?fieldSelector=type%3DOpaque", "/api/v1/namespaces/absent/pods", "/apis/apps/v1/deployments?fieldSelector=metadata.name%3Dweb",
    ];
    let metadata = Case { accept: "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io", ..get("configmaps") };
    paths.into_iter().map(get).chain([metadata, Case { accept: "text/html", ..get("pods") }]).collect()
}

#[rustfmt::skip]
fn bodies() -> Vec<Case> {
    let typo = named("typo", workload(json!({"replica": 3, "template": {"spec": {"container": []}}})));
    vec![
        post("apps/deployments?fieldValidation=Strict", &typo), post("apps/deployments?dryRun=All&fieldValidation=Ignore", &typo),
        post("apps/deployments?dryRun=All", &typo), get("apps/deployments/typo"),
        post("configmaps", "{"), post("configmaps", "[]"), post("configmaps", " ".repeat(3 << 20) + "{}"),
        Case { content_type: "text/plain", ..post("configmaps", "{}") },
        Case { content_type: "application/vnd.kubernetes.protobuf", ..post("configmaps", "{}") },
        Case { content_type: "application/yaml", ..post("configmaps", "metadata: {name: yaml, labels: &a {a: b}}\nimmutable: no\ndata: *a") },
        put("configmaps/yaml", named("yaml", json!({"data": {"new": "1"}}))), put("configmaps/yaml", named("other", json!({}))),
        put("configmaps/yaml", json!({"metadata": {"name": "yaml", "resourceVersion": "1"}})), put("configmaps/absent", named("absent", json!({}))),
        put(WEB, named("web", with(workload(json!({"replicas": 2})), json!({"status": {"replicas": 9}})))),
        put("apps/deployments/web/scale", named("web", json!({"spec": {"replicas": 0}}))),
        put("apps/deployments/web/status", named("web", with(workload(json!({"replicas": 7})), json!({"status": {"replicas": 1}})))),
        put("services/web-3", named("web-3", service(json!({"type": "NodePort"})))),
        post("pods/web/binding", named("web", json!({"target": {"name": "web"}}))), get("pods/web"),
        post("pods/web/binding", named("web", json!({"target": {"name": "other"}}))),
        request(Method::PUT, "pods", "{}"),
        put("coordination.k8s.io/leases/new", named("new", json!({}))), put("endpoints/new", named("new", json!({}))),
        put("services/new", named("new", service(json!({})))), put("limitranges/new", named("new", json!({}))),
        patch(MERGE, "apps/replicasets/web/status", json!({"status": {"observedGeneration": -1}})),
        patch(MERGE, "apps/daemonsets/web/status", json!({"status": {"numberReady": -1}})),
    ]
}

#[rustfmt::skip]
fn patches() -> Vec<Case> {
    let containers = |spec: Value| patch(STRATEGIC, WEB, json!({"spec": {"template": {"spec": spec}}}));
    let container = |name| json!({"name": name, "image": "app:2"});
    let order = |names: &[&str]| names.iter().map(|name| json!({"name": name})).collect::<Value>();
    vec![
        patch(MERGE, WEB, json!({"metadata": {"labels": {"a": "b"}}})), patch(MERGE, WEB, json!({"metadata": {"annotations": {"a": "b"}}})),
        patch(MERGE, WEB, json!({"spec": {"replicas": null, "paused": true}})), patch(MERGE, WEB, json!({"metadata": {"resourceVersion": "1"}})),
        patch(MERGE, WEB, json!({"spec": {"typo": 1}})), patch(MERGE, "apps/deployments/web?fieldValidation=Strict", json!({"spec": {"typo": 1}})),
        patch(MERGE, "apps/deployments/web?dryRun=All", json!({"spec": {"replicas": 50}})), get(WEB), patch(MERGE, WEB, "nonsense"),
        patch(MERGE, "apps/deployments/web/status", json!({"metadata": {"annotations": {"c": "d"}, "labels": {"c": "d"}}, "status": {"readyReplicas": 1}})),
        patch(STRATEGIC, "apps/deployments/web/scale", json!({"spec": {"replicas": 4}})), patch("application/json", WEB, "{}"),
        containers(json!({"containers": [container("a"), container("b")]})), containers(json!({"containers": [container("c"), container("main"), container("a")]})),
        containers(json!({"containers": [{"name": "b", "$patch": "delete"}], "$setElementOrder/containers": order(&["a", "main"])})),
        containers(json!({"$setElementOrder/containers": order(&["main", "c", "a"])})),
        containers(json!({"containers": [{"name": "a", "env": [{"name": "A", "value": "1"}], "args": ["x"], "image": "app:3"}]})),
        containers(json!({"containers": [container("only"), {"$patch": "replace"}], "securityContext": {"$patch": "replace", "runAsUser": 1}})),
        patch(STRATEGIC, WEB, json!({"spec": {"strategy": {"$retainKeys": ["type"], "type": "Recreate"}}})),
        patch(STRATEGIC, WEB, json!({"metadata": {"finalizers": ["a.io/a", "a.io/b"]}})),
        patch(STRATEGIC, WEB, json!({"metadata": {"$deleteFromPrimitiveList/finalizers": ["a.io/a"]}})),
        patch(JSON_PATCH, WEB, json!([{"op": "test", "path": "/spec/replicas", "value": 4}, {"op": "replace", "path": "/spec/replicas", "value": 5}])),
        patch(JSON_PATCH, WEB, json!([{"op": "test", "path": "/spec/replicas", "value": 4}])),
        patch(JSON_PATCH, WEB, json!([{"op": "remove", "path": "/spec/absent"}])), patch(JSON_PATCH, WEB, "{}"),
        patch(STRATEGIC, "apps/daemonsets/web", json!({"spec": {"template": {"spec": {"containers": [container("main")]}}}})),
        patch(STRATEGIC, "pods/web", json!({"spec": {"containers": [container("main")]}})),
        patch(STRATEGIC, "pods/web/status", json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})),
        patch(MERGE, "services/web-4", json!({"spec": {"type": "ClusterIP"}})), patch(MERGE, "services/web", json!({"spec": {"type": "ExternalName", "externalName": "a.b"}})),
    ]
}

#[rustfmt::skip]
fn quota() -> Vec<Case> {
    let at = |path| format!("/api/v1/namespaces/default/{path}");
    let hard = json!({"pods": "2", "requests.cpu": "1", "limits.memory": "1Gi", "count/secrets": "0"});
    let used = json!({"pods": "0", "requests.cpu": "0", "limits.memory": "0", "count/secrets": "0"});
    let asking = |name, cpu| post(&at("pods"), named(name, pod(json!({"resources": {"limits": {"cpu": cpu, "memory": "256Mi"}}}))));
    vec![
        post(&at("resourcequotas"), named("quota", json!({"spec": {"hard": hard}}))),
        patch(MERGE, &at("resourcequotas/quota/status"), json!({"status": {"hard": hard, "used": used}})),
        post(&at("pods"), named("silent", pod(json!({})))), asking("a", "600m"), asking("b", "500m"), asking("c", "400m"), asking("d", "0"),
        post(&at("secrets"), named("secret", json!({}))), get(&at("resourcequotas/quota")), table(&at("resourcequotas")),
    ]
}

#[rustfmt::skip]
fn deletions() -> Vec<Case> {
    let (none, policy) = (json!({}), |policy| json!({"propagationPolicy": policy}));
    vec![
        delete("pods/absent", none.clone()), delete("pods/web", json!({"preconditions": {"uid": "other"}})),
        delete("pods/web", json!({"gracePeriodSeconds": 50})), table("pods/web"), delete("pods/web", none.clone()),
        delete("pods/web", json!({"gracePeriodSeconds": 60})),
        delete("pods/web", json!({"gracePeriodSeconds": 5})), delete("pods/web", json!({"gracePeriodSeconds": 0})), get("pods/web"),
        delete("pods/web-1", none.clone()), delete("services/web", none.clone()), delete("replicationcontrollers/web", none.clone()),
        delete("apps/replicasets/web", json!({"dryRun": ["All"]})), delete("apps/replicasets/web", json!({"orphanDependents": true})),
        delete("apps/replicasets/web", policy("Background")), get("apps/replicasets/web"),
        delete("apps/daemonsets/web", policy("Foreground")), delete("apps/daemonsets/web-1", none.clone()),
        delete(WEB, none.clone()), patch(MERGE, WEB, json!({"metadata": {"finalizers": ["a.io/new"]}})),
        patch(MERGE, "apps/deployments/web", json!({"metadata": {"labels": {"late": "yes"}}})),
        delete("configmaps?labelSelector=!absent", none.clone()), get("configmaps"),
        delete("/api/v1/namespaces/default", none.clone()), delete("/api/v1/namespaces/lab", none), get("/api/v1/namespaces/lab"),
    ]
}
