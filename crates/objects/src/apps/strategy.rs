//! The update strategies of Deployments and DaemonSets.

use serde::Deserialize;

use crate::{IntOrPercent, Text};

/// How a workload replaces its pods when its template changes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "WireStrategy")]
pub enum Strategy {
    /// A few at a time, within limits.
    RollingUpdate(RollingUpdate),
    /// Every old pod goes before a new one comes. For Deployments.
    Recreate,
    /// Only when someone deletes them. For DaemonSets, whose spec keeps the limits of a rolling update.
    OnDelete(RollingUpdate),
    /// A strategy of a newer Kubernetes.
    Unknown(Text),
}

impl Default for Strategy {
    fn default() -> Self {
        Self::Unknown(Text::default())
    }
}

/// The limits of a rolling update.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    /// How many pods there may be beyond those wanted.
    pub max_surge: IntOrPercent,
    /// How many of those wanted may be unavailable.
    pub max_unavailable: IntOrPercent,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireStrategy {
    r#type: Text,
    rolling_update: RollingUpdate,
}

impl From<WireStrategy> for Strategy {
    fn from(wire: WireStrategy) -> Self {
        match &*wire.r#type {
            "RollingUpdate" => Self::RollingUpdate(wire.rolling_update),
            "Recreate" => Self::Recreate,
            "OnDelete" => Self::OnDelete(wire.rolling_update),
            _ => Self::Unknown(wire.r#type),
        }
    }
}
