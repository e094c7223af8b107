//! Strategic merge patches: merge patches that also merge lists, by a key that the schema names.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::budget::Budget;
use crate::schema::{Field, Message, Shape};

pub(super) const DIRECTIVE: &str = "$patch";
pub(super) const RETAIN_KEYS: &str = "$retainKeys";
pub(super) const SET_ORDER: &str = "$setElementOrder/";
pub(super) const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList/";

type Object = Map<String, Value>;
/// Where each key first occurs in a list.
type Ranks = HashMap<Value, usize>;

/// A patch that cannot be applied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPatch {
    /// It is not an object.
    #[error("a strategic merge patch must be an object")]
    NotAnObject,
    /// A directive has a value that means nothing.
    #[error("the directive {0} cannot be {1}")]
    Directive(String, Value),
    /// An item of a merged list does not say which it is.
    #[error("an item of {list} does not contain its merge key, {key}")]
    MissingKey {
        /// The list.
        list: &'static str,
        /// The field that identifies its items.
        key: &'static str,
    },
    /// It merges into the same lists so often that it would take too long.
    #[error("the patch repeats a merge key too often; name each item of a list only once")]
    TooRepetitive,
}

/// Applies a patch to an object of this struct, in time that follows the size of the two.
/// After an error, the target is left in pieces.
pub fn apply_strategic_merge(
    target: &mut Value,
    patch: &Value,
    message: &Message,
) -> Result<(), InvalidPatch> {
    let patch = patch.as_object().ok_or(InvalidPatch::NotAnObject)?;
    let mut budget = Budget::for_target(target);
    merge_object(target, patch, Some(message), &mut budget)
}

fn merge_object(
    target: &mut Value,
    patch: &Object,
    message: Option<&Message>,
    budget: &mut Budget,
) -> Result<(), InvalidPatch> {
    let mut fields = match (target.take(), directive(patch)?) {
        (_, Some("delete")) => {
            *target = Object::new().into();
            return Ok(());
        }
        (Value::Object(fields), None | Some("merge")) => fields,
        _ => Object::new(),
    };
    if let Some(kept) = patch.get(RETAIN_KEYS) {
        let kept: HashSet<_> =
            list_in(RETAIN_KEYS, kept)?.iter().filter_map(Value::as_str).collect();
        fields.retain(|name, _| kept.contains(name.as_str()));
    }
    let field_of = |name: &str| message?.field(name);
    for (name, value) in patch {
        if let Some(list) = name.strip_prefix(DELETE_FROM_LIST) {
            let gone = list_in(name, value)?;
            if let Some(Value::Array(items)) = fields.get_mut(list) {
                delete_primitives(items, gone, budget)?;
            }
        } else if let Some(list) = name.strip_prefix(SET_ORDER) {
            if let (Some(field), Some(items)) = (field_of(list), fields.get_mut(list))
                && !patch.contains_key(list)
            {
                merge_list(items, &[], Some(list_in(name, value)?), field, budget)?;
            }
        } else if value.is_null() {
            fields.remove(name);
        } else if name != DIRECTIVE && name != RETAIN_KEYS {
            let order = patch.get(&format!("{SET_ORDER}{name}")).map(|it| list_in(SET_ORDER, it));
            let slot = fields.entry(name).or_insert(Value::Null);
            merge_field(slot, value, order.transpose()?, field_of(name), budget)?;
        }
    }
    *target = fields.into();
    Ok(())
}

fn merge_field(
    target: &mut Value,
    patch: &Value,
    order: Option<&[Value]>,
    field: Option<&Field>,
    budget: &mut Budget,
) -> Result<(), InvalidPatch> {
    match (patch, field) {
        (Value::Array(items), Some(field)) if field.patch_strategy.contains("merge") => {
            return merge_list(target, items, order, field, budget);
        }
        (Value::Object(patch), field) if field.is_none_or(|it| it.patch_strategy != "replace") => {
            let shape = field.map(|it| &it.shape).filter(|it| matches!(it, Shape::Message(_)));
            return merge_object(target, patch, shape.and_then(Shape::message), budget);
        }
        _ => target.clone_from(patch),
    }
    Ok(())
}

fn delete_primitives(
    items: &mut Vec<Value>,
    gone: &[Value],
    budget: &mut Budget,
) -> Result<(), InvalidPatch> {
    let is_primitive = |item: &&Value| !item.is_object() && !item.is_array();
    items.iter().try_for_each(|item| budget.spend(Some(item).filter(is_primitive)))?;
    let gone: HashSet<_> = gone.iter().collect();
    items.retain(|item| !(is_primitive(&item) && gone.contains(item)));
    Ok(())
}

fn merge_list(
    target: &mut Value,
    patch: &[Value],
    order: Option<&[Value]>,
    field: &Field,
    budget: &mut Budget,
) -> Result<(), InvalidPatch> {
    let is_replacement = |item: &Value| item[DIRECTIVE] == "replace";
    let mut items = match target.take() {
        Value::Array(items) if !patch.iter().any(is_replacement) => items,
        _ => Vec::new(),
    };
    items.iter().try_for_each(|item| budget.spend(key_of(item, field).ok()))?;
    let (mut stored, length) = (ranks(&items, field), items.len());
    let (mut places, mut deleted) = (stored.clone(), HashSet::new());
    for change in patch.iter().filter(|it| !is_replacement(it)) {
        let key = key_of(change, field)?;
        let at = *places.entry(key.clone()).or_insert_with(|| {
            items.push(Value::Null);
            items.len() - 1
        });
        match change.as_object() {
            Some(change) if directive(change)? == Some("delete") => {
                items[at] = Value::Null;
                deleted.insert(key);
            }
            Some(change) => merge_object(&mut items[at], change, field.shape.message(), budget)?,
            None => items[at].clone_from(change),
        }
    }
    // A stored list may repeat a key, and a deletion takes every item that has it.
    for (at, item) in items.iter_mut().enumerate() {
        if key_of(item, field)
            .is_ok_and(|key| deleted.contains(key) && places.get(key) != Some(&at))
        {
            *item = Value::Null;
        }
    }
    items.retain(|item| !item.is_null());
    // The real server edits in place, so a new item that fills a deleted one's room counts as
    // stored, at the end. Order matters: a variable can refer only to earlier ones.
    if order.is_some() {
        stored = ranks(&items[..length.min(items.len())], field);
    }
    *target = arrange(items, &ranks(order.unwrap_or(patch), field), &stored, field);
    Ok(())
}

/// The patch's items come in its order. Each other one stays before those that it was before.
fn arrange(items: Vec<Value>, wanted: &Ranks, stored: &Ranks, field: &Field) -> Value {
    let rank_in = |ranks: &Ranks, item: &Value| ranks.get(key_of(item, field).ok()?).copied();
    // Ranked once: one item may be compared with all the others, and its key may be long.
    let ranked = items.into_iter().map(|it| (rank_in(wanted, &it), rank_in(stored, &it), it));
    let (mut named, others): (Vec<_>, Vec<_>) =
        ranked.partition(|(wanted_at, ..)| wanted_at.is_some());
    named.sort_by_key(|(wanted_at, ..)| *wanted_at);
    let (mut merged, mut others) = (Vec::new(), others.into_iter().peekable());
    for item @ (_, was_at, _) in named {
        while let Some(other) = others.next_if(|(_, at, _)| at.is_some() && *at < was_at) {
            merged.push(other);
        }
        merged.push(item);
    }
    merged.into_iter().chain(others).map(|(.., item)| item).collect()
}

fn ranks(items: &[Value], field: &Field) -> Ranks {
    let last_to_first = items.iter().enumerate().rev();
    last_to_first.filter_map(|(at, it)| Some((key_of(it, field).ok()?.clone(), at))).collect()
}

fn key_of<'a>(item: &'a Value, field: &Field) -> Result<&'a Value, InvalidPatch> {
    let Some(key) = field.merge_key else { return Ok(item) };
    item.get(key).ok_or(InvalidPatch::MissingKey { list: field.name, key })
}

fn directive(patch: &Object) -> Result<Option<&str>, InvalidPatch> {
    match patch.get(DIRECTIVE) {
        None => Ok(None),
        Some(Value::String(it)) if matches!(&**it, "delete" | "merge" | "replace") => Ok(Some(it)),
        Some(other) => Err(InvalidPatch::Directive(DIRECTIVE.to_owned(), other.clone())),
    }
}

fn list_in<'a>(name: &str, value: &'a Value) -> Result<&'a [Value], InvalidPatch> {
    let invalid = || InvalidPatch::Directive(name.to_owned(), value.clone());
    value.as_array().map(Vec::as_slice).ok_or_else(invalid)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Kind;

    fn patched_spec(spec: Value, patch: Value) -> Result<Value, InvalidPatch> {
        let mut pod = json!({"spec": spec});
        apply_strategic_merge(&mut pod, &json!({"spec": patch}), Kind::POD.message().unwrap())?;
        Ok(pod["spec"].take())
    }

    fn named(names: &str) -> Value {
        names.chars().map(|name| json!({"name": name})).collect()
    }

    #[test]
    fn lists_merge_by_key_and_keep_their_order() {
        for (patch, expected) in [
            (json!({"containers": named("x")}), "xabc"),
            (json!({"containers": named("bx")}), "abxc"),
            (json!({"containers": [{"name": "b", "$patch": "delete"}]}), "ac"),
            (json!({"containers": [{"name": "x"}, {"$patch": "replace"}]}), "x"),
            (json!({"$setElementOrder/containers": named("cba")}), "cba"),
            (
                json!({"$setElementOrder/containers": named("abcx"), "containers": named("x")}),
                "abcx",
            ),
        ] {
            let spec = patched_spec(json!({"containers": named("abc")}), patch).unwrap();
            assert_eq!(spec, json!({"containers": named(expected)}));
        }
    }

    #[test]
    fn retained_keys_drop_the_other_members_of_a_union() {
        let spec = json!({"volumes": [{"name": "data", "emptyDir": {}}]});
        let volume = json!({"name": "data", "secret": {}, "$retainKeys": ["name", "secret"]});
        let expected = json!({"volumes": [{"name": "data", "secret": {}}]});
        assert_eq!(patched_spec(spec, json!({"volumes": [volume]})), Ok(expected));
    }

    #[test]
    fn a_deletion_takes_every_item_with_that_key() {
        let patch = json!({"containers": [{"name": "a", "$patch": "delete"}]});
        let spec = patched_spec(json!({"containers": named("abac")}), patch);
        assert_eq!(spec, Ok(json!({"containers": named("bc")})));
    }

    #[test]
    fn a_key_may_be_repeated_but_not_until_the_work_is_quadratic() {
        let variables_after = |repeats| {
            let item = |n| json!({"name": "c", "env": [{"name": format!("e{n}")}]});
            let patch = json!({"containers": (0..repeats).map(item).collect::<Value>()});
            patched_spec(json!({}), patch)
                .map(|it| it["containers"][0]["env"].as_array().unwrap().len())
        };
        assert_eq!(variables_after(20), Ok(20));
        assert_eq!(variables_after(500), Err(InvalidPatch::TooRepetitive));
    }

    #[test]
    fn every_way_to_read_a_list_again_is_paid_for_by_the_length_of_its_keys() {
        let long = "x".repeat(200_000);
        let spec = json!({"containers": [{"name": "c", "env": [{"name": long}], "args": [long]}]});
        for list in ["env", "$setElementOrder/env", "$deleteFromPrimitiveList/args"] {
            let patch = json!({"containers": vec![json!({"name": "c", list: []}); 50]});
            assert_eq!(patched_spec(spec.clone(), patch).err(), Some(InvalidPatch::TooRepetitive));
        }
    }

    #[test]
    fn a_patch_without_repeats_is_applied_however_long_the_list() {
        let mut pod = json!({"metadata": {"finalizers": vec![Value::Null; 110_000]}});
        let patch =
            json!({"metadata": {"finalizers": ["a"], "$deleteFromPrimitiveList/finalizers": []}});
        apply_strategic_merge(&mut pod, &patch, Kind::POD.message().unwrap()).unwrap();
        assert_eq!(pod, json!({"metadata": {"finalizers": ["a"]}}));
    }

    #[test]
    fn an_item_without_its_key_is_refused() {
        let result = patched_spec(json!({}), json!({"containers": [{"image": "app"}]}));
        assert_eq!(result, Err(InvalidPatch::MissingKey { list: "containers", key: "name" }));
    }
}
