//! The rest of a cluster, as controllers on the same engine as the workloads.
//!
//! - `housekeeping` collects garbage, empties namespaces, gives each its defaults, and tracks quota.
//! - `scheduler` binds pods to nodes.
//! - `kubelet` reports that pods start and stop. No container ever runs.
//! - `node_lifecycle` taints unhealthy nodes, and evicts their pods.
//! - `volumes` binds claims. Nothing is ever stored in one.
//! - `services` keeps endpoints, and says what load balancers should answer.

pub mod annotations;
mod controllers;
mod detail;
mod housekeeping;
mod kubelet;
mod node_lifecycle;
mod scheduler;
mod services;
mod views;
mod volumes;
mod waiters;

pub use controllers::{SupportConfig, SupportController, change_kinds};
pub use detail::Detail;
pub use kubelet::{ROOT_CA_BUNDLE, SIMULATED_LABEL, simulated_node};
pub use services::{Backend, Listeners, Route, exchange_routes};
pub use views::kind_and_name;
