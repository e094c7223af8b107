//! A definition's `openAPIV3Schema`, compiled, and what it does to an object before validation.

mod defaults;
mod prune;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rollcall_objects::Kind;
use rollcall_objects::schema::Message;
use serde_json::Value;

pub(super) use self::prune::respell_numbers;
use super::validation::Constraints;
use crate::Fields;

/// The fields that every resource has, whatever its schema says.
pub(crate) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// It declares no field and constrains no value.
static EMPTY: LazyLock<Schema> = LazyLock::new(Schema::default);

/// One node of a schema.
#[derive(Debug, Default)]
pub(crate) struct Schema {
    /// Empty if it has none.
    pub(super) r#type: &'static str,
    pub(super) is_int_or_string: bool,
    pub(super) is_nullable: bool,
    pub(super) is_embedded_resource: bool,
    pub(super) is_set: bool,
    preserves_unknown_fields: bool,
    /// `additionalProperties: false`
    pub(super) is_closed: bool,
    /// Empty unless it is a list of type `map`.
    pub(super) list_map_keys: Vec<String>,
    pub(super) properties: BTreeMap<String, Schema>,
    pub(super) additional_properties: Option<Box<Schema>>,
    pub(super) items: Option<Box<Schema>>,
    pub(super) default: Option<Value>,
    /// The properties that have a default, and its size in bytes.
    defaulted: Vec<(String, usize)>,
    pub(super) constraints: Constraints,
}

impl Schema {
    /// Any JSON will do: a keyword of the wrong type counts as absent.
    pub(crate) fn compile(json: &Value) -> Self {
        let types = ["array", "boolean", "integer", "number", "object", "string"];
        let child = |keyword| json.get(keyword).map(|child| Box::new(Self::compile(child)));
        let properties = || json["properties"].entries();
        let keys = json["x-kubernetes-list-map-keys"].items().iter();
        let default_size = |(name, property): (&String, &Value)| {
            Some((name.clone(), name.len() + property.get("default")?.to_string().len()))
        };
        Self {
            r#type: types.into_iter().find(|name| json["type"] == *name).unwrap_or_default(),
            is_int_or_string: json["x-kubernetes-int-or-string"] == true,
            is_nullable: json["nullable"] == true || json.is_boolean(),
            is_embedded_resource: json["x-kubernetes-embedded-resource"] == true,
            is_set: json["x-kubernetes-list-type"] == "set",
            preserves_unknown_fields: json["x-kubernetes-preserve-unknown-fields"] == true,
            is_closed: json["additionalProperties"] == false,
            list_map_keys: keys.map(|key| key.text().to_owned()).collect(),
            properties: properties()
                .map(|(name, child)| (name.clone(), Self::compile(child)))
                .collect(),
            additional_properties: child("additionalProperties"),
            items: child("items"),
            default: json.get("default").cloned().map(|mut default| {
                respell_numbers(&mut default);
                default
            }),
            defaulted: properties().filter_map(default_size).collect(),
            constraints: Constraints::compile(json),
        }
    }

    /// The schema of a property, or of a map's values.
    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.additional_properties.as_deref())
    }

    /// Like [`Self::field`], with an empty schema for one that is not declared.
    pub(crate) fn field_or_empty(&self, name: &str) -> &Self {
        self.field(name).unwrap_or(&EMPTY)
    }

    /// The schema of a list's items, or an empty one.
    pub(crate) fn item(&self) -> &Self {
        self.items.as_deref().unwrap_or(&EMPTY)
    }
}

/// The schema of a field, if it has one, within a schema that is not compiled.
pub(crate) fn schema_of<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"]
        .get(name)
        .or(schema.get("additionalProperties").filter(|values| **values != false))
}

/// The struct of every object's `metadata`.
pub(crate) fn object_meta() -> Option<&'static Message> {
    Kind::POD.message()?.field("metadata")?.shape.message()
}
