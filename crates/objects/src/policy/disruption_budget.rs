//! The view of a PodDisruptionBudget.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::count::count;
use crate::{Conditions, IntOrPercent, LabelSelector, Text, Time, Workload, WorkloadSpec};

/// A limit on how many of some pods may be evicted.
pub type PodDisruptionBudget = Workload<DisruptionBudgetSpec, DisruptionBudgetStatus>;

impl WorkloadSpec for DisruptionBudgetSpec {}

/// What a PodDisruptionBudget asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DisruptionBudgetSpec {
    /// Which pods it guards. An empty one takes all, and an absent one none.
    pub selector: Option<LabelSelector>,
    /// How many must stay healthy.
    pub min_available: Option<IntOrPercent>,
    /// Or else, how many may be unhealthy.
    pub max_unavailable: Option<IntOrPercent>,
}

impl DisruptionBudgetSpec {
    /// The limit, if it is of the sizes of the pods' owners. A plain minimum is not.
    pub fn share_of_owners(&self) -> Option<&IntOrPercent> {
        let percentage =
            self.min_available.as_ref().filter(|limit| matches!(limit, IntOrPercent::Percent(_)));
        self.max_unavailable.as_ref().or(percentage)
    }
}

/// What is reported of a PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DisruptionBudgetStatus {
    /// The generation that the report is about.
    pub observed_generation: i64,
    /// Pods whose eviction the server has granted, and when, until they are seen to go.
    #[serde(deserialize_with = "times")]
    pub disrupted_pods: BTreeMap<Text, Time>,
    /// How many more may be evicted.
    #[serde(deserialize_with = "count")]
    pub disruptions_allowed: u32,
    /// Pods that are ready and staying.
    #[serde(deserialize_with = "count")]
    pub current_healthy: u32,
    /// How many of those there must be.
    #[serde(deserialize_with = "count")]
    pub desired_healthy: u32,
    /// How many pods there should be.
    #[serde(deserialize_with = "count")]
    pub expected_pods: u32,
    /// Its conditions, and those of others.
    pub conditions: Conditions,
}

/// Go writes its zero time as null, and that is long ago.
fn times<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Text, Time>, D::Error> {
    let times = BTreeMap::<Text, Option<Time>>::deserialize(deserializer)?;
    Ok(times.into_iter().map(|(pod, time)| (pod, time.unwrap_or_default())).collect())
}
