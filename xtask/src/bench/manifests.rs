//! Workloads whose pods are of production size.

use serde_json::{Value, json};

use crate::api::Kind;

/// Two containers, each with probes, ten variables, resources and a mount.
pub(super) fn workload(kind: Kind, name: &str) -> Value {
    let container = |name: &str, port: u16| {
        let probe = json!({"httpGet": {"path": "/healthz", "port": port}, "periodSeconds": 5});
        let variable = |number| json!({"name": format!("SETTING_NUMBER_{number}"), "value": format!("a value of the usual length {number}")});
        json!({
            "name": name,
            "image": format!("example.com/team/{name}:1.0.0"),
            "ports": [{"containerPort": port}],
            "env": (0..10).map(variable).collect::<Value>(),
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}},
            "readinessProbe": probe,
            "livenessProbe": probe,
            "volumeMounts": [{"name": "config", "mountPath": "/etc/config"}],
        })
    };
    json!({
        "apiVersion": kind.api_version(),
        "kind": kind.to_string(),
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": {
            "metadata": {"labels": {"app": name, "team": "payments", "tier": "backend"}},
            "spec": {
                "containers": [container("main", 8080), container("proxy", 9090)],
                "volumes": [{"name": "config", "configMap": {"name": "config"}}],
            },
        }},
    })
}

pub(super) fn deployment(name: &str, replicas: usize) -> Value {
    let mut deployment = workload(Kind::Deployment, name);
    deployment["spec"]["replicas"] = json!(replicas);
    deployment
}

/// What `kubectl create deployment` makes: one container with nothing but an image.
pub(super) fn small(name: &str, replicas: usize) -> Value {
    let mut deployment = deployment(name, replicas);
    deployment["spec"]["template"] = json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "main", "image": "app:1"}]},
    });
    deployment
}

pub(super) fn within(namespace: &str, mut object: Value) -> Value {
    object["metadata"]["namespace"] = json!(namespace);
    object
}
