//! A forecast, as values. Their JSON is the format that `docs/plan.md` describes.

use rollcall_objects::{Quantity, Text};
use serde::Serialize;

/// What applying some manifests will do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    /// It stalls if any workload does.
    pub verdict: Verdict,
    /// Whether nothing stalls or falls below `--min-available`.
    pub is_acceptable: bool,
    /// In the order of the manifests.
    pub workloads: Vec<Outcome>,
    /// Workloads of kinds that no forecast covers. They may restart pods too.
    pub not_forecast: Vec<String>,
    /// How often it was played, each time with other tie-breaks of the scheduler.
    pub runs: u32,
    /// What may be a mistake, or may make the forecast wrong.
    pub warnings: Vec<String>,
    /// What was taken for granted.
    pub assumptions: Vec<String>,
}

/// How a rollout ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// Every wanted pod is current and available.
    Completes,
    /// It stops short of that.
    Stalls,
}

/// What happens to one workload. Where runs differ, each figure is the worst.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// `Deployment`.
    pub kind: &'static str,
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// It stalls if it does in any run.
    pub verdict: Verdict,
    /// In how many runs it stalls.
    pub stalled_runs: u32,
    /// Whether it did not exist before.
    pub is_new: bool,
    /// How many pods it should have.
    pub wanted_pods: u32,
    /// How many of the pods that it had are replaced by the end, or are waiting for that.
    pub restarts: u32,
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
    /// Where kube-controller-manager would do something else.
    pub stock_faults: Vec<&'static str>,
    /// How long its pods were taken to need.
    pub timing: Timing,
    /// Its pods, at the start and after each change.
    pub timeline: Vec<Moment>,
}

/// What pods request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Requests {
    /// Cores.
    pub cpu: Quantity,
    /// Bytes.
    pub memory: Quantity,
}

/// Something that ends a stall.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// What to change.
    pub change: String,
    /// A shell command that does it, if there is one.
    pub command: Option<String>,
    /// Whether a forecast with this change completes. Otherwise it is advice.
    pub is_proved: bool,
    /// The fewest available pods in that forecast.
    pub min_available: Option<u32>,
}

/// How long a workload's pods take.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    /// From being scheduled to being ready.
    pub startup_seconds: f64,
    /// Where that comes from.
    pub startup_from: Basis,
    /// From being deleted to being gone.
    pub shutdown_seconds: f64,
    /// Where that comes from.
    pub shutdown_from: Basis,
    /// The longest that a start may take, as a startup probe allows.
    #[serde(skip)]
    pub(crate) longest_start: f64,
}

/// Where a time comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Basis {
    /// The command line.
    Flag,
    /// A `rollcall/` annotation of the template.
    Annotation,
    /// The median of the pods that run now.
    LivePods,
    /// The initial delays of the probes.
    Probes,
    /// The sleep of a `preStop` hook.
    PreStop,
    /// Nothing says.
    Default,
}

/// A workload's pods, from one instant on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Moment {
    /// Since the manifests were applied.
    pub seconds: f64,
    /// Pods of other templates.
    pub old: u32,
    /// Pods of the new template.
    pub new: u32,
    /// Those of both that are available.
    pub available: u32,
    /// Pods that are being deleted, which count nowhere else.
    pub terminating: u32,
}
