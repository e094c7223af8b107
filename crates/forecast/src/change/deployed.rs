//! What Helm or a server-side apply last set, read from `managedFields`. They remove what they drop.

use std::collections::BTreeMap;

use rollcall_objects::WireMeta;
use rollcall_objects::codec::Encoded;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    manager: String,
    operation: String,
    subresource: String,
    fields_v1: FieldSet,
}

/// `f:` names a field, `k:` an item by its keys, and `v:` an item by its value.
#[derive(Default, Deserialize)]
struct FieldSet(BTreeMap<String, FieldSet>);

/// The fields of whoever deployed an object, without their values. Of several who apply to it, that
/// is the one with the most fields.
pub(super) fn deployed_fields(json: &str) -> Result<Option<Value>, serde_json::Error> {
    let metadata: WireMeta<IgnoredAny, Vec<Entry>> = Encoded::json(json).metadata()?;
    let deployers = metadata.managed_fields.iter().filter(|entry| {
        (entry.operation == "Apply" || entry.manager == "helm") && entry.subresource.is_empty()
    });
    let deployer = deployers.max_by_key(|entry| entry.fields_v1.size());
    deployer.map(|entry| entry.fields_v1.outline()).transpose()
}

impl FieldSet {
    fn size(&self) -> usize {
        self.0.values().map(|below| 1 + below.size()).sum()
    }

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
