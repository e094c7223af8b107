//! The view of a StatefulSet.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::count::{count, limit, optional_count};
use crate::pod::PodTemplate;
use crate::{
    Annotations, IntOrPercent, Interner, LabelSelector, Labels, OwnerReference, Text, Workload,
    WorkloadSpec,
};

/// Numbered pods, each with its own name and storage.
pub type StatefulSet = Workload<StatefulSetSpec, StatefulSetStatus>;

impl WorkloadSpec for StatefulSetSpec {
    fn share(&mut self, interner: &mut Interner) {
        interner.share_labels(&mut self.selector.match_labels);
        self.template.share(interner);
    }
}

/// What a StatefulSet asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatefulSetSpec {
    /// How many pods.
    #[serde(deserialize_with = "count")]
    pub replicas: u32,
    /// Which pods and revisions are its own.
    pub selector: LabelSelector,
    /// What its pods are made from.
    pub template: PodTemplate,
    /// The subdomain of its pods.
    pub service_name: Text,
    /// How long a pod must be ready before it is available.
    #[serde(deserialize_with = "count")]
    pub min_ready_seconds: u32,
    /// How many old revisions to keep.
    #[serde(deserialize_with = "limit")]
    pub revision_history_limit: Option<u32>,
    /// Each pod gets a claim made from each of these.
    pub volume_claim_templates: Vec<ClaimTemplate>,
    /// When those claims go.
    #[serde(rename = "persistentVolumeClaimRetentionPolicy")]
    pub retention: ClaimRetentionPolicy,
    pod_management_policy: Text,
    update_strategy: UpdateStrategy,
    ordinals: Ordinals,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpdateStrategy {
    r#type: Text,
    rolling_update: Option<StatefulRollingUpdate>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatefulRollingUpdate {
    max_unavailable: Option<IntOrPercent>,
    #[serde(deserialize_with = "count")]
    partition: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Ordinals {
    #[serde(deserialize_with = "count")]
    start: u32,
}

impl StatefulSetSpec {
    /// The numbers of the pods that it should have.
    pub fn ordinals(&self) -> std::ops::Range<u32> {
        self.ordinals.start..self.ordinals.start.saturating_add(self.replicas)
    }

    /// Whether each pod comes and goes only when those before it are available.
    pub fn is_ordered(&self) -> bool {
        self.pod_management_policy != "Parallel"
    }

    /// `RollingUpdate`, `OnDelete` or `Recreate`.
    pub fn strategy(&self) -> &Text {
        &self.update_strategy.r#type
    }

    /// The limit of a rolling update, where the server keeps that field.
    pub fn max_unavailable(&self) -> Option<&IntOrPercent> {
        self.update_strategy.rolling_update.as_ref()?.max_unavailable.as_ref()
    }

    /// How many of its first pods a rolling update leaves as they are, if it says.
    pub fn partition(&self) -> Option<u32> {
        self.update_strategy.rolling_update.as_ref().map(|it| it.partition)
    }
}

/// What a PersistentVolumeClaim is made from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ClaimTemplate {
    /// What a claim takes of its metadata.
    pub metadata: ClaimMetadata,
    /// Its spec, with every field.
    pub spec: Value,
}

/// The metadata of a [`ClaimTemplate`].
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimMetadata {
    /// The name of the pod's volume.
    pub name: Text,
    /// The claim's labels.
    pub labels: Labels,
    /// Its annotations.
    pub annotations: Annotations,
    /// Its finalizers.
    pub finalizers: Vec<Text>,
    /// Its owners, beside any that the retention policy adds.
    pub owner_references: Vec<OwnerReference>,
}

/// When a StatefulSet's claims are deleted.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimRetentionPolicy {
    when_deleted: Text,
    when_scaled: Text,
}

impl ClaimRetentionPolicy {
    /// Whether they go with the set.
    pub fn ends_with_set(&self) -> bool {
        self.when_deleted == "Delete"
    }

    /// Whether they go with a pod that the set no longer wants.
    pub fn ends_with_surplus_pod(&self) -> bool {
        self.when_scaled == "Delete"
    }
}

/// What is reported of a StatefulSet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatefulSetStatus {
    /// The generation that the report is about.
    pub observed_generation: i64,
    /// All its pods, also those that are being deleted.
    #[serde(deserialize_with = "count")]
    pub replicas: u32,
    /// Those that are ready.
    #[serde(deserialize_with = "count")]
    pub ready_replicas: u32,
    /// Those that are available.
    #[serde(deserialize_with = "count")]
    pub available_replicas: u32,
    /// Those of `current_revision` that are staying.
    #[serde(deserialize_with = "count")]
    pub current_replicas: u32,
    /// Those of `update_revision` that are staying.
    #[serde(deserialize_with = "count")]
    pub updated_replicas: u32,
    /// The revision that last rolled out in full.
    pub current_revision: Text,
    /// The revision of the present template.
    pub update_revision: Text,
    /// How often the name of a new revision was already taken.
    #[serde(deserialize_with = "optional_count", skip_serializing_if = "Option::is_none")]
    pub collision_count: Option<u32>,
}
