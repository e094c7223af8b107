//! The view of a ReplicaSet or a ReplicationController.

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Conditions, Labels, Pool, Selector, Template, Workload, WorkloadSpec};

/// A number of interchangeable pods.
pub type ReplicaSet = Workload<ReplicaSetSpec, ReplicaSetStatus>;

impl WorkloadSpec for ReplicaSetSpec {
    fn share(&mut self, pool: &mut Pool) {
        pool.share_labels(&mut self.selector.match_labels);
        pool.share_template(&mut self.template);
    }
}

/// What a ReplicaSet asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaSetSpec {
    /// How many pods.
    pub replicas: u32,
    /// Which pods are its own.
    #[serde(deserialize_with = "either_selector")]
    pub selector: Selector,
    /// What its pods are made from.
    pub template: Template,
    /// How long a pod must be ready before it is available.
    pub min_ready_seconds: u32,
}

/// What is reported of a ReplicaSet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicaSetStatus {
    /// The generation that the report is about.
    pub observed_generation: i64,
    /// Pods that are neither finished nor being deleted.
    pub replicas: u32,
    /// Those that have all of the template's labels.
    pub fully_labeled_replicas: u32,
    /// Those that are ready.
    pub ready_replicas: u32,
    /// Those that are available.
    pub available_replicas: u32,
    /// Its conditions, and those of others.
    pub conditions: Conditions,
}

/// A ReplicationController's selector is a plain map of labels.
fn either_selector<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Selector, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Either {
        Plain(Labels),
        Full(Selector),
    }
    Ok(match Either::deserialize(deserializer)? {
        Either::Plain(labels) => labels.into(),
        Either::Full(selector) => selector,
    })
}
