//! Kubernetes' workload controllers, as pure decisions.
//!
//! Each kind has a folder. What they share (ownership, making pods, revision history, backing off
//! from failing pods) is in `common`.

mod common;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod job;
mod replica_set;
mod roster;
mod stateful_set;
mod waiting;

pub use roster::{Settings, WorkloadController};
pub use waiting::Waiting;
