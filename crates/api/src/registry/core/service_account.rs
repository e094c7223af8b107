//! ServiceAccounts.

use serde_json::Value;

use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;

const ENFORCE_MOUNTABLE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";

pub(in crate::registry) const SERVICE_ACCOUNT: Strategy =
    Strategy { returns_deleted_object: true, prepare, warnings, ..Strategy::PLAIN };

fn prepare(account: &mut Value, _: &Attributes<'_>) {
    for reference in account.each("secrets").filter_map(Value::as_object_mut) {
        reference.retain(|field, _| field == "name");
    }
}

fn warnings(account: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    let enforces =
        |account: &Value| account["metadata"]["annotations"][ENFORCE_MOUNTABLE_SECRETS].is_string();
    if !enforces(account) || attributes.old.is_some_and(enforces) {
        return Vec::new();
    }
    vec![format!(
        "metadata.annotations[{ENFORCE_MOUNTABLE_SECRETS}]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets"
    )]
}
