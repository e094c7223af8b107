//! The status of the kinds that keep pods running.

use rollcall_objects::Kind;
use serde_json::Value;

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::FieldPath;

/// The counts of a part of the replicas. Each kind has some of them.
const PARTS: [&str; 5] = [
    "fullyLabeledReplicas",
    "updatedReplicas",
    "readyReplicas",
    "currentReplicas",
    "availableReplicas",
];

pub(super) fn prepare(object: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    if attributes.kind == Kind::DEPLOYMENT {
        object["metadata"].set("labels", old["metadata"]["labels"].clone());
    }
    let is_enabled = attributes.state.config.alpha_features.of_workloads;
    if !is_enabled && old["status"].get("terminatingReplicas").is_none() {
        object["status"].remove("terminatingReplicas");
    }
}

pub(super) fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let status = root.get("status");
    let numbers = status.value.entries().filter(|(_, value)| value.is_number());
    numbers.for_each(|(name, _)| status.get(name).not_negative());
    let exceeds = |part: &str, whole: &str, name: &str| {
        if status.get(part).int() > status.get(whole).int() {
            status.get(part).invalid_showing(
                status.get(part).int(),
                format_args!("cannot be greater than {name}"),
            );
        }
    };
    if attributes.kind != Kind::DAEMON_SET {
        let fields =
            attributes.kind.message().and_then(|object| object.field("status")?.shape.message());
        let parts =
            PARTS.iter().filter(|part| fields.is_some_and(|fields| fields.field(part).is_some()));
        parts.for_each(|part| exceeds(part, "replicas", "status.replicas"));
        let ready = if attributes.kind == Kind::STATEFUL_SET {
            "status.readyReplicas"
        } else {
            "readyReplicas"
        };
        exceeds("availableReplicas", "readyReplicas", ready);
    }
    let collisions = status.get("collisionCount");
    let before = attributes.old.and_then(|old| old["status"]["collisionCount"].as_i64());
    if collisions.value.as_i64() < before {
        collisions.invalid_showing(collisions.value.int(), "cannot be decremented");
    }
}
