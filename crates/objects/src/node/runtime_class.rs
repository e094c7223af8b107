//! The view of a RuntimeClass.

use serde::Deserialize;

use crate::pod::Scheduling;
use crate::{ObjectMeta, impl_view};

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
