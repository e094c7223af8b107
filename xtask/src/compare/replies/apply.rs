//! Server-side apply. Where a request names its manager, `managedFields` are compared too.

use http::Method;
use serde_json::{Value, json};

use super::case::*;

const PATH: &str = "apps/deployments/applied";

fn deployment(spec: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "applied"}, "spec": spec})
}

fn apply(query: &str, body: Value) -> Case {
    patch(APPLY, &format!("{PATH}{query}"), body)
}

fn containers(list: Value) -> Value {
    deployment(json!({"template": {"spec": {"containers": list}}}))
}

pub(super) fn cases() -> Vec<Case> {
    [sharing(), other_kinds(), refusals()].concat()
}

#[rustfmt::skip]
fn sharing() -> Vec<Case> {
    let whole = |container: Value, spec: Value| deployment(with(workload(json!({"template": pod(container)}))["spec"].take(), spec));
    let variables = |names: &[&str]| json!({"env": names.iter().map(|name| json!({"name": name, "value": "1"})).collect::<Value>()});
    let rich = json!({"args": ["a"], "ports": [{"containerPort": 80}], "resources": {}, "readinessProbe": {"httpGet": {"port": 80}}});
    let first = whole(with(rich, variables(&["A", "B"])), json!({"replicas": 2, "strategy": {"rollingUpdate": {"maxSurge": 1}}}));
    let second = whole(variables(&["C", "A"]), json!({"replicas": 3}));
    vec![
        apply("?fieldManager=chart&dryRun=All", first.clone()), apply("?fieldManager=chart", first.clone()), apply("?fieldManager=chart", first),
        apply("?fieldManager=twin", deployment(json!({"replicas": 2}))),
        apply("?fieldManager=injector", containers(json!([{"name": "main", "env": [{"name": "THEIRS"}]}, {"name": "proxy", "image": "proxy:1"}]))),
        apply("?fieldManager=chart", second.clone()), apply("?fieldManager=chart&force=true", second.clone()),
        apply("?fieldManager=injector", containers(json!([{"name": "main", "image": "app:2", "env": [{"name": "A", "value": "2"}]}]))),
        apply("?fieldManager=injector", deployment(json!({}))),
        patch(MERGE, &format!("{PATH}/scale?fieldManager=autoscaler"), json!({"spec": {"replicas": 9}})), apply("?fieldManager=chart", second),
        apply("?fieldManager=chart", whole(json!({}), json!({}))),
        patch(STRATEGIC, &format!("{PATH}?fieldManager=person"), json!({"metadata": {"labels": {"a": "b"}, "finalizers": ["a.io/a"]}, "spec": {"paused": true}})),
        apply("?fieldManager=chart", with(whole(json!({}), json!({})), json!({"metadata": {"finalizers": ["a.io/b"], "labels": {"c": "d"}}, "status": {"replicas": 4}}))),
        apply("/status?fieldManager=controller", with(deployment(json!({"replicas": 1})), json!({"status": {"replicas": 1, "conditions": [{"type": "A", "status": "True"}]}}))),
        patch(MERGE, &format!("{PATH}/status?fieldManager=other"), json!({"status": {"replicas": 2}})),
        apply("/scale?fieldManager=scaler&force=true", json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "applied"}, "spec": {"replicas": 5}})),
        get(&format!("{PATH}?fieldManager")), patch(MERGE, &format!("{PATH}?fieldManager=person"), json!({"metadata": {"managedFields": [{}]}})),
        apply("?fieldManager=late", deployment(json!({"replicas": 6}))),
    ]
}

#[rustfmt::skip]
fn other_kinds() -> Vec<Case> {
    let map = |data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "applied"}, "data": data});
    let recorded = with(map(json!({"a": "1"})), json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": map(json!({"a": "1"})).to_string()}}}));
    let service = |spec| with(named("applied", service(spec)), json!({"apiVersion": "v1", "kind": "Service"}));
    vec![
        post("configmaps?fieldManager=kubectl-client-side-apply", recorded), patch(APPLY, "configmaps/applied?fieldManager=other", map(json!({"a": "2"}))),
        patch(APPLY, "configmaps/applied?fieldManager=kubectl", map(json!({"a": "2"}))),
        request(Method::PUT, "configmaps/applied?fieldManager=putter", map(json!({"b": "1"}))),
        patch(APPLY, "configmaps/applied?fieldManager=yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: applied}, data: {c: d}}"),
        patch(APPLY, "services/applied?fieldManager=chart", service(json!({"type": "NodePort"}))),
        patch(APPLY, "services/applied?fieldManager=chart", service(json!({"ports": [{"port": 81}]}))),
        post("apps/deployments?fieldManager=creator&dryRun=All", named("created", workload(json!({})))),
    ]
}

#[rustfmt::skip]
fn refusals() -> Vec<Case> {
    let twice = containers(json!([{"name": "main"}, {"name": "main"}]));
    vec![
        apply("", deployment(json!({}))), apply("?fieldManager=a", deployment(json!({"typo": 1}))), apply("?fieldManager=a", twice),
        apply("?fieldManager=a", deployment(json!({"replicas": "many"}))), apply("?fieldManager=a&force=true", deployment(json!({"replicas": -1}))),
        apply("?fieldManager=a", json!({"metadata": {"name": "applied"}})), apply("?fieldManager=a", named("other", deployment(json!({})))),
        apply("?fieldManager=a", with(deployment(json!({})), json!({"metadata": {"resourceVersion": "1"}}))),
        apply("?fieldManager=a", with(deployment(json!({})), json!({"metadata": {"managedFields": [{"manager": "a"}]}}))),
        patch(APPLY, "apps/deployments/absent/status?fieldManager=a", named("absent", deployment(json!({})))),
    ]
}
