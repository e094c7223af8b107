//! A forecast, as values. Their JSON is the format that `docs/plan.md` describes.

use rollcall_objects::Text;
use serde::Serialize;

use crate::diagnosis::Fix;
use crate::options::Manager;
use crate::simulation::{Moment, Requests, Timing};

/// What applying some manifests will do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// The worst of its workloads' and its drain's, and at best unknown if it has `unknowns`.
    pub verdict: Verdict,
    /// Whether nothing stalls, is unknown without leave, or falls below `--min-available`.
    pub is_acceptable: bool,
    /// The context and its server, or the files that stand for a cluster.
    pub cluster: String,
    /// Whose controllers it is for.
    pub manager: Manager,
    /// Those of the manifests in their order, and then those that are removed or lose pods.
    pub workloads: Vec<Outcome>,
    /// What could not be seen, and is about no one workload.
    pub unknowns: Vec<Unknown>,
    /// With `--drain`.
    pub drain: Option<DrainOutcome>,
    /// The nodes that `--lose` takes away.
    pub lost_nodes: Vec<Text>,
    /// With `--max-new-nodes`, how many nodes join.
    pub new_nodes: Option<u32>,
    /// Workloads of kinds that no forecast covers. They may restart pods too.
    pub not_forecast: Vec<String>,
    /// How often it was played, each time with other tie-breaks of the scheduler.
    pub runs: u32,
    /// What may be a mistake, or may make the forecast wrong. It repeats those of the workloads.
    pub warnings: Vec<String>,
    /// The warnings that are about no one workload.
    #[serde(skip)]
    pub general_warnings: Vec<String>,
    /// What was taken for granted.
    pub assumptions: Vec<String>,
}

/// How a rollout ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// Every wanted pod is current and available.
    Completes,
    /// It rests on something that could not be seen.
    Unknown,
    /// It stops short of that.
    Stalls,
}

/// Why a workload is in a forecast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// The manifests have it.
    Applied,
    /// `--prune` removes it.
    Pruned,
    /// A preemption, a drain or a lost node takes pods from it, or it blocks a drain.
    Disrupted,
}

/// Something that an outcome rests on, and that could not be seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unknown {
    /// What it is, as a sentence without its full stop.
    pub what: String,
    /// How to show it to a forecast.
    pub remedy: String,
}

/// What becomes of a drain. Whatever blocks it is the cause of a workload's stall.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DrainOutcome {
    /// It completes if every node is emptied, whether or not the evicted pods find room.
    pub verdict: Verdict,
    /// The selected nodes, in the order in which they are drained.
    pub nodes: Vec<DrainedNode>,
    /// Until the last node is empty, or until the last eviction.
    pub seconds: f64,
}

/// One node of a drain.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DrainedNode {
    /// Its name.
    pub name: Text,
    /// When it is empty, if it ever is. A node that is held up is left after a while, as by kubectl's
    /// `--timeout`, so that the later ones show what else is in the way.
    pub seconds: Option<f64>,
    /// How many of its pods are evicted.
    pub evictions: u32,
    /// The pods that keep it from being emptied, as `namespace/name`.
    pub blocking_pods: Vec<String>,
}

/// One field of a pod template that the manifests change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TemplateChange {
    /// Such as `spec.containers[app].image`.
    pub field: String,
    /// None if the field is added.
    pub from: Option<String>,
    /// None if it is removed.
    pub to: Option<String>,
}

/// What happens to one workload. Where runs differ, each figure is the worst.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// `Deployment`.
    pub kind: Text,
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// It stalls if it does in any run.
    pub verdict: Verdict,
    /// Why it is in the forecast.
    pub role: Role,
    /// In how many runs it stalls.
    pub stalled_runs: u32,
    /// Whether it did not exist before.
    pub is_new: bool,
    /// How many pods it should have.
    pub wanted_pods: u32,
    /// How many of the pods that it had are replaced by the end, or are waiting for that.
    pub restarts: u32,
    /// How many of its pods are preempted, evicted, or lost with their node.
    pub evictions: u32,
    /// What changes in its template.
    pub template_changes: Vec<TemplateChange>,
    /// Until it completes, or until its last progress.
    pub seconds: f64,
    /// The fewest available pods at any time.
    pub min_available: u32,
    /// The most pods at any time, without those that are terminating.
    pub peak_pods: u32,
    /// The most terminating pods at any time.
    pub peak_terminating: u32,
    /// The most that its pods request at any time, terminating ones included.
    pub peak_requests: Requests,
    /// For how long no pod is available, up to `seconds`.
    pub downtime_seconds: f64,
    /// What `--min-available` comes to for it, if it falls below that.
    pub breaks_min_available: Option<u32>,
    /// The kind of cause of a stall, in one word.
    pub reason: Option<&'static str>,
    /// Why it stalls.
    pub cause: Option<String>,
    /// What the scheduler or a kubelet would say of it.
    pub evidence: Option<String>,
    /// The smallest changes with which it completes.
    pub fixes: Vec<Fix>,
    /// What its outcome rests on, and could not be seen.
    pub unknowns: Vec<Unknown>,
    /// The admission webhooks that its new pods match.
    pub webhooks: Vec<String>,
    /// What may be a mistake in it.
    pub warnings: Vec<String>,
    /// Where kube-controller-manager would do something else.
    pub stock_faults: Vec<&'static str>,
    /// How long its pods were taken to need.
    pub timing: Timing,
    /// Its pods, at the start and after each change.
    pub timeline: Vec<Moment>,
}
