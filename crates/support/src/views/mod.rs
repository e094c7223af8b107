//! The views that several supporting controllers share. Each is decoded only if one is on.

mod hosted_pod;
mod metadata;

pub(crate) use hosted_pod::{HOSTED_PODS, HostedPod, StatusSummary};
pub(crate) use metadata::{PartialObjectMetadata, metadata_of};
