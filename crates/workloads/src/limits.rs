//! `maxSurge` and `maxUnavailable` as numbers of pods, for each kind that rolls.

use rollcall_objects::Rounding;
use rollcall_objects::apps::{DeploymentSpec, StatefulSetSpec, Strategy};

use crate::invalid::Invalid;

/// Counts of pods are signed 32-bit fields.
pub(crate) const LARGEST_COUNT: u32 = i32::MAX.unsigned_abs();

/// How far a rollout may stray from the wanted number of pods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RollingLimits {
    /// How many pods are wanted.
    pub replicas: u32,
    /// How many more there may be.
    pub max_surge: u32,
    /// How many of those wanted may be unavailable.
    pub max_unavailable: u32,
}

impl RollingLimits {
    /// With 10 replicas, 25% allows a surge of 3 and 2 unavailable: both round towards more pods.
    pub fn of_deployment(spec: &DeploymentSpec) -> Result<Self, Invalid> {
        let replicas = spec.replicas;
        if spec.strategy == Strategy::Recreate {
            return Ok(Self { replicas, max_surge: 0, max_unavailable: 0 });
        }
        let limits = Self::resolve(&spec.strategy, replicas, Rounding::Down)?;
        Ok(Self { max_unavailable: limits.max_unavailable.min(replicas), ..limits })
    }

    /// For so many nodes, or none under `OnDelete`. Both percentages round up.
    pub fn of_daemon_set(strategy: &Strategy, nodes: u32) -> Result<Option<Self>, Invalid> {
        let is_rolling = !matches!(strategy, Strategy::OnDelete(_));
        is_rolling.then(|| Self::resolve(strategy, nodes, Rounding::Up)).transpose()
    }

    /// A StatefulSet has no surge. Its percentage rounds down, but never to 0.
    pub fn of_stateful_set(spec: &StatefulSetSpec) -> Result<Self, Invalid> {
        let limit = spec.max_unavailable().map(|limit| limit.of(spec.replicas, Rounding::Down));
        let max_unavailable = limit.transpose()?.unwrap_or(1).max(1);
        Ok(Self { replicas: spec.replicas, max_surge: 0, max_unavailable })
    }

    /// The most pods that there may be.
    pub(crate) fn max_pods(self) -> u32 {
        self.replicas.saturating_add(self.max_surge).min(LARGEST_COUNT)
    }

    pub(crate) fn min_available(self) -> u32 {
        self.replicas.saturating_sub(self.max_unavailable)
    }

    fn resolve(strategy: &Strategy, replicas: u32, unavailable: Rounding) -> Result<Self, Invalid> {
        let limits = match strategy {
            Strategy::RollingUpdate(limits) => limits,
            Strategy::Recreate => return Err(Invalid::Strategy("Recreate".into())),
            Strategy::OnDelete(_) => return Err(Invalid::Strategy("OnDelete".into())),
            Strategy::Unknown(name) => return Err(Invalid::Strategy(name.clone())),
        };
        let max_surge = limits.max_surge.of(replicas, Rounding::Up)?;
        // If both came to 0, no pod could ever be replaced.
        let least = u32::from(max_surge == 0 && replicas > 0);
        let max_unavailable = limits.max_unavailable.of(replicas, unavailable)?.max(least);
        Ok(Self { replicas, max_surge, max_unavailable })
    }
}
