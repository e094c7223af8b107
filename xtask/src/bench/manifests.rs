//! The objects that the benchmarks make.

use rollcall_fixtures::{Manifest, object};
use serde_json::{Value, json};

use crate::api::{Fields, Kind};

pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(super) const ZONE: &str = "topology.kubernetes.io/zone";

/// Its pods are of production size: two containers, each with probes, ten variables, resources and a mount.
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

/// The ConfigMap that the pods of production size mount.
pub(super) fn config() -> Manifest {
    object("v1", "ConfigMap", "config")
}

/// Objects with the names `app-0`, `app-1` and so on.
pub(super) fn many(count: usize, make: impl Fn(&str) -> Manifest) -> Vec<Manifest> {
    (0..count).map(|index| make(&format!("app-{index}"))).collect()
}

pub(super) fn is_one_of_many(object: &Value) -> bool {
    object.text("/metadata/name").starts_with("app-")
}

/// Spreads a workload's pods evenly over the values of a node label.
pub(super) fn spread(workload: Manifest, key: &str, when_unsatisfiable: &str) -> Manifest {
    let constraint = json!({
        "maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": when_unsatisfiable,
        "labelSelector": workload["spec"]["selector"],
    });
    workload.pod_spec(json!({"topologySpreadConstraints": [constraint]}))
}

/// Lets one pod of the workload of this name be down.
pub(super) fn budget(name: &str) -> Manifest {
    let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}});
    object("policy/v1", "PodDisruptionBudget", name).spec(spec)
}

/// Has a Job's pods end as soon as they start.
pub(super) fn brief(job: Manifest) -> Manifest {
    job.pod_annotation("rollcall/run-seconds", "0")
}

/// Has a Job run so many indexes, all at once.
pub(super) fn indexed(job: Manifest, pods: usize) -> Manifest {
    job.spec(json!({"completionMode": "Indexed", "completions": pods, "parallelism": pods}))
}

/// A CronJob that is not due by itself while a benchmark runs, except on New Year's Eve.
pub(super) fn yearly(name: &str, job: &Manifest) -> Manifest {
    rollcall_fixtures::cron_job(name, "0 0 1 1 *", job).spec(json!({"timeZone": "UTC"}))
}

/// A custom kind with a structural schema, a default, and four CEL rules, of which one is on updates.
pub(super) fn pipeline_definition() -> Manifest {
    let text = json!({"type": "string", "maxLength": 100});
    let stage = json!({
        "type": "object",
        "required": ["name"],
        "properties": {"name": text, "image": text, "retries": {"type": "integer", "default": 3}},
        "x-kubernetes-validations": [{"rule": "!self.image.endsWith(':latest')"}],
    });
    let spec = json!({
        "type": "object",
        "properties": {
            "owner": text,
            "minReadySeconds": {"type": "integer"},
            "timeoutSeconds": {"type": "integer"},
            "stages": {
                "type": "array", "maxItems": 50, "items": stage,
                "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
            },
        },
        "x-kubernetes-validations": [
            {"rule": "self.minReadySeconds < self.timeoutSeconds"},
            {"rule": "self.stages.all(stage, stage.name.matches('^[a-z0-9-]+$'))"},
            {"rule": "self.owner == oldSelf.owner"},
        ],
    });
    let root = json!({"properties": {"spec": spec}, "x-kubernetes-preserve-unknown-fields": null});
    rollcall_fixtures::definition(
        "Pipeline",
        "pipelines",
        json!({"schema": {"openAPIV3Schema": root}}),
    )
}

/// An object of that kind, with ten stages.
pub(super) fn pipeline(name: &str) -> Manifest {
    let stage =
        |number| json!({"name": format!("stage-{number}"), "image": "example.com/team/step:1.0.0"});
    object("example.com/v1", "Pipeline", name).spec(json!({
        "owner": "payments", "minReadySeconds": 0, "timeoutSeconds": 600,
        "stages": (0..10).map(stage).collect::<Value>(),
    }))
}
