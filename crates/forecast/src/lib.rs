//! What a rollout will do, and why one is stuck. Nothing here reads a cluster or a clock.
//!
//! ```text
//!  a cluster, or files ──> survey ──┬──> play ──> diagnosis ──> plan
//!  new manifests ──> change ────────┘              ^  │ each fix is played again
//!                          survey ─────────────────┘  └───────> explain
//! ```
//!
//! - `survey` keeps what matters of a cluster.
//! - `change` merges manifests into it, as kubectl does.
//! - `play` runs the real controllers and scheduler on that, in virtual time.
//! - `diagnosis` finds the cause of a wait, its words and its fixes.

mod change;
mod diagnosis;
mod error;
mod explain;
mod plan;
mod play;
mod podless;
mod report;
mod slips;
mod survey;

pub use change::Change;
pub use diagnosis::{NODE_NEWS, count, span};
pub use error::Error;
pub use explain::{Explanation, Revision, State, explain};
pub use plan::plan;
pub use report::{Basis, Fix, Forecast, Moment, Outcome, Requests, Timing, Verdict};
pub use survey::{Name, Snapshot};

use std::time::Duration;

use rollcall_objects::IntOrPercent;

/// What the user assumes and asks for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long every new pod takes to turn ready.
    pub startup: Option<Duration>,
    /// How long every pod takes to end, within its grace period.
    pub shutdown: Option<Duration>,
    /// Patterns of the images that cannot be pulled.
    pub broken_images: Vec<String>,
    /// How many roomy nodes to assume, if none is known.
    pub nodes: Option<u32>,
    /// The fewest available pods that each workload may have.
    pub min_available: Option<IntOrPercent>,
    /// What every suggested kubectl command needs to reach the cluster.
    pub kubectl_flags: Vec<String>,
}

#[cfg(test)]
mod tests;
