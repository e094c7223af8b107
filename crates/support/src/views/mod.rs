//! The views that several supporting controllers share. Each is decoded only if one is on.

mod kubelet_pod;
mod metadata;

pub(crate) use kubelet_pod::{KUBELET_PODS, KubeletPod, StatusSummary};
pub(crate) use metadata::{PartialObjectMetadata, metadata_of};
