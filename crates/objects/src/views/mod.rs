//! The views that the workload controllers read, and the source of each.

mod controller_revision;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption_budget;
mod job;
mod job_pod;
mod node;
mod pod;
#[cfg(test)]
mod properties;
mod replica_set;
mod resource_quota;
mod runtime_class;
mod scale;
mod stateful_set;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use controller_revision::ControllerRevision;
pub use cron_job::{
    Concurrency, CronJob, CronJobSpec, CronJobStatus, JobMetadata, JobReference, JobTemplate,
};
pub use daemon_set::{DaemonSet, DaemonSetSpec, DaemonSetStatus};
pub use deployment::{Deployment, DeploymentSpec, DeploymentStatus};
pub use disruption_budget::{DisruptionBudget, DisruptionBudgetSpec, DisruptionBudgetStatus};
pub use job::{
    ExitCodes, FailureAction, FailureRule, Job, JobSpec, JobStatus, SuccessRule, Uncounted,
};
pub use job_pod::{JobPod, Run};
pub use node::Node;
pub use pod::{Phase, Pod};
pub use replica_set::{ReplicaSet, ReplicaSetSpec, ReplicaSetStatus};
pub use resource_quota::{ResourceQuota, Resources};
pub use runtime_class::RuntimeClass;
pub use scale::Scale;
pub use stateful_set::{
    ClaimMetadata, ClaimTemplate, Retention, StatefulSet, StatefulSetSpec, StatefulSetStatus,
    VolumeClaim,
};

use crate::{
    Amount, Annotations, Encoded, Kind, ManagedFields, Meta, Pool, Source, Text, Time, View,
    WireMeta,
};

/// ControllerRevisions.
pub const CONTROLLER_REVISIONS: Source<ControllerRevision> = Source::new(Kind::CONTROLLER_REVISION);
/// CronJobs.
pub const CRON_JOBS: Source<CronJob> = Source::new(Kind::CRON_JOB);
/// PodDisruptionBudgets.
pub const DISRUPTION_BUDGETS: Source<DisruptionBudget> = Source::new(Kind::POD_DISRUPTION_BUDGET);
/// Jobs.
pub const JOBS: Source<Job> = Source::new(Kind::JOB);
/// Pods, as Jobs see them.
pub const JOB_PODS: Source<JobPod> = Source::new(Kind::POD);
/// StatefulSets.
pub const STATEFUL_SETS: Source<StatefulSet> = Source::new(Kind::STATEFUL_SET);
/// PersistentVolumeClaims.
pub const VOLUME_CLAIMS: Source<VolumeClaim> = Source::new(Kind::PERSISTENT_VOLUME_CLAIM);
/// DaemonSets.
pub const DAEMON_SETS: Source<DaemonSet> = Source::new(Kind::DAEMON_SET);
/// Deployments.
pub const DEPLOYMENTS: Source<Deployment> = Source::new(Kind::DEPLOYMENT);
/// Nodes.
pub const NODES: Source<Node> = Source::new(Kind::NODE);
/// Pods.
pub const PODS: Source<Pod> = Source::new(Kind::POD);
/// ReplicaSets.
pub const REPLICA_SETS: Source<ReplicaSet> = Source::new(Kind::REPLICA_SET);
/// ReplicationControllers, which differ from ReplicaSets only in how the selector is written.
pub const REPLICATION_CONTROLLERS: Source<ReplicaSet> = Source::new(Kind::REPLICATION_CONTROLLER);
/// RuntimeClasses.
pub const RUNTIME_CLASSES: Source<RuntimeClass> = Source::new(Kind::RUNTIME_CLASS);
/// ResourceQuotas.
pub const RESOURCE_QUOTAS: Source<ResourceQuota> = Source::new(Kind::RESOURCE_QUOTA);

/// An object with a spec and a status: the shape of every workload.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(
    from = "WireWorkload<Spec, Status>",
    bound = "Spec: WorkloadSpec, Status: Deserialize<'de> + Default"
)]
pub struct Workload<Spec, Status> {
    /// Its metadata.
    pub meta: Meta,
    /// Its annotations.
    pub annotations: Annotations,
    /// What is asked for.
    pub spec: Spec,
    /// What was last reported.
    pub status: Status,
    stock_wrote_status: Option<Time>,
}

/// The spec of a workload.
pub trait WorkloadSpec: DeserializeOwned + Default + PartialEq + Send + Sync + 'static {
    /// Shares the parts that other objects have too.
    fn share(&mut self, _: &mut Pool) {}

    /// Keeps what it needs to know of who wrote it.
    fn note_writers(&mut self, _: &ManagedFields) {}
}

impl<Spec: WorkloadSpec, Status> View for Workload<Spec, Status>
where
    Status: DeserializeOwned + Default + PartialEq + Send + Sync + 'static,
{
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut Meta {
        &mut self.meta
    }

    fn decode(object: Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        object.decode()
    }

    fn stock_wrote_status(&self) -> Option<Time> {
        self.stock_wrote_status
    }

    fn share(&mut self, pool: &mut Pool) {
        self.spec.share(pool);
    }
}

#[derive(Deserialize)]
struct WireWorkload<Spec, Status> {
    metadata: WireMeta<Annotations, ManagedFields>,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

impl<Spec: WorkloadSpec, Status> From<WireWorkload<Spec, Status>> for Workload<Spec, Status> {
    fn from(WireWorkload { metadata, mut spec, status }: WireWorkload<Spec, Status>) -> Self {
        let stock_wrote_status = metadata.managed_fields.stock_wrote_status();
        spec.note_writers(&metadata.managed_fields);
        Self {
            meta: metadata.meta(),
            annotations: metadata.annotations,
            spec,
            status,
            stock_wrote_status,
        }
    }
}

/// How a workload replaces its pods when its template changes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "WireStrategy")]
pub enum Strategy {
    /// A few at a time, within limits.
    RollingUpdate(RollingLimits),
    /// Every old pod goes before a new one comes. For Deployments.
    Recreate,
    /// Only when someone deletes them. For DaemonSets and StatefulSets.
    OnDelete,
    /// A strategy of a newer Kubernetes.
    Unknown(Text),
}

impl Default for Strategy {
    fn default() -> Self {
        Self::Unknown(Text::default())
    }
}

/// The limits of a rolling update.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingLimits {
    /// How many pods there may be beyond those wanted.
    pub max_surge: Amount,
    /// How many of those wanted may be unavailable.
    pub max_unavailable: Amount,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireStrategy {
    r#type: Text,
    rolling_update: RollingLimits,
}

impl From<WireStrategy> for Strategy {
    fn from(wire: WireStrategy) -> Self {
        match &*wire.r#type {
            "RollingUpdate" => Self::RollingUpdate(wire.rolling_update),
            "Recreate" => Self::Recreate,
            "OnDelete" => Self::OnDelete,
            _ => Self::Unknown(wire.r#type),
        }
    }
}
