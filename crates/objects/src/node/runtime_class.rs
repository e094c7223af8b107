//! The view of a RuntimeClass.

use serde::Deserialize;

use super::Toleration;
use crate::{Labels, ObjectMeta, impl_view};

/// A container runtime, and the nodes that have it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct RuntimeClass {
    /// Its metadata.
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    /// What admission adds to each of its pods.
    #[serde(default)]
    pub scheduling: Scheduling,
}

impl_view!(RuntimeClass);

/// What a RuntimeClass adds to its pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    pub(crate) node_selector: Labels,
    pub(crate) tolerations: Vec<Toleration>,
}
