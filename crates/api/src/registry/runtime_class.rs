//! `node.k8s.io`: RuntimeClasses.

use std::collections::HashSet;

use super::Strategy;
use super::built_in::old_at;
use crate::attributes::Attributes;
use crate::validation::{FieldPath, format, metadata};

pub(super) const RUNTIME_CLASS: Strategy =
    Strategy { creates_on_update: true, needs_resource_version: true, validate, ..Strategy::PLAIN };

fn validate(class: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let [handler, scheduling] = ["handler", "scheduling"].map(|field| class.get(field));
    handler.conforms(format::dns_label);
    metadata::labels(&scheduling.get("nodeSelector"));
    let tolerations = scheduling.get("tolerations");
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
