//! IngressClasses.

use serde_json::Value;

use super::typed_reference;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::old_at;
use crate::validation::{FieldPath, format, metadata};

pub(in crate::registry) const INGRESS_CLASS: Strategy =
    Strategy { has_generation: true, set_defaults, validate, ..Strategy::PLAIN };

fn set_defaults(class: &mut Value) {
    if let Some(parameters) = class.pointer_mut("/spec/parameters") {
        parameters.fill("scope", "Cluster");
    }
}

fn validate(class: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = class.get("spec");
    let controller = spec.get("controller");
    controller.immutable(old_at(attributes, "/spec/controller"));
    controller.at_most_bytes(controller.text().len(), 250);
    metadata::domain_prefixed_path(&controller);
    let Some(parameters) = spec.present("parameters") else { return };
    typed_reference(&parameters);
    let (scope, namespace) = (parameters.get("scope"), parameters.get("namespace"));
    match (scope.text(), namespace.exists()) {
        ("Namespace", true) => namespace.conforms(format::dns_label),
        ("Namespace", false) => namespace.missing("`parameters.scope` is set to 'Namespace'"),
        ("Cluster", true) => namespace.forbidden("`parameters.scope` is set to 'Cluster'"),
        _ => scope.one_of(&["Cluster", "Namespace"]),
    }
}
