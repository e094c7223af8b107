//! The views of the `apps` group, and of ReplicationControllers.

mod controller_revision;
mod daemon_set;
mod deployment;
mod replica_set;
mod scale;
mod stateful_set;
mod strategy;

pub use controller_revision::ControllerRevision;
pub use daemon_set::{DaemonSet, DaemonSetSpec, DaemonSetStatus};
pub use deployment::{Deployment, DeploymentSpec, DeploymentStatus};
pub use replica_set::{ReplicaSet, ReplicaSetSpec, ReplicaSetStatus};
pub use scale::Scale;
pub use stateful_set::{
    ClaimMetadata, ClaimRetentionPolicy, ClaimTemplate, StatefulSet, StatefulSetSpec,
    StatefulSetStatus,
};
pub use strategy::{RollingUpdate, Strategy};

use crate::{Kind, Source};

/// ControllerRevisions.
pub const CONTROLLER_REVISIONS: Source<ControllerRevision> = Source::new(Kind::CONTROLLER_REVISION);
/// DaemonSets.
pub const DAEMON_SETS: Source<DaemonSet> = Source::new(Kind::DAEMON_SET);
/// Deployments.
pub const DEPLOYMENTS: Source<Deployment> = Source::new(Kind::DEPLOYMENT);
/// ReplicaSets.
pub const REPLICA_SETS: Source<ReplicaSet> = Source::new(Kind::REPLICA_SET);
/// ReplicationControllers, which differ from ReplicaSets only in how the selector is written.
pub const REPLICATION_CONTROLLERS: Source<ReplicaSet> = Source::new(Kind::REPLICATION_CONTROLLER);
/// StatefulSets.
pub const STATEFUL_SETS: Source<StatefulSet> = Source::new(Kind::STATEFUL_SET);
