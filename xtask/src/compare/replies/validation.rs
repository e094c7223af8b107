//! Invalid objects, which must be refused for the same fields and reasons.

use serde_json::{Value, json};

use super::case::*;

pub(super) fn cases() -> Vec<Case> {
    let bad =
        |collection: &str, object: Value| post(collection, with(named("bad", json!({})), object));
    let bad_spec = |spec| with(pod(json!({})), json!({"spec": spec}));
    let mut cases = Vec::new();
    cases.extend(metadata().into_iter().map(|it| bad("configmaps", json!({"metadata": it}))));
    cases.extend(containers().into_iter().map(|it| bad("pods", pod(it))));
    cases.extend(pod_specs().into_iter().map(|it| bad("pods", bad_spec(it))));
    cases.extend(services().into_iter().map(|it| bad("services", service(it))));
    for collection in ["apps/deployments", "apps/replicasets", "apps/daemonsets"] {
        cases.extend(any_workload().into_iter().map(|it| bad(collection, workload(it))));
    }
    cases.extend(others().into_iter().map(|(collection, object)| bad(collection, object)));
    cases.extend(updates().into_iter().map(|(path, change)| patch(MERGE, path, change)));
    cases
}

#[rustfmt::skip]
fn metadata() -> Vec<Value> {
    let owner = |name| json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": true});
    vec![
        json!({"name": ""}), json!({"name": "Capital"}), json!({"name": "a".repeat(254)}), json!({"name": "web"}),
        json!({"namespace": "other"}), json!({"resourceVersion": "5"}),
        json!({"labels": {"bad key": "x"}}), json!({"labels": {"a": "-"}}), json!({"labels": {"a": 1}}),
        json!({"annotations": {"a/b/c": ""}}), json!({"annotations": {"a": "x".repeat(300_000)}}),
        json!({"finalizers": ["example.com/not valid"]}),
        json!({"ownerReferences": [owner("a"), owner("b")]}), json!({"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a"}]}),
    ]
}

#[rustfmt::skip]
fn containers() -> Vec<Value> {
    vec![
        json!({"name": ""}), json!({"name": "under_score"}), json!({"image": ""}), json!({"imagePullPolicy": "Sometimes"}),
        json!({"ports": [{"containerPort": 0}]}), json!({"ports": [{"containerPort": 70_000}]}), json!({"ports": [{"containerPort": "80"}]}),
        json!({"ports": [{"containerPort": 1, "protocol": "tcp"}]}), json!({"ports": [{"containerPort": 1, "name": "far-too-long-a-name"}]}),
        json!({"ports": [{"containerPort": 1, "name": "a"}, {"containerPort": 2, "name": "a"}]}),
        json!({"ports": [{"containerPort": 1, "hostPort": 9}, {"containerPort": 2, "hostPort": 9}]}),
        json!({"env": [{"value": "x"}]}), json!({"env": [{"name": "A=B"}]}), json!({"env": [{"name": "A", "value": true}]}),
        json!({"env": [{"name": "A", "valueFrom": {}}]}), json!({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s"}}}]}),
        json!({"env": [{"name": "A", "value": "x", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}),
        json!({"volumeMounts": [{"name": "absent", "mountPath": "/a"}]}),
        json!({"resources": {"limits": {"cpu": "1"}, "requests": {"cpu": "2"}}}), json!({"resources": {"requests": {"memory": "-1"}}}),
        json!({"resources": {"requests": {"memory": "1GB"}}}), json!({"resources": {"requests": {"gpu": "1"}}}),
        json!({"readinessProbe": {}}), json!({"readinessProbe": {"httpGet": {"port": 0}}}), json!({"readinessProbe": {"tcpSocket": {"port": "80"}}}),
        json!({"readinessProbe": {"httpGet": {"port": 80, "scheme": "FTP"}, "periodSeconds": -1}}),
        json!({"livenessProbe": {"httpGet": {"port": 80}, "tcpSocket": {"port": 80}, "successThreshold": 2}}),
    ]
}

#[rustfmt::skip]
fn pod_specs() -> Vec<Value> {
    let main = json!({"name": "main", "image": "app"});
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    vec![
        json!({"containers": []}), json!({"containers": [main, main]}), json!({"initContainers": [main]}),
        json!({"initContainers": [{"name": "init", "image": "app", "readinessProbe": {"tcpSocket": {"port": 1}}}]}),
        json!({"restartPolicy": "Maybe"}), json!({"dnsPolicy": "Mine"}), json!({"activeDeadlineSeconds": 0}),
        json!({"hostname": "a.b"}), json!({"serviceAccountName": "Robot"}), json!({"nodeSelector": {"a b": "c"}}), json!({"priorityClassName": "absent"}),
        json!({"volumes": [{"name": "a"}, {"name": "a"}]}), json!({"volumes": [{"name": "a", "configMap": {}}]}),
        json!({"volumes": [{"name": "a", "emptyDir": {}, "secret": {"secretName": "s"}}]}),
        json!({"volumes": [{"name": "a", "secret": {"secretName": "s", "defaultMode": 644}}]}),
        json!({"tolerations": [{"value": "x"}]}), json!({"tolerations": [{"key": "a", "operator": "Exists", "value": "x"}]}),
        json!({"tolerations": [{"key": "a", "effect": "Never"}]}), json!({"tolerations": [{"key": "a", "effect": "NoSchedule", "tolerationSeconds": 1}]}),
        json!({"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": []}}}}),
        json!({"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", "operator": "In"}]}]}}}}),
        json!({"affinity": {"podAntiAffinity": {required: [{"labelSelector": {}}]}}}),
        json!({"topologySpreadConstraints": [{"maxSkew": 0, "topologyKey": "zone"}]}),
    ]
}

#[rustfmt::skip]
fn any_workload() -> Vec<Value> {
    vec![
        json!({"selector": null}), json!({"selector": {"matchLabels": null}}), json!({"selector": {"matchLabels": {"app": "other"}}}),
        json!({"minReadySeconds": -1}), json!({"minReadySeconds": 1.5}),
        json!({"template": {"spec": {"restartPolicy": "Never"}}}), json!({"template": {"spec": {"activeDeadlineSeconds": 5}}}),
        json!({"template": {"spec": {"containers": [{"name": "main"}]}}}), json!({"template": {"metadata": {"labels": {"bad key": ""}}}}),
    ]
}

#[rustfmt::skip]
fn services() -> Vec<Value> {
    vec![
        json!({"ports": null}), json!({"ports": [{"port": 0, "targetPort": 1}]}), json!({"ports": [{"port": 80}, {"port": 81}]}),
        json!({"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 80}]}), json!({"ports": [{"port": 80, "targetPort": "no_good"}]}),
        json!({"ports": [{"port": 80, "nodePort": 30_002}]}), json!({"type": "Magic"}), json!({"type": "ExternalName"}),
        json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 80}]}), json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30_001}]}),
        json!({"type": "NodePort", "clusterIP": "None"}), json!({"clusterIP": "10.96.0.10"}), json!({"clusterIP": "192.168.0.1"}),
        json!({"externalTrafficPolicy": "Local"}), json!({"selector": {"a": "b c"}}),
    ]
}

#[rustfmt::skip]
fn others() -> Vec<(&'static str, Value)> {
    let deployment = |spec| ("apps/deployments", workload(spec));
    let daemon_set = |limits| ("apps/daemonsets", workload(json!({"updateStrategy": {"rollingUpdate": limits}})));
    let rolling = |limits| deployment(json!({"strategy": {"rollingUpdate": limits}}));
    vec![
        deployment(json!({"replicas": -1})), deployment(json!({"replicas": 3_000_000_000_u32})), deployment(json!({"minReadySeconds": 600})),
        deployment(json!({"strategy": {"type": "Canary"}})), deployment(json!({"strategy": {"type": "Recreate", "rollingUpdate": {}}})),
        rolling(json!({"maxSurge": 0, "maxUnavailable": "0%"})), rolling(json!({"maxUnavailable": "101%"})), rolling(json!({"maxSurge": "1"})), rolling(json!({"maxSurge": -1})),
        daemon_set(json!({"maxSurge": 1})), daemon_set(json!({"maxUnavailable": 0})),
        ("apps/deployments", with(workload(json!({})), json!({"kind": "ReplicaSet", "apiVersion": "apps/v1"}))),
        ("apps/statefulsets", workload(json!({"replicas": -1, "updateStrategy": {"type": "OnDelete", "rollingUpdate": {}}}))),
        ("apps/controllerrevisions", json!({"revision": -1, "data": {}})),
        ("replicationcontrollers", json!({"spec": {}})), ("replicationcontrollers", json!({"spec": {"selector": {"a": "b"}, "template": pod(json!({}))}})),
        ("batch/jobs", json!({"spec": {"template": pod(json!({}))}})), ("batch/jobs", job(json!({"parallelism": 2, "completionMode": "Indexed", "backoffLimit": -1}))),
        ("batch/jobs", job(json!({"selector": {"matchLabels": {"a": "b"}}}))), ("batch/jobs", job(json!({"completionMode": "Indexed", "completions": 2, "maxFailedIndexes": 1}))),
        ("batch/jobs", job(json!({"podFailurePolicy": {"rules": [{"action": "FailIndex", "onExitCodes": {"containerName": "other", "operator": "In", "values": [0]}}]}}))),
        ("batch/jobs", job(json!({"completionMode": "Indexed", "completions": 9, "successPolicy": {"rules": [{"succeededIndexes": "8-2"}]}}))),
        ("batch/cronjobs", json!({"spec": {"jobTemplate": job(json!({}))}})),
        ("configmaps", json!({"data": {"a b": ""}})), ("secrets", json!({"data": {"a": "not base64"}})),
        ("services", named("1st", service(json!({})))), ("/api/v1/namespaces", named("a.b", json!({}))),
        ("/api/v1/namespaces/absent/configmaps", json!({})),
    ]
}

#[rustfmt::skip]
fn updates() -> Vec<(&'static str, Value)> {
    let selector = json!({"spec": {"selector": {"matchLabels": {"tier": "a"}}, "template": {"metadata": {"labels": {"tier": "a"}}}}});
    vec![
        ("apps/deployments/web", selector.clone()), ("apps/daemonsets/web", selector.clone()), ("apps/statefulsets/web", selector),
        ("apps/deployments/web", json!({"spec": {"replicas": "2"}})), ("apps/deployments/web", json!({"metadata": {"name": "other"}})),
        ("apps/deployments/web/scale", json!({"spec": {"replicas": -1}})),
        ("apps/controllerrevisions/web", json!({"data": {"b": 1}})),
        ("batch/jobs/web", json!({"spec": {"template": {"spec": {"hostname": "a"}}}})),
        ("batch/jobs/web", json!({"spec": {"completions": 7}})),
        ("pods/web", json!({"spec": {"hostname": "a"}})),
        ("services/web", json!({"spec": {"clusterIP": "10.96.0.11", "clusterIPs": ["10.96.0.11"]}})),
        ("configmaps/web-1", json!({"data": {"a": "2"}})), ("secrets/web", json!({"type": "other"})),
    ]
}
