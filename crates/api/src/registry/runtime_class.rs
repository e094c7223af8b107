//! `node.k8s.io`: RuntimeClasses.

use std::collections::HashSet;

use serde_json::Value;

use super::built_in::old_at;
use super::{Strategy, pod};
use crate::Fields;
use crate::attributes::Attributes;
use crate::validation::{FieldPath, format, metadata};

pub(super) const RUNTIME_CLASS: Strategy = Strategy {
    creates_on_update: true,
    needs_resource_version: true,
    validate,
    warnings,
    ..Strategy::PLAIN
};

fn validate(class: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let [handler, overhead, scheduling] =
        ["handler", "overhead", "scheduling"].map(|field| class.get(field));
    handler.conforms(format::dns_label);
    pod::resources::overhead(&overhead.with_value(&overhead.value["podFixed"]));
    metadata::labels(&scheduling.get("nodeSelector"));
    let tolerations = scheduling.get("tolerations");
    // The real server names the field twice.
    pod::scheduling::tolerations(&tolerations.get("tolerations").with_value(tolerations.value));
    let mut seen = HashSet::new();
    for toleration in tolerations.items() {
        if !seen
            .insert(["key", "operator", "value", "effect"].map(|field| &toleration.value[field]))
        {
            toleration.duplicate();
        }
    }
    handler.immutable(old_at(attributes, "/handler"));
}

fn warnings(class: &Value, _: &Attributes<'_>) -> Vec<String> {
    let labels = class["scheduling"]["nodeSelector"].entries();
    let advice = labels.filter_map(|(key, _)| pod::warnings::deprecated_node_label(key));
    advice.map(|advice| format!("scheduling.nodeSelector: {advice}")).collect()
}
