//! What Helm or a server-side apply last set, read from `managedFields`. They remove what they drop.

use std::collections::BTreeMap;

use rollcall_objects::WireMeta;
use rollcall_objects::codec::Encoded;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::snapshot::AnyWorkload;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    manager: String,
    operation: String,
    fields_v1: FieldSet,
}

/// `f:` names a field, `k:` an item by its keys, and `v:` an item by its value.
#[derive(Default, Deserialize)]
struct FieldSet(BTreeMap<String, FieldSet>);

/// The fields of whoever deployed a workload, without their values.
pub(super) fn deployed_fields(workload: &AnyWorkload) -> Result<Option<Value>, serde_json::Error> {
    let metadata: WireMeta<IgnoredAny, Vec<Entry>> = Encoded::json(&workload.json).metadata()?;
    let deployer = metadata.managed_fields.iter().find(|entry| {
        (entry.operation == "Apply" || entry.manager == "helm")
            && entry.fields_v1.0.get("f:spec").is_some_and(|spec| spec.0.contains_key("f:selector"))
    });
    deployer.map(|entry| entry.fields_v1.outline()).transpose()
}

impl FieldSet {
    fn outline(&self) -> Result<Value, serde_json::Error> {
        let (mut object, mut items) = (Map::new(), Vec::new());
        for (step, below) in &self.0 {
            match step.split_once(':') {
                Some(("f", name)) => object.extend([(name.to_owned(), below.outline()?)]),
                Some(("k" | "v", identity)) => {
                    let mut item = below.outline()?;
                    json_patch::merge(&mut item, &identity.parse()?);
                    items.push(item);
                }
                _ => {}
            }
        }
        Ok(if items.is_empty() { object.into() } else { items.into() })
    }
}
