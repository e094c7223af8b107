//! JSON merge patches (RFC 7386).

use serde_json::{Map, Value};

/// A merge patch that turns `from` into `to`.
pub fn merge_patch(from: &Value, to: Value) -> Value {
    match (from, to) {
        (Value::Object(from), Value::Object(to)) => {
            let mut patch: Map<_, _> =
                from.keys().map(|name| (name.clone(), Value::Null)).collect();
            for (name, value) in to {
                let value = merge_patch(from.get(&name).unwrap_or(&Value::Null), value);
                patch.insert(name, value);
            }
            Value::Object(patch)
        }
        (_, to) => to,
    }
}
