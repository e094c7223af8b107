//! The views of disruption budgets and quotas.

mod disruption_budget;
mod quota_usage;
mod resource_quota;

pub use disruption_budget::{DisruptionBudgetSpec, DisruptionBudgetStatus, PodDisruptionBudget};
pub use quota_usage::{
    ClaimUsage, DeviceUsage, ObjectCount, ServiceUsage, Usage, is_resource_claim,
};
pub use resource_quota::ResourceQuota;

use crate::{Kind, Source};

/// PodDisruptionBudgets.
pub const DISRUPTION_BUDGETS: Source<PodDisruptionBudget> =
    Source::new(Kind::POD_DISRUPTION_BUDGET);
/// ResourceQuotas.
pub const RESOURCE_QUOTAS: Source<ResourceQuota> = Source::new(Kind::RESOURCE_QUOTA);
