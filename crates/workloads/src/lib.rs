//! Kubernetes' workload controllers, as pure decisions.
//!
//! Each kind has a folder. Adoption, making pods, pruning history and backing off from failing pods
//! are in `common`. [`revisions`] and [`limits`] also serve the forecasts.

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
mod release;
mod replica_set;
pub mod revisions;
pub mod rollout;
mod stateful_set;
mod stock_fault;
mod waiting;

pub use controllers::{Settings, WorkloadController};
pub use invalid::Invalid;
pub use stock_fault::StockFault;
pub use waiting::Waiting;
