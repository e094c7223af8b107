//! Kubernetes' workload controllers, as pure decisions.
