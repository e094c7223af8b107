//! The rest of a cluster, as controllers on the same engine as the workloads.
//!
//! - `housekeeping` collects garbage, empties namespaces, gives each its defaults, and tracks quota.
//! - `scheduler` binds pods to nodes.
//! - `kubelet` reports that pods start and stop. No container ever runs.
//! - `volumes` binds claims. Nothing is ever stored in one.
//! - `services` keeps endpoints, and says what load balancers should answer.

mod controllers;
mod housekeeping;
mod kubelet;
mod scheduler;
mod services;
mod throttle;
mod views;
mod volumes;

pub use controllers::{SupportConfig, SupportController, change_kinds};
pub use kubelet::{SIMULATED_LABEL, annotations, simulated_node};
pub use services::{Backend, Listeners, Route, exchange_routes};
