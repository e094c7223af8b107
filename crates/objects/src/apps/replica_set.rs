//! The view of a ReplicaSet or a ReplicationController.

use serde::{Deserialize, Deserializer, Serialize};

use crate::count::{count, optional_count};
use crate::pod::PodTemplate;
use crate::{Conditions, Interner, LabelSelector, Labels, ManagedFields, Workload, WorkloadSpec};

/// A number of interchangeable pods.
pub type ReplicaSet = Workload<ReplicaSetSpec, ReplicaSetStatus>;

impl WorkloadSpec for ReplicaSetSpec {
    fn share(&mut self, interner: &mut Interner) {
        interner.share_labels(&mut self.selector.match_labels);
        self.template.share(interner);
    }

    fn note_writers(&mut self, writers: &ManagedFields) {
        self.has_foreign_template = writers.has_foreign_template();
    }
}

/// What a ReplicaSet asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaSetSpec {
    /// How many pods.
    #[serde(deserialize_with = "count")]
    pub replicas: u32,
    /// Which pods are its own.
    #[serde(deserialize_with = "either_selector")]
    pub selector: LabelSelector,
    /// What its pods are made from.
    pub template: PodTemplate,
    /// Whether a client other than rollcall wrote any of the template.
    #[serde(skip)]
    pub has_foreign_template: bool,
    /// How long a pod must be ready before it is available.
    #[serde(deserialize_with = "count")]
    pub min_ready_seconds: u32,
}

/// What is reported of a ReplicaSet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaSetStatus {
    /// The generation that the report is about.
    pub observed_generation: i64,
    /// Pods that are neither finished nor being deleted.
    #[serde(deserialize_with = "count")]
    pub replicas: u32,
    /// Those that have all of the template's labels.
    #[serde(deserialize_with = "count")]
    pub fully_labeled_replicas: u32,
    /// Those that are ready.
    #[serde(deserialize_with = "count")]
    pub ready_replicas: u32,
    /// Those that are available.
    #[serde(deserialize_with = "count")]
    pub available_replicas: u32,
    /// Pods that are being deleted and have not finished. Older servers drop this field.
    #[serde(deserialize_with = "optional_count", skip_serializing_if = "Option::is_none")]
    pub terminating_replicas: Option<u32>,
    /// Its conditions, and those of others.
    pub conditions: Conditions,
}

/// A ReplicationController's selector is a plain map of labels.
fn either_selector<'de, D: Deserializer<'de>>(deserializer: D) -> Result<LabelSelector, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Either {
        Plain(Labels),
        Full(LabelSelector),
    }
    Ok(match Either::deserialize(deserializer)? {
        Either::Plain(labels) => labels.into(),
        Either::Full(selector) => selector,
    })
}
