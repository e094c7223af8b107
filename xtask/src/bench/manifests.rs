//! Workloads whose pods are of production size.

use rollcall_fixtures::Manifest;
use serde_json::{Value, json};

use crate::api::Kind;

/// Two containers, each with probes, ten variables, resources and a mount.
pub(super) fn workload(kind: Kind, name: &str) -> Manifest {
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
    rollcall_fixtures::workload(kind, name).spec(json!({"template": {
        "metadata": {"labels": {"team": "payments", "tier": "backend"}},
        "spec": {
            "containers": [container("main", 8080), container("proxy", 9090)],
            "volumes": [{"name": "config", "configMap": {"name": "config"}}],
        },
    }}))
}

pub(super) fn deployment(name: &str, replicas: usize) -> Manifest {
    workload(Kind::Deployment, name).replicas(replicas)
}

/// What `kubectl create deployment` makes: one container with nothing but an image.
pub(super) fn small(name: &str, replicas: usize) -> Manifest {
    rollcall_fixtures::deployment(name).replicas(replicas)
}
