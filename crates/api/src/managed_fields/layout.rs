//! Which fields and items of a value can have different managers, according to its schema.

use std::collections::BTreeMap;

use rollcall_objects::codec::to_json;
use rollcall_objects::schema::{Field, Message, Shape};
use serde_json::Value;

use crate::Fields;
use crate::crd::structural::{object_meta, schema_of};
use crate::schema::ResourceSchema;

#[derive(Clone, Copy)]
pub(super) enum Layout<'a> {
    Struct(&'a Message),
    /// A value of this shape, and the field that holds it directly.
    Shaped(&'a Shape, Option<&'a Field>),
    /// A custom resource with this schema.
    Resource(&'a Value),
    /// A value within a custom resource. Without a schema, maps are granular and lists atomic.
    Described(&'a Value),
}

/// A field, a map entry or a list item.
pub(super) struct Child<'a, 'v> {
    /// As `fieldsV1` writes it: `f:name`, `k:{"name":"main"}` or `v:"finalizer"`.
    pub(super) step: String,
    pub(super) value: &'v Value,
    pub(super) layout: Layout<'a>,
    /// Whether it is a field that the schema declares, and not a map entry or a list item.
    pub(super) is_named: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn of(schema: &'a ResourceSchema) -> Self {
        match schema {
            ResourceSchema::BuiltIn(_, message) => Self::Struct(message),
            ResourceSchema::Custom(custom) => Self::Resource(&custom.schema),
        }
    }

    /// The children of a value in their order, or `None` if the value is atomic.
    pub(super) fn children<'v>(self, value: &'v Value) -> Option<Vec<Child<'a, 'v>>> {
        match value {
            Value::Object(fields) if !self.is_atomic_map() => {
                let child = |(name, value): (&String, &'v Value)| {
                    let (layout, is_named) = self.field(name);
                    Child { step: ["f:", name].concat(), value, layout, is_named }
                };
                Some(fields.iter().map(child).collect())
            }
            Value::Array(items) => {
                let (keys, layout) = (self.list_keys()?, self.item());
                let child = |value| Child {
                    step: layout.step_of(value, &keys),
                    value,
                    layout,
                    is_named: false,
                };
                Some(items.iter().map(child).collect())
            }
            _ => None,
        }
    }

    /// Whether Go writes it even when nobody has set it.
    pub(super) fn is_always_there(self) -> bool {
        matches!(self, Self::Shaped(Shape::List(_), Some(Field { required: true, .. })))
    }

    pub(super) fn message(self) -> Option<&'a Message> {
        match self {
            Self::Struct(message) => Some(message),
            Self::Shaped(Shape::Message(link), _) => Some(link.get()),
            _ => None,
        }
    }

    fn is_atomic_map(self) -> bool {
        match self {
            Self::Shaped(_, Some(Field { map_type: Some(own), .. })) => *own == "atomic",
            Self::Described(schema) => schema["x-kubernetes-map-type"] == "atomic",
            _ => self.message().is_some_and(|it| it.atomic),
        }
    }

    pub(super) fn field(self, name: &str) -> (Self, bool) {
        let free = Self::Described(&Value::Null);
        match self {
            Self::Resource(_) if name == "metadata" => {
                (object_meta().map_or(free, Self::Struct), true)
            }
            Self::Resource(schema) | Self::Described(schema) => (
                schema_of(schema, name).map_or(free, Self::Described),
                schema["properties"].get(name).is_some(),
            ),
            Self::Shaped(Shape::Map(shape), _) => (Self::Shaped(shape, None), false),
            _ => match self.message().and_then(|it| it.field(name)) {
                Some(field) => (Self::Shaped(&field.shape, Some(field)), true),
                None => (free, false),
            },
        }
    }

    pub(super) fn item(self) -> Self {
        match self {
            Self::Shaped(Shape::List(shape), _) => Self::Shaped(shape, None),
            Self::Described(schema) => Self::Described(&schema["items"]),
            _ => Self::Described(&Value::Null),
        }
    }

    /// The fields that tell items apart. A set has none, and an atomic list is not divided.
    fn list_keys(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Shaped(_, Some(field)) => match field.list_type {
                Some("map" | "set") => Some(field.list_keys.clone()),
                None if field.patch_strategy.contains("merge") => {
                    Some(field.merge_key.into_iter().collect())
                }
                _ => None,
            },
            Self::Described(schema) => {
                matches!(schema["x-kubernetes-list-type"].text(), "map" | "set").then(|| {
                    schema["x-kubernetes-list-map-keys"].items().iter().map(Fields::text).collect()
                })
            }
            _ => None,
        }
    }

    fn step_of(self, item: &Value, keys: &[&str]) -> String {
        if keys.is_empty() {
            return format!("v:{item}");
        }
        let default = |key| match self.field(key).0 {
            Self::Shaped(_, field) => field?.default.as_ref(),
            Self::Described(schema) => schema.get("default"),
            _ => None,
        };
        let values =
            keys.iter().filter_map(|key| Some((*key, item.get(key).or_else(|| default(key))?)));
        format!("k:{}", to_json(&values.collect::<BTreeMap<_, _>>()))
    }
}
