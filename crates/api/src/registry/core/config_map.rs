//! ConfigMaps, and what Secrets share with them.

use serde_json::Value;

use crate::Fields;
use crate::attributes::Attributes;
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, format};

pub(super) const MAX_BYTES: usize = 1 << 20;

pub(in crate::registry) const CONFIG_MAP: Strategy = Strategy { validate, ..Strategy::PLAIN };

fn validate(map: &FieldPath<'_>, attributes: &Attributes<'_>) {
    keep_if_immutable(map, attributes.old);
    let (data, binary_data) = (map.get("data"), map.get("binaryData"));
    let mut size = 0;
    for (key, value) in data.entries() {
        value.text_conforms(key, format::config_key);
        if binary_data.value.get(key).is_some() {
            value.invalid_showing(Quoted(key), "duplicate of key present in binaryData");
        }
        size += value.text().len();
    }
    map.key("").at_most_bytes(size + check_encoded(&binary_data), MAX_BYTES);
}

/// Checks the keys of a map of base64 values, and returns their size when decoded.
pub(super) fn check_encoded(data: &FieldPath<'_>) -> usize {
    data.entries().for_each(|(key, value)| value.text_conforms(key, format::config_key));
    data.value.entries().map(|(_, value)| value.text().trim_end_matches('=').len() * 3 / 4).sum()
}

pub(super) fn keep_if_immutable(object: &FieldPath<'_>, old: Option<&Value>) {
    let Some(old) = old.filter(|old| old["immutable"] == true) else { return };
    for field in ["immutable", "data", "binaryData"] {
        let is_changed = object.value[field] != old[field];
        object.get(field).forbid_if(is_changed, "field is immutable when `immutable` is set");
    }
}
