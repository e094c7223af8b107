//! Forecasts and explanations of small clusters, from manifests and from dumps.

#![allow(clippy::cloned_ref_to_slice_refs, reason = "lists of manifests read best as lists")]

mod explaining;
mod live;
mod other_kinds;
mod planning;

use rollcall_objects::Time;
use rollcall_objects::manifest::Manifest;
use serde_json::{Value, json};

use crate::{Change, Error, Forecast, Options, Outcome, Snapshot};

const NOW: Time = Time::from_unix_ms(1_767_225_600_000);

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    let group =
        if matches!(kind, "Deployment" | "DaemonSet" | "ReplicaSet") { "apps/v1" } else { "v1" };
    json!({"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn deployment(name: &str, replicas: u32) -> Value {
    let container = json!({"name": "main", "image": "app:1", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}});
    let template =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    object(
        "Deployment",
        name,
        json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}),
    )
}

fn daemon_set() -> Value {
    with(deployment("web", 0), json!({"kind": "DaemonSet", "spec": {"replicas": null}}))
}

fn spec(workload: Value, spec: Value) -> Value {
    with(workload, json!({"spec": spec}))
}

fn pod_spec(workload: Value, pod: Value) -> Value {
    spec(workload, json!({"template": {"spec": pod}}))
}

fn container(mut workload: Value, patch: Value) -> Value {
    json_patch::merge(&mut workload["spec"]["template"]["spec"]["containers"][0], &patch);
    workload
}

fn released(workload: &Value) -> Value {
    container(workload.clone(), json!({"image": "app:2"}))
}

fn apart(workload: Value, from: &str) -> Value {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": from}}});
    pod_spec(
        workload,
        json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}),
    )
}

fn node(name: &str, cpu: &str) -> Value {
    with(object("Node", name, json!({})), json!({"status": {"allocatable": {"cpu": cpu}}}))
}

fn quota(hard: Value) -> Value {
    object("ResourceQuota", "team", json!({"hard": hard}))
}

fn file(objects: &[Value]) -> Vec<Manifest> {
    let text: Vec<_> = objects.iter().map(|it| format!("{it:#}")).collect();
    vec![Manifest { name: "app.yaml".to_owned(), bytes: text.join("\n---\n").into() }]
}

fn brought_up(objects: &[Value]) -> Snapshot {
    Snapshot::from_files(file(objects), &"default".into(), &Options::default(), NOW).unwrap()
}

fn try_plan(snapshot: Snapshot, new: &[Value], options: &Options) -> Result<Forecast, Error> {
    crate::plan(snapshot, &Change::read(&file(new), "default".into(), false)?, options)
}

fn forecast(current: &[Value], new: &[Value]) -> Forecast {
    try_plan(brought_up(current), new, &Options::default()).unwrap()
}

/// What a new image does to the last of these objects.
fn release(current: &[Value], options: &Options) -> Outcome {
    let new = released(current.last().unwrap());
    try_plan(brought_up(current), &[new], options).unwrap().workloads.remove(0)
}

fn changes(fixes: &[crate::Fix]) -> Vec<&str> {
    fixes.iter().map(|fix| &*fix.change).collect()
}
