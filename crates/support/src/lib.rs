//! The rest of a cluster, as controllers on the same engine as the workloads.
//!
//! They do as much as it takes for pods to come and go. No container ever runs.

mod garbage;
mod kubelet;
mod quota;
mod scheduler;

pub use garbage::GarbageCollector;
pub use kubelet::{Kubelets, annotations, simulated_node};
pub use quota::QuotaUsage;
pub use scheduler::Scheduler;
