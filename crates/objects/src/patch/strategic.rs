//! Strategic merge patches: merge patches that also merge lists, by a key that the schema names.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::schema::{Field, Message, Shape};

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder/";
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList/";

type Object = Map<String, Value>;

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
}

/// Applies a patch to an object of this struct.
pub fn apply_strategic_merge(
    target: &mut Value,
    patch: &Value,
    message: &Message,
) -> Result<(), InvalidPatch> {
    merge_object(target, patch.as_object().ok_or(InvalidPatch::NotAnObject)?, Some(message))
}

fn merge_object(
    target: &mut Value,
    patch: &Object,
    message: Option<&Message>,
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
        let kept = list_in(RETAIN_KEYS, kept)?;
        fields.retain(|name, _| kept.iter().any(|it| it == name));
    }
    let field_of = |name: &str| message?.field(name);
    for (name, value) in patch {
        if let Some(list) = name.strip_prefix(DELETE_FROM_LIST) {
            let gone: HashMap<_, _> = list_in(name, value)?.iter().zip(0..).collect();
            if let Some(Value::Array(items)) = fields.get_mut(list) {
                items.retain(|item| !gone.contains_key(item));
            }
        } else if let Some(list) = name.strip_prefix(SET_ORDER) {
            if let (Some(field), Some(items)) = (field_of(list), fields.get_mut(list))
                && !patch.contains_key(list)
            {
                merge_list(items, &[], Some(list_in(name, value)?), field)?;
            }
        } else if value.is_null() {
            fields.remove(name);
        } else if name != DIRECTIVE && name != RETAIN_KEYS {
            let order = patch.get(&format!("{SET_ORDER}{name}")).map(|it| list_in(SET_ORDER, it));
            let slot = fields.entry(name).or_insert(Value::Null);
            merge_field(slot, value, order.transpose()?, field_of(name))?;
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
) -> Result<(), InvalidPatch> {
    match (patch, field) {
        (Value::Array(items), Some(field)) if field.patch_strategy.contains("merge") => {
            return merge_list(target, items, order, field);
        }
        (Value::Object(patch), field) if field.is_none_or(|it| it.patch_strategy != "replace") => {
            let shape = field.map(|it| &it.shape).filter(|it| matches!(it, Shape::Message(_)));
            return merge_object(target, patch, shape.and_then(Shape::message));
        }
        _ => target.clone_from(patch),
    }
    Ok(())
}

fn merge_list(
    target: &mut Value,
    patch: &[Value],
    order: Option<&[Value]>,
    field: &Field,
) -> Result<(), InvalidPatch> {
    let id = |item: &Value| match field.merge_key {
        Some(key) => {
            item.get(key).cloned().ok_or(InvalidPatch::MissingKey { list: field.name, key })
        }
        None => Ok(item.clone()),
    };
    let ranks = |items: &[Value]| -> HashMap<Value, usize> {
        items.iter().enumerate().rev().filter_map(|(at, it)| Some((id(it).ok()?, at))).collect()
    };
    let is_replacement = |item: &Value| item[DIRECTIVE] == "replace";
    let mut items = match target.take() {
        Value::Array(items) if !patch.iter().any(is_replacement) => items,
        _ => Vec::new(),
    };
    let (mut stored, length) = (ranks(&items), items.len());
    let mut places = stored.clone();
    for change in patch.iter().filter(|it| !is_replacement(it)) {
        let at = *places.entry(id(change)?).or_insert_with(|| {
            items.push(Value::Null);
            items.len() - 1
        });
        match change.as_object() {
            Some(change) if directive(change)? == Some("delete") => items[at] = Value::Null,
            Some(change) => merge_object(&mut items[at], change, field.shape.message())?,
            None => items[at].clone_from(change),
        }
    }
    items.retain(|item| !item.is_null());
    // The real server edits in place, so a new item that fills a deleted one's room counts as
    // stored, at the end. Order matters: a variable can refer only to earlier ones.
    if order.is_some() {
        stored = ranks(&items[..length.min(items.len())]);
    }

    // The patch's items come in its order. Each other one stays before those that it was before.
    let wanted = ranks(order.unwrap_or(patch));
    let rank_in = |ranks: &HashMap<Value, usize>, item: &Value| ranks.get(&id(item).ok()?).copied();
    let (mut named, others): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| rank_in(&wanted, item).is_some());
    named.sort_by_cached_key(|item| rank_in(&wanted, item));
    let (mut merged, mut others) = (Vec::new(), others.into_iter().peekable());
    for item in named {
        let was_at = rank_in(&stored, &item);
        let was_before =
            |other: &Value| rank_in(&stored, other).zip(was_at).is_some_and(|(a, b)| a < b);
        merged.extend(std::iter::from_fn(|| others.next_if(was_before)));
        merged.push(item);
    }
    *target = merged.into_iter().chain(others).collect();
    Ok(())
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
    fn an_item_without_its_key_is_refused() {
        let result = patched_spec(json!({}), json!({"containers": [{"image": "app"}]}));
        assert_eq!(result, Err(InvalidPatch::MissingKey { list: "containers", key: "name" }));
    }
}
