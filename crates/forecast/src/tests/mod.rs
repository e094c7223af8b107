//! Forecasts and explanations of small clusters, from manifests and from dumps.

#![allow(clippy::cloned_ref_to_slice_refs, reason = "lists of manifests read best as lists")]

mod applying;
mod autoscaling;
mod draining;
mod explaining;
mod large;
mod live;
mod other_kinds;
mod planning;
mod references;
mod steps;
mod stock;
mod stuck;
mod stuck_advice;
mod stuck_causes;
mod stuck_plans;
mod surroundings;

use std::fmt::Display;

use rollcall_fixtures::{self as fixtures, Manifest, object};
use rollcall_objects::Time;
use rollcall_objects::manifest::Manifest as File;
use serde_json::{Value, json};

use crate::{Change, Error, Forecast, Options, Outcome, Snapshot};

const HOSTNAME: &str = "kubernetes.io/hostname";

/// Each pod of the workload asks for a CPU and a GiB.
fn sized(workload: Manifest) -> Manifest {
    workload.container(json!({"resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}))
}

fn deployment(name: &str, replicas: u32) -> Manifest {
    sized(fixtures::deployment(name)).replicas(replicas)
}

fn daemon_set() -> Manifest {
    sized(fixtures::daemon_set("web"))
}

fn released(workload: &Manifest) -> Manifest {
    workload.clone().image("app:2")
}

fn node(name: &str, cpu: &str) -> Manifest {
    object("v1", "Node", name).with(json!({"spec": {}, "status": {"allocatable": {"cpu": cpu}}}))
}

fn quota(hard: Value) -> Manifest {
    fixtures::quota("team", hard)
}

fn file(objects: &[impl Display]) -> Vec<File> {
    let text: Vec<_> = objects.iter().map(|it| format!("{it:#}")).collect();
    vec![File { name: "app.yaml".to_owned(), bytes: text.join("\n---\n").into() }]
}

fn brought_up(objects: &[Manifest]) -> Snapshot {
    Snapshot::from_files(file(objects), &"default".into(), &Options::default()).unwrap()
}

fn try_plan(snapshot: Snapshot, new: &[Manifest], options: &Options) -> Result<Forecast, Error> {
    crate::plan(snapshot, &Change::read(&file(new), "default".into(), false)?, options)
}

/// What becomes of one workload, with the default options.
fn outcome(snapshot: Snapshot, new: Manifest) -> Outcome {
    try_plan(snapshot, &[new], &Options::default()).unwrap().workloads.remove(0)
}

fn forecast(current: &[Manifest], new: &[Manifest]) -> Forecast {
    try_plan(brought_up(current), new, &Options::default()).unwrap()
}

/// What a new image does to the last of these objects.
fn release(current: &[Manifest], options: &Options) -> Outcome {
    let new = released(current.last().unwrap());
    try_plan(brought_up(current), &[new], options).unwrap().workloads.remove(0)
}

/// The name, the verdict and the reason of each workload, as in `web stalls Quota`.
fn verdicts(forecast: &Forecast) -> Vec<String> {
    let words = forecast.workloads.iter().map(|outcome| {
        let verdict = format!("{:?}", outcome.verdict).to_lowercase();
        format!("{} {verdict} {}", outcome.name, outcome.reason.unwrap_or_default())
    });
    words.map(|words| words.trim_end().to_owned()).collect()
}

fn bare(api_version: &str, kind: &str, name: &str, fields: Value) -> Manifest {
    object(api_version, kind, name).with(json!({"spec": null})).with(fields)
}

fn changes(fixes: &[crate::Fix]) -> Vec<&str> {
    fixes.iter().map(|fix| &*fix.change).collect()
}
