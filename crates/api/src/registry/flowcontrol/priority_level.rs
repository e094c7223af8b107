//! PriorityLevelConfigurations.

use serde_json::Value;

use super::{SHARED, keep_if_mandatory};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::FieldPath;

const MAX_QUEUES: i64 = 10_000_000;
/// A hand of queues is dealt from one hash.
const MAX_HASH_BITS: f64 = 60.0;

pub(in crate::registry) const PRIORITY_LEVEL: Strategy =
    Strategy { set_defaults, validate, ..SHARED };

fn set_defaults(level: &mut Value) {
    for (pointer, shares) in [("/spec/exempt", 0), ("/spec/limited", 30)] {
        if let Some(limits) = level.pointer_mut(pointer) {
            limits.fill("nominalConcurrencyShares", shares);
            limits.fill("lendablePercent", 0);
        }
    }
    let Some(queuing) = level.pointer_mut("/spec/limited/limitResponse/queuing") else { return };
    for (field, default) in [("handSize", 8), ("queues", 64), ("queueLengthLimit", 50)] {
        if queuing[field] == 0 {
            queuing.set(field, default);
        }
    }
}

fn validate(level: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = level.get("spec");
    let [level_type, limited, exempt] = ["type", "limited", "exempt"].map(|field| spec.get(field));
    level_type.invalid_if(
        (&*attributes.key.name == "exempt") != (level_type.text() == "Exempt"),
        "must be 'Exempt' if and only if `name` is 'exempt'",
    );
    match level_type.text() {
        "Exempt" => {
            limited.forbid_if(limited.exists(), "must be nil if the type is not Limited");
            shares(&exempt);
        }
        "Limited" => {
            keep_if_mandatory(&spec, attributes);
            exempt.forbid_if(exempt.exists(), "must be nil if the type is Limited");
            if limited.require_saying("must not be empty when type is Limited").exists() {
                shares(&limited);
                limit_response(&limited.get("limitResponse"));
            }
        }
        _ => level_type.one_of(&["Exempt", "Limited"]),
    }
}

fn shares(limits: &FieldPath<'_>) {
    let (nominal, borrowed) =
        (limits.get("nominalConcurrencyShares"), limits.get("borrowingLimitPercent"));
    nominal.invalid_if(nominal.int() < 0, "must be a non-negative integer");
    limits.get("lendablePercent").within(0..=100);
    borrowed.invalid_if(borrowed.int() < 0, "if specified, must be a non-negative integer");
}

fn limit_response(response: &FieldPath<'_>) {
    let (response_type, queuing) = (response.get("type"), response.get("queuing"));
    match (response_type.text(), queuing.exists()) {
        ("Reject", true) => {
            queuing.forbidden("must be nil if limited.limitResponse.type is not Limited")
        }
        ("Queue", false) => {
            queuing.missing("must not be empty if limited.limitResponse.type is Limited")
        }
        ("Queue", true) => queues(&queuing),
        _ => response_type.one_of(&["Queue", "Reject"]),
    }
}

fn queues(queuing: &FieldPath<'_>) {
    let fields = ["queueLengthLimit", "queues", "handSize"].map(|field| queuing.get(field));
    fields.iter().for_each(|number| number.invalid_if(number.int() <= 0, "must be positive"));
    let [_, queues, hand] = fields;
    let (count, size) = (queues.int(), hand.int());
    queues.invalid_if(count > MAX_QUEUES, format_args!("must not be greater than {MAX_QUEUES}"));
    if size > count.max(0) {
        hand.invalid(format_args!("should not be greater than queues ({count})"));
    } else if size > 0 && (count as f64).log2() * size as f64 > MAX_HASH_BITS {
        hand.invalid(format_args!(
            "required entropy bits of deckSize {count} and handSize {size} should not be greater than {MAX_HASH_BITS}"
        ));
    }
}
