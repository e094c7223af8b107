//! Removes what is no longer wanted, and keeps what every namespace needs.

mod cluster_role_aggregation;
mod garbage_collector;
mod namespace_conditions;
mod namespace_contents;
mod namespace_defaults;
mod namespaces;
mod pod_gc;
mod resource_quota;

pub(crate) use cluster_role_aggregation::ClusterRoleAggregation;
pub(crate) use garbage_collector::GarbageCollector;
pub(crate) use namespace_defaults::{RootCaPublisher, ServiceAccountController};
pub(crate) use namespaces::NamespaceController;
pub(crate) use pod_gc::PodGc;
pub(crate) use resource_quota::ResourceQuotaController;
