//! The list of workload controllers. A new kind is added here.

use rollcall_engine::Engine;
use rollcall_objects::{Kind, REPLICA_SETS, REPLICATION_CONTROLLERS};

use crate::cron_job::CronJobs;
use crate::daemon_set::DaemonSets;
use crate::deployment::Deployments;
use crate::disruption::DisruptionBudgets;
use crate::job::{Expiries, Jobs, Leftovers};
use crate::replica_set::ReplicaSets;
use crate::stateful_set::StatefulSets;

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
    /// Runs StatefulSets.
    StatefulSet,
    /// Runs Jobs.
    Job,
    /// Deletes Jobs whose `ttlSecondsAfterFinished` is over.
    TtlAfterFinished,
    /// Runs CronJobs, by making their Jobs.
    CronJob,
    /// Keeps the status of PodDisruptionBudgets.
    Disruption,
}

impl WorkloadController {
    /// Those that run on a real cluster unless it says otherwise, now and in every later version.
    pub const DEFAULT: [Self; 4] =
        [Self::Deployment, Self::ReplicaSet, Self::ReplicationController, Self::DaemonSet];

    /// Every workload controller.
    pub const ALL: [Self; 9] = [
        Self::Deployment,
        Self::ReplicaSet,
        Self::ReplicationController,
        Self::DaemonSet,
        Self::StatefulSet,
        Self::Job,
        Self::TtlAfterFinished,
        Self::CronJob,
        Self::Disruption,
    ];

    /// The kind that it runs.
    pub fn kind(self) -> Kind {
        match self {
            Self::Deployment => Kind::DEPLOYMENT,
            Self::ReplicaSet => Kind::REPLICA_SET,
            Self::ReplicationController => Kind::REPLICATION_CONTROLLER,
            Self::DaemonSet => Kind::DAEMON_SET,
            Self::StatefulSet => Kind::STATEFUL_SET,
            Self::Job | Self::TtlAfterFinished => Kind::JOB,
            Self::CronJob => Kind::CRON_JOB,
            Self::Disruption => Kind::POD_DISRUPTION_BUDGET,
        }
    }

    /// Its short name in kube-controller-manager's `--controllers`.
    pub fn name(self) -> String {
        match self {
            Self::TtlAfterFinished => "ttl-after-finished".to_owned(),
            Self::Disruption => "disruption".to_owned(),
            _ => self.kind().name().to_lowercase(),
        }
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
            Self::StatefulSet => engine.add(StatefulSets),
            Self::Job => {
                engine.add(Jobs);
                engine.add(Leftovers);
            }
            Self::TtlAfterFinished => engine.add(Expiries),
            Self::CronJob => engine.add(CronJobs),
            Self::Disruption => engine.add(DisruptionBudgets),
        }
    }
}
