//! `policy`: PodDisruptionBudgets.

use super::Strategy;
use crate::attributes::Attributes;
use crate::validation::{FieldPath, int_or_percent, metadata};

pub(super) const DISRUPTION_BUDGET: Strategy =
    Strategy { has_generation: true, needs_resource_version: true, validate, ..Strategy::PLAIN };

pub(super) const STATUS: Strategy = Strategy { validate: validate_status, ..DISRUPTION_BUDGET };

fn validate(budget: &FieldPath<'_>, _: &Attributes<'_>) {
    let spec = budget.get("spec");
    let limits = ["minAvailable", "maxUnavailable"].map(|field| spec.get(field));
    spec.invalid_if(
        limits.iter().all(FieldPath::exists),
        "minAvailable and maxUnavailable cannot be both set",
    );
    limits.iter().for_each(int_or_percent::check_share);
    metadata::selector(&spec.get("selector"));
    spec.get("unhealthyPodEvictionPolicy").one_of_if_present(&["AlwaysAllow", "IfHealthyBudget"]);
}

fn validate_status(budget: &FieldPath<'_>, _: &Attributes<'_>) {
    let status = budget.get("status");
    metadata::conditions(&status.get("conditions"));
    for field in ["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"] {
        status.get(field).not_negative();
    }
}
