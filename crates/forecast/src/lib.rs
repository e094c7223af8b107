//! What a rollout will do, and why one is stuck. Nothing here reads a cluster or a clock.
//!
//! ```text
//!  a cluster, or files ──> snapshot ──┬──> simulation ──> diagnosis ──> plan
//!  new manifests ──> change ──────────┘                    ^  │ each fix is simulated too
//!                          snapshot ───────────────────────┘  └───────> explain
//! ```
//!
//! - `snapshot` keeps what matters of a cluster, as typed values.
//! - `change` merges manifests into it, as kubectl does.
//! - `simulation` runs the real controllers and scheduler on that, in virtual time.
//! - `diagnosis` finds the cause of a wait, its description and its fixes.

mod change;
mod diagnosis;
mod environment;
mod error;
mod explain;
mod from_files;
mod object;
mod options;
mod plan;
mod simulation;
mod snapshot;
mod words;

pub use change::{Change, DryRun};
pub use diagnosis::{Fix, SCALE_UP_EVENTS};
pub use error::Error;
pub use explain::{Explanation, Revision, State, Steps, explain};
pub use object::ObjectRef;
pub use options::{Manager, NodeEvents, Options};
pub use plan::{
    DrainOutcome, DrainedNode, Forecast, Outcome, Role, TemplateChange, Unknown, Verdict, plan,
};
pub use simulation::{Basis, Moment, Requests, Timing};
pub use snapshot::{Lookup, Snapshot};
pub use words::{count, span};

#[cfg(test)]
mod tests;
