//! The views of claims, volumes and storage classes.

use serde::{Deserialize, Serialize};

use crate::pod::ResourceRequirements;
use crate::{Kind, LabelSelector, ObjectMeta, ResourceList, Source, Text, impl_view};

/// PersistentVolumeClaims.
pub const CLAIMS: Source<PersistentVolumeClaim> = Source::new(Kind::PERSISTENT_VOLUME_CLAIM);
/// Only their metadata, which is all that a StatefulSet needs.
pub const CLAIM_METADATA: Source<ObjectMeta> = Source::new(Kind::PERSISTENT_VOLUME_CLAIM);
/// PersistentVolumes.
pub const VOLUMES: Source<PersistentVolume> = Source::new(Kind::PERSISTENT_VOLUME);
/// StorageClasses.
pub const STORAGE_CLASSES: Source<StorageClass> = Source::new(Kind::STORAGE_CLASS);

/// A request for storage.
pub type PersistentVolumeClaim = Storage<ClaimSpec>;
/// A piece of storage.
pub type PersistentVolume = Storage<VolumeSpec>;

/// The shape that claims and volumes share.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Storage<Spec> {
    /// Its metadata.
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    /// What is asked for.
    pub spec: Spec,
    /// What was last reported.
    pub status: StorageStatus,
}

/// What a claim asks for. The fields are those of the API.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct ClaimSpec {
    pub access_modes: Vec<Text>,
    pub resources: ResourceRequirements,
    pub selector: Option<LabelSelector>,
    pub storage_class_name: Text,
    pub volume_mode: Text,
    pub volume_name: Option<Text>,
}

/// The status of a claim. A volume's has only the phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct StorageStatus {
    pub phase: Text,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub access_modes: Vec<Text>,
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub capacity: ResourceList,
}

/// What a volume offers.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct VolumeSpec {
    pub access_modes: Vec<Text>,
    pub capacity: ResourceList,
    pub claim_ref: Option<ClaimReference>,
    pub persistent_volume_reclaim_policy: Text,
    pub storage_class_name: Text,
    pub volume_mode: Text,
}

/// The claim of a volume. Without a UID, it only reserves the volume for a claim of that name.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct ClaimReference {
    pub namespace: Text,
    pub name: Text,
    pub uid: Option<Text>,
}

/// A way to provision volumes.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct StorageClass {
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    pub provisioner: Text,
    pub reclaim_policy: Text,
}

impl_view!(PersistentVolumeClaim);
impl_view!(PersistentVolume);
impl_view!(StorageClass);
