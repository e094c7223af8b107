//! `flowcontrol.apiserver.k8s.io`: the configuration of API Priority and Fairness.

pub(super) mod flow_schema;
pub(super) mod priority_level;

use super::Strategy;
use super::built_in::{keep_metadata, not_enforced};

const SHARED: Strategy = Strategy {
    has_generation: true,
    warnings: |_, _| not_enforced("flow schemas and priority levels", "queues no request by them"),
    ..Strategy::PLAIN
};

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
