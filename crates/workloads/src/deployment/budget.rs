//! How far a rollout may stray from the wanted number of pods.

use rollcall_objects::Rounding;
use rollcall_objects::apps::{DeploymentSpec, Strategy};

use crate::common::Invalid;

/// Counts of pods are signed 32-bit fields.
pub(super) const LARGEST_COUNT: u32 = i32::MAX.unsigned_abs();

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Budget {
    pub(super) replicas: u32,
    pub(super) max_surge: u32,
    pub(super) max_unavailable: u32,
}

impl Budget {
    /// With 10 replicas, 25% allows a surge of 3 and 2 unavailable: both round towards more pods.
    pub(super) fn of(spec: &DeploymentSpec) -> Result<Self, Invalid> {
        let replicas = spec.replicas;
        let limits = match &spec.strategy {
            Strategy::RollingUpdate(limits) => limits,
            Strategy::Recreate => return Ok(Self { replicas, max_surge: 0, max_unavailable: 0 }),
            Strategy::OnDelete => return Err(Invalid::Strategy("OnDelete".into())),
            Strategy::Unknown(name) => return Err(Invalid::Strategy(name.clone())),
        };
        let max_surge = limits.max_surge.of(replicas, Rounding::Up)?;
        let max_unavailable = limits.max_unavailable.of(replicas, Rounding::Down)?;
        // If both came to 0, no pod could ever be replaced.
        let max_unavailable = if max_surge == 0 { max_unavailable.max(1) } else { max_unavailable };
        Ok(Self { replicas, max_surge, max_unavailable: max_unavailable.min(replicas) })
    }

    /// The bound on the sum of the ReplicaSets' sizes.
    pub(super) fn max_pods(self) -> u32 {
        self.replicas.saturating_add(self.max_surge).min(LARGEST_COUNT)
    }

    pub(super) fn min_available(self) -> u32 {
        self.replicas - self.max_unavailable
    }
}
