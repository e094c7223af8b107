//! The workloads that scenarios apply. Each selects its pods by the label `app: <name>`.

use serde_json::{Value, json};

use crate::api::Kind;

pub(crate) fn workload(kind: Kind, name: &str) -> Value {
    let labels = json!({"app": name});
    let selector = match kind {
        Kind::ReplicationController => labels.clone(),
        _ => json!({"matchLabels": labels}),
    };
    json!({
        "apiVersion": kind.api_version(),
        "kind": kind.to_string(),
        "metadata": {"name": name},
        "spec": {"selector": selector, "template": {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "main", "image": "app:1"}]},
        }},
    })
}

pub(crate) fn replicated(kind: Kind, name: &str, replicas: u32) -> Value {
    let mut manifest = workload(kind, name);
    manifest["spec"]["replicas"] = json!(replicas);
    manifest
}

pub(crate) fn deployment(name: &str, replicas: u32) -> Value {
    replicated(Kind::Deployment, name, replicas)
}

pub(crate) fn rolling(name: &str, replicas: u32, surge: u32, unavailable: u32) -> Value {
    let mut manifest = deployment(name, replicas);
    let limits = json!({"maxSurge": surge, "maxUnavailable": unavailable});
    manifest["spec"]["strategy"] = json!({"rollingUpdate": limits});
    manifest
}

pub(crate) fn job(name: &str, completions: u32) -> Value {
    let mut template = workload(Kind::Job, name)["spec"]["template"].take();
    template["spec"]["restartPolicy"] = json!("Never");
    let spec = json!({"completions": completions, "parallelism": 2, "template": template});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
}
