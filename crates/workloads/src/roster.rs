//! The list of workload controllers. A new kind is added here.

use rollcall_engine::Engine;
use rollcall_objects::{Kind, REPLICA_SETS, REPLICATION_CONTROLLERS};

use crate::daemon_set::DaemonSets;
use crate::deployment::Deployments;
use crate::replica_set::ReplicaSets;

/// One of the workload controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkloadController {
    /// Runs Deployments, by sizing their ReplicaSets.
    Deployment,
    /// Runs ReplicaSets.
    ReplicaSet,
    /// Runs ReplicationControllers.
    ReplicationController,
    /// Runs DaemonSets.
    DaemonSet,
}

impl WorkloadController {
    /// Every workload controller.
    pub const ALL: [Self; 4] =
        [Self::Deployment, Self::ReplicaSet, Self::ReplicationController, Self::DaemonSet];

    /// The kind that it runs.
    pub fn kind(self) -> Kind {
        match self {
            Self::Deployment => Kind::DEPLOYMENT,
            Self::ReplicaSet => Kind::REPLICA_SET,
            Self::ReplicationController => Kind::REPLICATION_CONTROLLER,
            Self::DaemonSet => Kind::DAEMON_SET,
        }
    }

    /// Its short name in kube-controller-manager's `--controllers`.
    pub fn name(self) -> String {
        self.kind().name().to_lowercase()
    }

    /// Has an engine run it.
    pub fn add_to(self, engine: &mut Engine) {
        match self {
            Self::Deployment => engine.add(Deployments),
            Self::ReplicaSet => engine.add(ReplicaSets::new("replicaset-controller", REPLICA_SETS)),
            Self::ReplicationController => {
                engine.add(ReplicaSets::new("replication-controller", REPLICATION_CONTROLLERS));
            }
            Self::DaemonSet => engine.add(DaemonSets),
        }
    }
}
