//! What the workload controllers share.

mod controller_ref_manager;
mod failure_backoff;
pub(crate) mod history;
pub(crate) mod naming;
pub(crate) mod pods;
pub(crate) mod tallies;

pub(crate) use controller_ref_manager::{ControllerRefManager, Owner, OwnerChanges};
pub(crate) use failure_backoff::FailureBackoff;
