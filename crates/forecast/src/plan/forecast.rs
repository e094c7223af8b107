//! A forecast, as values. Their JSON is the format that `docs/plan.md` describes.

use rollcall_objects::Text;
use serde::Serialize;

use crate::diagnosis::Fix;
use crate::simulation::{Moment, Requests, Timing};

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
