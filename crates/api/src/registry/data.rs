//! ConfigMaps, Secrets and PersistentVolumeClaims.

use serde_json::{Value, json};

use crate::Fields;
use crate::validation::FieldPath;

const MAX_BYTES: usize = 1 << 20;

pub(crate) fn check(object: &FieldPath<'_>, old: Option<&Value>) {
    let is_secret = object.value["kind"] == "Secret";
    let mut size = 0;
    for field in ["data", "binaryData"] {
        for (key, value) in object.get(field).entries() {
            let is_valid = key.len() <= 253
                && !matches!(key, "" | ".")
                && !key.starts_with("..")
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
            let rule =
                "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
            value.with_value(&json!(key)).invalid_if(!is_valid, rule);
            let is_base64 = is_secret || field == "binaryData";
            size += if is_base64 {
                value.text().trim_end_matches('=').len() * 3 / 4
            } else {
                value.text().len()
            };
        }
    }
    object.get("data").at_most_bytes(size, MAX_BYTES);
    object.get("type").immutable(old.map(|old| &old["type"]));
    if let Some(old) = old.filter(|old| old["immutable"] == true) {
        for field in ["immutable", "data", "binaryData"] {
            object.get(field).forbid_if(
                object.value[field] != old[field],
                "field is immutable when `immutable` is set",
            );
        }
    }
}

/// A claim may grow, and be given its volume and class once.
pub(crate) fn claim(spec: &FieldPath<'_>, old: Option<&Value>) {
    let is_fixed = |old: &Value, field: &str| match field {
        "resources" | "volumeAttributesClassName" => false,
        "volumeName" | "storageClassName" => old.get(field).is_some(),
        _ => true,
    };
    let is_changed = old.is_some_and(|old| {
        let mut fields = old.entries().chain(spec.value.entries());
        fields.any(|(field, _)| is_fixed(old, field) && old[field] != spec.value[field])
    });
    spec.forbid_if(is_changed, "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims");
}
