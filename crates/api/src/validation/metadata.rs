//! Names, labels, annotations, owners and finalizers.

use rollcall_objects::{Kind, names};
use serde_json::{Value, json};

use super::FieldPath;
use crate::Fields;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;
const NAME_RULE: &str = "name part must consist of at most 63 alphanumeric characters, '-', '_' or '.', must start and end with an alphanumeric character, and may follow a DNS subdomain and '/'";
const VALUE_RULE: &str = "a valid label must be an empty string or consist of at most 63 alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character";

pub(crate) fn check(kind: Kind, metadata: &FieldPath<'_>, old: Option<&Value>) {
    name(kind, &metadata.get("name"));
    labels(&metadata.get("labels"));
    annotations(&metadata.get("annotations"));

    let owners = metadata.get("ownerReferences");
    for owner in owners.items() {
        for field in ["apiVersion", "kind", "name", "uid"] {
            owners
                .get(field)
                .with_value(&json!(""))
                .invalid_if(!owner.get(field).is_set(), "must not be empty");
        }
    }
    let controllers = owners.items().filter(|owner| owner.value["controller"] == true).count();
    owners.invalid_if(controllers > 1, "Only one reference can have Controller set to true");

    let finalizers = metadata.get("finalizers");
    for finalizer in finalizers.value.items() {
        finalizers
            .with_value(finalizer)
            .invalid_if(!names::is_qualified(finalizer.text()), NAME_RULE);
        let is_too_late = old.is_some_and(|old| {
            old["deletionTimestamp"].is_string() && !old["finalizers"].items().contains(finalizer)
        });
        finalizers.forbid_if(
            is_too_late,
            "no new finalizers can be added if the object is being deleted",
        );
    }
}

fn name(kind: Kind, name: &FieldPath<'_>) {
    let text = name.text();
    let is_free_form = kind == Kind::EVENT
        || matches!(kind.name(), "PodDisruptionBudget" | "IPAddress")
        || matches!(kind.group(), "rbac.authorization.k8s.io" | "certificates.k8s.io");
    match kind {
        _ if text.is_empty() => name.missing("name or generateName is required"),
        _ if is_free_form => name.invalid_if(
            text.contains(['/', '%']) || text == "." || text == "..",
            "may not be '.' or '..', or contain '/' or '%'",
        ),
        Kind::NAMESPACE | Kind::STATEFUL_SET => drop(name.dns_label()),
        Kind::SERVICE => {
            let is_valid = names::is_dns_label(text) && text.starts_with(char::is_alphabetic);
            name.invalid_if(!is_valid, "a DNS-1035 label must consist of at most 63 lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character");
        }
        Kind::CRON_JOB if text.len() > 52 => name.invalid("must be no more than 52 characters"),
        _ => name.dns_subdomain(),
    }
}

pub(crate) fn labels(labels: &FieldPath<'_>) {
    for (key, value) in labels.value.entries() {
        if !names::is_qualified(key) {
            labels.with_value(&json!(key)).invalid(NAME_RULE);
        }
        labels.with_value(value).invalid_if(!names::is_label_value(value.text()), VALUE_RULE);
    }
}

pub(crate) fn annotations(annotations: &FieldPath<'_>) {
    for (key, _) in
        annotations.value.entries().filter(|(key, _)| !names::is_qualified(&key.to_lowercase()))
    {
        annotations.with_value(&json!(key)).invalid(NAME_RULE);
    }
    let size = annotations.value.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    annotations.at_most_bytes(size, MAX_ANNOTATION_BYTES);
}

pub(crate) fn selector(selector: &FieldPath<'_>) {
    labels(&selector.get("matchLabels"));
    requirements(&selector.get("matchExpressions"), false);
}

/// Only requirements of nodes may compare numbers.
pub(crate) fn requirements(list: &FieldPath<'_>, is_for_nodes: bool) {
    for test in list.items() {
        let (key, operator, values) = (test.get("key"), test.get("operator"), test.get("values"));
        match operator.text() {
            "In" | "NotIn" if !values.is_set() => {
                values.missing("must be specified when `operator` is 'In' or 'NotIn'")
            }
            "In" | "NotIn" => {}
            "Exists" | "DoesNotExist" => values.forbid_if(
                values.is_set(),
                "may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
            ),
            "Gt" | "Lt" if is_for_nodes && values.items().count() != 1 => {
                values.missing("must be specified single value when `operator` is 'Lt' or 'Gt'")
            }
            _ => operator.invalid_if(!is_for_nodes, "not a valid selector operator"),
        }
        key.invalid_if(!names::is_qualified(key.text()), NAME_RULE);
    }
}
