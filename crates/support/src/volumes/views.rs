//! Claims, volumes and storage classes, as far as binding goes.

use rollcall_objects::{Kind, Meta, Resources, Selector, Source, Text, impl_view};
use serde::{Deserialize, Serialize};

pub(super) const CLAIMS: Source<Claim> = Source::new(Kind::PERSISTENT_VOLUME_CLAIM);
pub(super) const VOLUMES: Source<Volume> = Source::new(Kind::PERSISTENT_VOLUME);
pub(super) const CLASSES: Source<Class> = Source::new(Kind::STORAGE_CLASS);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Claim {
    #[serde(rename = "metadata")]
    pub(super) meta: Meta,
    pub(super) spec: ClaimSpec,
    pub(super) status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaimSpec {
    pub(super) access_modes: Vec<Text>,
    pub(super) resources: Requests,
    pub(super) selector: Option<Selector>,
    pub(super) storage_class_name: Text,
    pub(super) volume_mode: Text,
    pub(super) volume_name: Option<Text>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Requests {
    pub(super) requests: Resources,
}

/// A volume's has only the phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) phase: Text,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) access_modes: Vec<Text>,
    #[serde(skip_serializing_if = "Resources::is_empty")]
    pub(super) capacity: Resources,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Volume {
    #[serde(rename = "metadata")]
    pub(super) meta: Meta,
    pub(super) spec: VolumeSpec,
    pub(super) status: Status,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct VolumeSpec {
    pub(super) access_modes: Vec<Text>,
    pub(super) capacity: Resources,
    pub(super) claim_ref: Option<ClaimReference>,
    pub(super) persistent_volume_reclaim_policy: Text,
    pub(super) storage_class_name: Text,
    pub(super) volume_mode: Text,
}

/// Without a UID, it only reserves the volume for a claim of that name.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct ClaimReference {
    pub(super) namespace: Text,
    pub(super) name: Text,
    pub(super) uid: Option<Text>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Class {
    #[serde(rename = "metadata")]
    pub(super) meta: Meta,
    pub(super) provisioner: Text,
    pub(super) reclaim_policy: Text,
}

impl_view!(Claim);
impl_view!(Volume);
impl_view!(Class);
