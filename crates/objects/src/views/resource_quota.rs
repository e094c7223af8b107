//! The view of a ResourceQuota.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Meta, Quantity, Text, WireMeta, impl_view};

/// An amount of each resource.
pub type Resources = BTreeMap<Text, Quantity>;

/// A namespace's limits and usage as admission sees them, which is in the quota's status.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct ResourceQuota {
    /// Its metadata.
    pub meta: Meta,
    /// The limits in force.
    pub hard: Resources,
    /// What is taken.
    pub used: Resources,
}

impl_view!(ResourceQuota);

impl ResourceQuota {
    /// Whether it might now admit something that `before` refused.
    pub fn is_looser_than(&self, before: &Self) -> bool {
        // Until a resource's usage is known, admission refuses everything that needs it.
        let fell = |(name, used)| before.used.get(name).is_none_or(|before| used < before);
        self.hard != before.hard || self.used.iter().any(fell)
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: WireMeta,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    hard: Resources,
    used: Resources,
}

impl From<Wire> for ResourceQuota {
    fn from(Wire { metadata, status }: Wire) -> Self {
        Self { meta: metadata.meta(), hard: status.hard, used: status.used }
    }
}
