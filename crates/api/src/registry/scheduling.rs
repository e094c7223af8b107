//! `scheduling.k8s.io`: PriorityClasses.

use super::Strategy;
use super::built_in::old_at;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::FieldPath;

const MAX_USER_PRIORITY: i64 = 1_000_000_000;
const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

pub(super) const PRIORITY_CLASS: Strategy = Strategy {
    has_generation: true,
    set_defaults: |class| class.fill("preemptionPolicy", "PreemptLowerPriority"),
    validate,
    ..Strategy::PLAIN
};

fn validate(class: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (value, policy, name) =
        (class.get("value"), class.get("preemptionPolicy"), &*attributes.key.name);
    if attributes.old.is_some() {
        value.forbid_if(
            value.differs_from(old_at(attributes, "/value")),
            "may not be changed in an update.",
        );
        return policy.immutable(old_at(attributes, "/preemptionPolicy"));
    }
    if !name.starts_with("system-") {
        let rule =
            format_args!("maximum allowed value of a user defined priority is {MAX_USER_PRIORITY}");
        value.forbid_if(value.int() > MAX_USER_PRIORITY, rule);
    } else if let Some(fault) = why_not_a_system_class(name, class) {
        class.get("metadata.name").forbidden(format_args!(
            "priority class names with 'system-' prefix are reserved for system use only. error: {fault}"
        ));
    }
    policy.require_one_of(&["PreemptLowerPriority", "Never"]);
}

fn why_not_a_system_class(name: &str, class: &FieldPath<'_>) -> Option<String> {
    match SYSTEM_CLASSES.iter().find(|(known, _)| *known == name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some((_, value)) if class.value["value"] != *value => {
            Some(format!("value of {name} PriorityClass must be {value}"))
        }
        Some(_) => class
            .present("globalDefault")
            .map(|_| format!("globalDefault of {name} PriorityClass must be false")),
    }
}
