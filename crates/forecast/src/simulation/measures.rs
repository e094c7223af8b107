//! What a simulation assumes and measures, as the JSON of a forecast has it.

use rollcall_objects::Quantity;
use serde::Serialize;

/// What pods request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Requests {
    /// Cores.
    pub cpu: Quantity,
    /// Bytes.
    pub memory: Quantity,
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
