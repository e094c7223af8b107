//! Valid objects, whose defaults and tables must agree. Later cases use them.

use serde_json::{Value, json};

use super::case::*;

pub(super) fn cases() -> Vec<Case> {
    let mut cases = vec![
        post("/api/v1/namespaces", named(NAMESPACE, json!({}))),
        table("/api/v1/namespaces/lab"),
    ];
    // A token's volume would have a random name.
    for (namespace, name) in [(NAMESPACE, "default"), (NAMESPACE, "robot"), ("default", "default")]
    {
        let account = named(name, json!({"automountServiceAccountToken": false}));
        cases.push(post(&format!("/api/v1/namespaces/{namespace}/serviceaccounts"), account));
    }
    for (collection, objects) in all() {
        let path = |name: &str| format!("{collection}/{name}");
        for (index, object) in objects.into_iter().enumerate() {
            let name = if index == 0 { "web".to_owned() } else { format!("web-{index}") };
            // A table would show a picked address or UID.
            let has_table = collection != "batch/jobs" && (collection != "services" || index == 0);
            cases.push(post(collection, named(&name, object)));
            cases.extend(has_table.then(|| table(&path(&name))));
        }
    }
    cases
}

fn rich_pod() -> Value {
    let container = json!({
        "image": "example.com:5000/team/app",
        "ports": [{"name": "http", "containerPort": 80}, {"containerPort": 53, "protocol": "UDP", "hostPort": 53}],
        "env": [
            {"name": "EMPTY", "value": ""},
            {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        ],
        "resources": {"limits": {"cpu": 0.5, "memory": "1.5Gi"}, "requests": {"cpu": "0.25"}},
        "readinessProbe": {"httpGet": {"port": "http"}},
        "livenessProbe": {"grpc": {"port": 81}, "initialDelaySeconds": 0},
        "startupProbe": {"tcpSocket": {"port": 80}},
        "lifecycle": {"preStop": {"httpGet": {"port": 80}}},
        "securityContext": {"runAsUser": 0, "privileged": false},
        "volumeMounts": [{"name": "bare", "mountPath": "/tmp", "readOnly": false}],
        "args": [], "stdin": false,
    });
    let token = json!({"serviceAccountToken": {"path": "token"}});
    let labels =
        json!({"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]});
    with(
        pod(container),
        json!({"spec": {
            "serviceAccountName": "robot",
            "initContainers": [{"name": "init", "image": "init:latest"}, {"name": "side", "image": "side@sha256:ab", "restartPolicy": "Always"}],
            "volumes": [
                {"name": "bare"},
                {"name": "config", "configMap": {"name": "web"}},
                {"name": "secret", "secret": {"secretName": "web", "defaultMode": 256}},
                {"name": "host", "hostPath": {"path": "/var"}},
                {"name": "token", "projected": {"sources": [token]}},
                {"name": "labels", "downwardAPI": labels},
                {"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim()}},
            ],
            "nodeSelector": {"pool": "main"},
            "tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}],
            "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
        }}),
    )
}

fn claim() -> Value {
    json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}})
}

#[rustfmt::skip]
fn all() -> Vec<(&'static str, Vec<Value>)> {
    let guaranteed = json!({"resources": {"limits": {"cpu": "1", "memory": "1G"}}, "ports": [{"containerPort": 80}]});
    let role = json!({"roleRef": {"kind": "Role", "name": "web"}, "subjects": [{"kind": "User", "name": "me"}, {"kind": "ServiceAccount", "name": "robot"}]});
    vec![
        ("pods", vec![
            pod(json!({})), rich_pod(),
            with(pod(guaranteed), json!({"spec": {"hostNetwork": true, "priorityClassName": "system-node-critical"}})),
            with(pod(json!({})), json!({"spec": {"nodeName": "web"}, "status": {"phase": "Running"}})),
        ]),
        ("apps/deployments", vec![
            workload(json!({})),
            workload(json!({"template": rich_pod(), "replicas": 0, "paused": false, "strategy": {"type": "Recreate"}})),
            workload(json!({"selector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web", "api"]}]}, "strategy": {"rollingUpdate": {"maxSurge": 0}}})),
        ]),
        ("apps/replicasets", vec![workload(json!({}))]),
        ("apps/daemonsets", vec![workload(json!({})), workload(json!({"updateStrategy": {"type": "OnDelete"}}))]),
        ("apps/statefulsets", vec![
            workload(json!({})),
            workload(json!({"serviceName": "web", "updateStrategy": {"type": "RollingUpdate"}, "volumeClaimTemplates": [named("data", claim())]})),
        ]),
        ("apps/controllerrevisions", vec![json!({"revision": 3, "data": {"a": ["<&>", null, 1]}})]),
        ("replicationcontrollers", vec![json!({"spec": {"template": pod(json!({}))}})]),
        ("batch/jobs", vec![job(json!({})), job(json!({"parallelism": 2})), job(json!({"completions": 3, "completionMode": "Indexed", "backoffLimitPerIndex": 1}))]),
        ("batch/cronjobs", vec![json!({"spec": {"schedule": "@daily", "jobTemplate": job(json!({}))}})]),
        ("services", vec![
            service(json!({"clusterIP": "10.96.0.10"})),
            service(json!({"clusterIP": "None"})),
            service(json!({"clusterIP": "None", "selector": null, "ports": null})),
            service(json!({"type": "NodePort", "sessionAffinity": "ClientIP"})),
            service(json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local"})),
            service(json!({"type": "LoadBalancer", "allocateLoadBalancerNodePorts": false})),
            service(json!({"type": "ExternalName", "externalName": "example.com"})),
            service(json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30_001}]})),
        ]),
        ("endpoints", vec![json!({"subsets": [{"addresses": [{"ip": "10.1.0.1"}], "ports": [{"port": 80}]}]})]),
        ("discovery.k8s.io/endpointslices", vec![json!({"addressType": "IPv4", "endpoints": [{"addresses": ["10.1.0.1"]}], "ports": [{"name": "", "port": 80}]})]),
        ("configmaps", vec![json!({"data": {"a": "", "b": "é"}, "binaryData": {"c": "AAEC"}}), json!({"immutable": true, "data": {"a": "1"}})]),
        ("secrets", vec![json!({"data": {"a": "YQ=="}, "stringData": {"b": "plain"}})]),
        ("serviceaccounts", vec![json!({"automountServiceAccountToken": false})]),
        ("persistentvolumeclaims", vec![with(claim(), json!({"metadata": {"finalizers": ["kubernetes.io/pvc-protection"]}}))]),
        ("events", vec![json!({"involvedObject": {"kind": "Pod", "name": "web", "namespace": NAMESPACE}, "type": "Normal", "reason": "Tested", "message": "hello", "count": 2, "source": {"component": "test"}})]),
        ("policy/poddisruptionbudgets", vec![json!({"spec": {"minAvailable": "50%"}})]),
        ("networking.k8s.io/networkpolicies", vec![json!({"spec": {"podSelector": {}, "egress": [{"ports": [{"port": 53}]}]}})]),
        ("networking.k8s.io/ingresses", vec![json!({"spec": {"rules": [{"host": "example.com"}]}})]),
        ("coordination.k8s.io/leases", vec![json!({"spec": {"holderIdentity": "me", "renewTime": "2026-01-01T01:00:00.000001+01:00"}})]),
        ("rbac.authorization.k8s.io/rolebindings", vec![role]),
        ("/api/v1/nodes", vec![json!({"spec": {"unschedulable": true}, "status": {"capacity": {"pods": "110"}, "allocatable": {"pods": "110"}}})]),
    ]
}
