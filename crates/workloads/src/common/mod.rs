//! What the workload controllers share.

mod claims;
pub(crate) mod history;
pub(crate) mod naming;
pub(crate) mod pods;
mod relapses;

pub(crate) use claims::{Claims, Owner, OwnerChanges};
pub(crate) use relapses::Relapses;
