//! What the workload controllers share.

mod claims;
pub(crate) mod history;
mod invalid;
pub(crate) mod naming;
pub(crate) mod pods;
mod relapses;
pub(crate) mod revision_data;

pub(crate) use claims::{Claims, Owner, OwnerChanges};
pub(crate) use invalid::Invalid;
pub(crate) use relapses::Relapses;

/// A decision about a workload.
pub(crate) type Decision = rollcall_engine::Decision<crate::Waiting>;
