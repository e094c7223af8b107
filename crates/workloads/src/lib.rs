//! Kubernetes' workload controllers, as pure decisions.
//!
//! Each kind has a folder. What they share (ownership, making pods, revision history, backing off
//! from failing pods) is in `common`.

mod common;
mod competing_manager;
mod controllers;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod invalid;
mod job;
pub mod limits;
mod replica_set;
pub mod revisions;
mod stateful_set;
mod waiting;

pub use controllers::{Settings, WorkloadController};
pub use invalid::Invalid;
pub use waiting::Waiting;
