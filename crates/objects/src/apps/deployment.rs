//! The view of a Deployment.

use serde::{Deserialize, Serialize};

use crate::apps::Strategy;
use crate::count::{count, limit, optional_count};
use crate::pod::PodTemplate;
use crate::{Conditions, Interner, LabelSelector, Workload, WorkloadSpec};

/// A number of pods, and a way to move them from one template to the next.
pub type Deployment = Workload<DeploymentSpec, DeploymentStatus>;

impl WorkloadSpec for DeploymentSpec {
    fn share(&mut self, interner: &mut Interner) {
        interner.share_labels(&mut self.selector.match_labels);
        self.template.share(interner);
    }
}

/// What a Deployment asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeploymentSpec {
    /// How many pods.
    #[serde(deserialize_with = "count")]
    pub replicas: u32,
    /// Which ReplicaSets are its own.
    pub selector: LabelSelector,
    /// What its pods are made from.
    pub template: PodTemplate,
    /// How its pods are replaced.
    pub strategy: Strategy,
    /// How long a pod must be ready before it is available.
    #[serde(deserialize_with = "count")]
    pub min_ready_seconds: u32,
    /// How many old ReplicaSets to keep.
    #[serde(deserialize_with = "limit")]
    pub revision_history_limit: Option<u32>,
    /// Whether rollouts are on hold.
    pub paused: bool,
    /// How long a rollout may go without progress before that is reported.
    #[serde(deserialize_with = "optional_count")]
    pub progress_deadline_seconds: Option<u32>,
}

/// What is reported of a Deployment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeploymentStatus {
    /// The generation that the report is about.
    pub observed_generation: i64,
    /// Pods that are neither finished nor being deleted.
    #[serde(deserialize_with = "count")]
    pub replicas: u32,
    /// Those of the current template.
    #[serde(deserialize_with = "count")]
    pub updated_replicas: u32,
    /// Those that are ready.
    #[serde(deserialize_with = "count")]
    pub ready_replicas: u32,
    /// Those that are available.
    #[serde(deserialize_with = "count")]
    pub available_replicas: u32,
    /// Pods that the ReplicaSets ask for and that are not available.
    #[serde(deserialize_with = "count")]
    pub unavailable_replicas: u32,
    /// Pods that are being deleted and have not finished. Older servers drop this field.
    #[serde(deserialize_with = "optional_count", skip_serializing_if = "Option::is_none")]
    pub terminating_replicas: Option<u32>,
    /// Its conditions, and those of others.
    pub conditions: Conditions,
    /// How often the name of a new ReplicaSet was already taken.
    #[serde(deserialize_with = "optional_count", skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<u32>,
}

impl DeploymentStatus {
    /// The reason of the Progressing condition when a rollout is complete.
    pub const NEW_REPLICA_SET_AVAILABLE: &str = "NewReplicaSetAvailable";
    /// Its reason when a rollout has timed out.
    pub const PROGRESS_DEADLINE_EXCEEDED: &str = "ProgressDeadlineExceeded";
    /// Its reason when the new ReplicaSet is refused.
    pub const REPLICA_SET_CREATE_ERROR: &str = "ReplicaSetCreateError";
}
