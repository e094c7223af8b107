//! What must hold of any patch. The fuzzer shares this file.

use std::collections::HashSet;

use serde_json::Value;

use crate::Kind;
use crate::patch::{apply_strategic_merge, merge_patch};
use crate::schema::Message;

/// Checks that another library, given our patch from one value to another, gets there.
pub(crate) fn check_merge_patch(from: &Value, to: &Value) {
    // A merge patch cannot set a null.
    let to = without_null_fields(to);
    let mut patched = from.clone();
    json_patch::merge(&mut patched, &merge_patch(from, to.clone()));
    assert_eq!(patched, to, "from {from}");
}

/// Patches a pod, and returns it if the result is one.
pub(crate) fn check_strategic_merge(pod: &Value, patch: &Value) -> Option<Value> {
    let message = Kind::POD.message().unwrap();
    let mut stored = pod.clone();
    message.conform(&mut stored).ok()?;
    let mut patched = stored.clone();
    apply_strategic_merge(&mut patched, patch, message).ok()?;
    if has_unique_keys(&stored, message) && has_unique_keys(patch, message) {
        assert!(has_unique_keys(&patched, message), "{stored} with {patch} is {patched}");
    }
    message.conform(&mut patched).ok()?;
    let mut again = patched.clone();
    assert_eq!(message.conform(&mut again), Ok(Vec::new()), "{patched}");
    assert_eq!(again, patched, "conforming twice");
    Some(patched)
}

/// Whether no merged list has two items with one key. Items without a plain key do not count.
fn has_unique_keys(object: &Value, message: &Message) -> bool {
    object.as_object().into_iter().flatten().all(|(name, value)| {
        let Some(field) = message.field(name) else { return true };
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let mut keys = items
            .iter()
            .map(|item| field.merge_key.map_or(item, |key| &item[key]))
            .filter(|key| key.is_string() || key.is_number());
        let mut seen = HashSet::new();
        let is_unique = !field.patch_strategy.contains("merge") || keys.all(|it| seen.insert(it));
        let inner = field.shape.message();
        is_unique && inner.is_none_or(|inner| items.iter().all(|it| has_unique_keys(it, inner)))
    })
}

fn without_null_fields(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return value.clone() };
    let present = fields.iter().filter(|(_, it)| !it.is_null());
    present.map(|(name, it)| (name.clone(), without_null_fields(it))).collect()
}
