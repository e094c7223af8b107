//! `coordination.k8s.io`: Leases.

use serde_json::Value;

use super::Strategy;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::FieldPath;

pub(super) const LEASE: Strategy = Strategy {
    creates_on_update: true,
    needs_resource_version: true,
    prepare,
    validate,
    ..Strategy::PLAIN
};

/// Coordinated leader election is behind a feature gate that is off.
fn prepare(lease: &mut Value, _: &Attributes<'_>) {
    lease["spec"].remove("strategy");
    lease["spec"].remove("preferredHolder");
}

fn validate(lease: &FieldPath<'_>, _: &Attributes<'_>) {
    let spec = lease.get("spec");
    let duration = spec.get("leaseDurationSeconds");
    duration.invalid_if(duration.exists() && duration.int() <= 0, "must be greater than 0");
    spec.get("leaseTransitions").not_negative();
}
