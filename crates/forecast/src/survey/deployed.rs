//! What Helm or a server-side apply last set, read from `managedFields`. They remove what they drop.

use rollcall_api::Fields;
use serde_json::{Value, json};

use super::Workload;

impl Workload {
    /// The fields of whoever deployed it, without their values.
    pub(crate) fn deployed(&self) -> Option<Value> {
        let metadata: Value = rollcall_objects::field_of(&self.json, "metadata").ok()?;
        let deployer = metadata["managedFields"].items().iter().find(|it| {
            (it["operation"] == "Apply" || it["manager"] == "helm")
                && it["fieldsV1"]["f:spec"]["f:selector"].is_object()
        })?;
        Some(outline(&deployer["fieldsV1"]))
    }
}

/// `f:` names a field, `k:` an item by its keys, and `v:` an item by its value.
fn outline(fields: &Value) -> Value {
    let (mut object, mut items) = (json!({}), Vec::new());
    for (step, below) in fields.entries() {
        match step.split_once(':') {
            Some(("f", name)) => object[name] = outline(below),
            Some(("k" | "v", identity)) => {
                let mut item = outline(below);
                json_patch::merge(&mut item, &identity.parse().unwrap_or_default());
                items.push(item);
            }
            _ => {}
        }
    }
    if items.is_empty() { object } else { items.into() }
}
