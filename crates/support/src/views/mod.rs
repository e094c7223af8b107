//! The views that several supporting controllers share. Each is decoded only if one is on.

mod assumptions;
mod indexes;
mod kubelet_pod;
mod metadata;

pub use assumptions::kind_and_name;
pub(crate) use assumptions::{ASSUMPTIONS, is_assumed};
pub(crate) use indexes::{OfClaim, OnNode, Unbound, volumes_for};
pub(crate) use kubelet_pod::{CONFIG_ERROR, KUBELET_PODS, KubeletPod, StatusSummary};
pub(crate) use metadata::{PartialObjectMetadata, metadata_of};
