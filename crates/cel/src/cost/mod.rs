//! Kubernetes' model of cost: estimated when a rule is defined, and metered when it runs.

mod estimate;
mod meter;
mod path;
mod tariff;

pub(crate) use estimate::estimate;
pub(crate) use meter::Meter;
pub(crate) use tariff::Tariff;

/// The cost of making a list, and a map.
pub(crate) const LIST: u64 = 10;
pub(crate) const MAP: u64 = 30;

/// Bounds on the length of a string, a list or a map.
#[derive(Clone, Copy, Debug)]
struct Size {
    min: u64,
    max: u64,
}

impl Size {
    const UNKNOWN: Self = Self::up_to(u64::MAX);

    const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    fn exactly(size: usize) -> Self {
        Self { min: size as u64, max: size as u64 }
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}
