//! Namespaces, with their `status` and `finalize` subresources.

use serde_json::{Value, json};

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{FieldPath, format, metadata};

pub(in crate::registry) const NAMESPACE: Strategy = Strategy {
    returns_deleted_object: true,
    set_defaults,
    prepare,
    validate: |namespace, _| {
        let spec = namespace.get("spec");
        let list = spec.get("finalizers");
        list.value.items().iter().for_each(|name| finalizer(&list.with_value(name)));
    },
    ..Strategy::PLAIN
};

pub(in crate::registry) const STATUS: Strategy =
    Strategy { validate: validate_status, ..Strategy::PLAIN };

pub(in crate::registry) const FINALIZE: Strategy = Strategy {
    prepare: |namespace, attributes| {
        namespace.set("status", attributes.old.map(|old| old["status"].clone()));
    },
    validate: |namespace, _| {
        namespace.get("spec").get("finalizers").items().for_each(|name| finalizer(&name));
    },
    ..Strategy::PLAIN
};

fn set_defaults(namespace: &mut Value) {
    namespace["status"].fill("phase", "Active");
    if let Some(name) = namespace["metadata"].get("name").cloned() {
        namespace["metadata"].fill("labels", json!({}));
        namespace["metadata"]["labels"].set("kubernetes.io/metadata.name", name);
    }
}

fn prepare(namespace: &mut Value, attributes: &Attributes<'_>) {
    // By now it has a name, even if that is generated.
    set_defaults(namespace);
    let finalizers = match attributes.old_spec() {
        Some(old) => old["finalizers"].clone(),
        None => {
            let (given, own) = (namespace["spec"]["finalizers"].items(), json!("kubernetes"));
            given.iter().chain((!given.contains(&own)).then_some(&own)).cloned().collect()
        }
    };
    namespace["spec"].set("finalizers", finalizers);
}

fn finalizer(name: &FieldPath<'_>) {
    name.conforms(format::qualified_name);
    metadata::standard_or_qualified_finalizer(name);
}

fn validate_status(namespace: &FieldPath<'_>, _: &Attributes<'_>) {
    let (expected, condition) = match namespace.value["metadata"].get("deletionTimestamp") {
        None => ("Active", "empty"),
        Some(_) => ("Terminating", "not empty"),
    };
    let phase = &namespace.value["status"]["phase"];
    namespace.get("status.Phase").with_value(phase).invalid_if(
        phase != expected,
        format_args!("may only be '{expected}' if `deletionTimestamp` is {condition}"),
    );
}
