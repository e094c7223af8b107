//! Which part of the stored object a value stands in for. Transition rules see that part, and a
//! value that has not changed may break a schema that has become stricter ("ratcheting").

use std::collections::HashMap;

use serde_json::Value;

use super::structural::Schema;
use crate::Fields;

#[derive(Clone, Copy)]
pub(super) enum Old<'a> {
    /// The value at the same field, or with the same keys in a list of type `map`.
    Correlated(&'a Value),
    /// The value is in a list of another type, and that list is as it was.
    InUnchangedList,
    Absent,
}

impl<'a> Old<'a> {
    pub(super) fn of(value: Option<&'a Value>) -> Self {
        value.map_or(Self::Absent, Self::Correlated)
    }

    /// What a transition rule sees.
    pub(super) fn value(self) -> Option<&'a Value> {
        match self {
            Self::Correlated(value) if !value.is_null() => Some(value),
            _ => None,
        }
    }

    pub(super) fn field(self, name: &str) -> Self {
        if let Self::Correlated(old) = self { Self::of(old.get(name)) } else { self }
    }

    /// One for each item of the list.
    pub(super) fn items(self, list: &'a Value, schema: &Schema) -> Vec<Self> {
        let keys = &schema.list_map_keys;
        let shared = match self {
            Self::Correlated(old) if !keys.is_empty() => {
                let keyed = |item| Some((identity(item, keys)?, item));
                let by_keys: HashMap<_, _> = old.items().iter().rev().filter_map(keyed).collect();
                let find = |item| by_keys.get(&identity(item, keys)?).copied();
                return list.items().iter().map(|item| Self::of(find(item))).collect();
            }
            Self::Correlated(old) if old == list => Self::InUnchangedList,
            Self::Correlated(_) => Self::Absent,
            other => other,
        };
        vec![shared; list.items().len()]
    }

    /// A field that the schema does not declare always counts as changed.
    pub(super) fn is_same_as(self, value: &'a Value, schema: &Schema) -> bool {
        let Self::Correlated(old) = self else { return matches!(self, Self::InUnchangedList) };
        match (value, old) {
            (Value::Object(fields), Value::Object(old_fields)) => {
                let is_same = |(name, field): (&String, _)| {
                    schema
                        .field(name)
                        .is_some_and(|schema| self.field(name).is_same_as(field, schema))
                };
                fields.len() == old_fields.len() && fields.iter().all(is_same)
            }
            (Value::Array(items), Value::Array(old_items)) if items.len() == old_items.len() => {
                let mut pairs = self.items(value, schema).into_iter().zip(items);
                pairs.all(|(old, item)| old.is_same_as(item, schema.item()))
            }
            _ => value == old,
        }
    }
}

fn identity<'a>(item: &'a Value, keys: &[String]) -> Option<Vec<&'a Value>> {
    keys.iter().map(|key| item.get(key)).collect()
}
