//! `flowcontrol.apiserver.k8s.io`: the configuration of API Priority and Fairness.

pub(super) mod flow_schema;
pub(super) mod priority_level;

use super::Strategy;
use super::built_in::{keep_metadata, not_enforced};
use crate::attributes::Attributes;
use crate::validation::FieldPath;

const SHARED: Strategy = Strategy {
    has_generation: true,
    warnings: |_, _| not_enforced("flow schemas and priority levels", "queues no request by them"),
    ..Strategy::PLAIN
};

/// A real server relies on the objects of two names, so their specs never change.
fn keep_if_mandatory(spec: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let name = &*attributes.key.name;
    spec.invalid_if(
        matches!(name, "exempt" | "catch-all") && spec.differs_from(attributes.old_spec()),
        format_args!("spec of '{name}' must equal the fixed value"),
    );
}

pub(super) const STATUS: Strategy = Strategy {
    prepare: keep_metadata,
    validate: |object, _| {
        let status = object.get("status");
        status.get("conditions").distinct_by("type");
        for condition in status.get("conditions").items() {
            condition.get("type").require();
        }
    },
    ..Strategy::PLAIN
};
