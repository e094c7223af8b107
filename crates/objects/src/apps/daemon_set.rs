//! The view of a DaemonSet.

use serde::{Deserialize, Serialize};

use crate::apps::Strategy;
use crate::count::{count, limit, optional_count};
use crate::pod::PodTemplate;
use crate::{Interner, LabelSelector, Workload, WorkloadSpec};

/// One pod on each node that qualifies.
pub type DaemonSet = Workload<DaemonSetSpec, DaemonSetStatus>;

impl WorkloadSpec for DaemonSetSpec {
    fn share(&mut self, interner: &mut Interner) {
        interner.share_labels(&mut self.selector.match_labels);
        self.template.share(interner);
    }
}

/// What a DaemonSet asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DaemonSetSpec {
    /// Which pods and revisions are its own.
    pub selector: LabelSelector,
    /// What its pods are made from.
    pub template: PodTemplate,
    /// How its pods are replaced.
    pub update_strategy: Strategy,
    /// How long a pod must be ready before it is available.
    #[serde(deserialize_with = "count")]
    pub min_ready_seconds: u32,
    /// How many old revisions to keep.
    #[serde(deserialize_with = "limit")]
    pub revision_history_limit: Option<u32>,
}

/// What is reported of a DaemonSet. Each count is of nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DaemonSetStatus {
    /// The generation that the report is about.
    pub observed_generation: i64,
    /// Nodes that should have a pod.
    #[serde(deserialize_with = "count")]
    pub desired_number_scheduled: u32,
    /// Those that have one.
    #[serde(deserialize_with = "count")]
    pub current_number_scheduled: u32,
    /// Those whose pod is of the current template.
    #[serde(deserialize_with = "count")]
    pub updated_number_scheduled: u32,
    /// Those whose pod is ready.
    #[serde(deserialize_with = "count")]
    pub number_ready: u32,
    /// Those whose pod is available.
    #[serde(deserialize_with = "count")]
    pub number_available: u32,
    /// Those without an available pod.
    #[serde(deserialize_with = "count")]
    pub number_unavailable: u32,
    /// Nodes that have a pod and should not.
    #[serde(deserialize_with = "count")]
    pub number_misscheduled: u32,
    /// How often the name of a new revision was already taken.
    #[serde(deserialize_with = "optional_count", skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<u32>,
}
