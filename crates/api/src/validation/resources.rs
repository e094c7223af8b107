//! The names and amounts of compute resources.

use rollcall_objects::Quantity;

use super::{FieldPath, Quoted, format};
use crate::json::quantity;

const COUNTED: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

fn is_extended(name: &str) -> bool {
    !is_native(name)
        && !name.starts_with("requests.")
        && format::qualified_name(&format!("requests.{name}")).is_empty()
}

/// Whether a request may be less than its limit.
pub(crate) fn is_overcommittable(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

fn is_compute(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
}

/// Whether Kubernetes itself defines it, for a container, a claim or a quota.
pub(crate) fn is_standard(name: &str) -> bool {
    let requested = name.strip_prefix("requests.").unwrap_or(name);
    is_compute(requested)
        || is_huge_pages(requested)
        || requested == "storage"
        || name.strip_prefix("limits.").is_some_and(is_compute)
        || COUNTED.contains(&name)
}

/// The key of any list of resources. `path` is that of the entry.
pub(crate) fn name(path: &FieldPath<'_>, name: &str) {
    let is_qualified = path.passes(|| path.text_conforms(name, format::qualified_name));
    if is_qualified && !name.contains('/') && !is_standard(name) {
        path.invalid_showing(Quoted(name), "must be a standard resource type or fully qualified");
    }
}

/// The key of a container's requests or limits.
pub(crate) fn container_name(path: &FieldPath<'_>, key: &str) {
    if is_compute(key) {
        return;
    }
    name(path, key);
    if !key.contains('/') && !is_huge_pages(key) {
        path.invalid_showing(Quoted(key), "must be a standard resource for containers");
    } else if !is_native(key) && !is_extended(key) {
        path.invalid_showing(Quoted(key), "doesn't follow extended resource name standard");
    }
}

/// No amount is negative, and what is counted is whole.
pub(crate) fn amount(path: &FieldPath<'_>, name: &str) {
    path.not_negative();
    let is_counted = COUNTED.contains(&name) || is_extended(name);
    path.invalid_if(is_counted && is_fractional(path), "must be an integer");
}

fn is_fractional(path: &FieldPath<'_>) -> bool {
    quantity(path.value).is_some_and(|amount| amount.nanos() % Quantity::whole(1).nanos() != 0)
}

pub(crate) fn warn_of_fractional_bytes(path: &FieldPath<'_>) {
    if path.is_set() && is_fractional(path) {
        let amount = Quoted(path.text());
        path.warn(format_args!("fractional byte value {amount} is invalid, must be an integer"));
    }
}
