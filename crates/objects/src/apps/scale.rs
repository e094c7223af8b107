//! The `scale` subresource of any kind.

use serde::Deserialize;

use crate::ObjectMeta;
use crate::count::count;

/// The size of a workload.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Scale {
    /// The workload's name and UID.
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    #[serde(default)]
    spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(deserialize_with = "count")]
    replicas: u32,
}

impl Scale {
    /// How many pods the workload asks for.
    pub fn replicas(&self) -> u32 {
        self.spec.replicas
    }
}
