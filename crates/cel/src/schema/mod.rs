//! What an OpenAPI schema tells CEL: the type of a value, how to read it, and how large it can be.

pub(crate) mod escaping;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::types::{ObjectType, Type};

/// The size of the largest request, which bounds whatever a schema leaves unbounded.
const MAX_REQUEST_BYTES: u64 = 3 * 1024 * 1024;
/// The same, without a pair of quotes or brackets.
const MAX_CONTENT_BYTES: u64 = MAX_REQUEST_BYTES - 2;

/// One node of a structural schema, with those below it. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(crate) shape: Shape,
    /// An expression cannot select a field that has none.
    pub(crate) ty: Option<Type>,
    pub(crate) is_nullable: bool,
    /// The most items, entries or bytes that a value can have.
    pub(crate) max_size: u64,
    min_json_bytes: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// JSON is taken as it comes.
    Any,
    IntOrString,
    Bool,
    Int,
    Double,
    String,
    Bytes,
    Duration,
    Date,
    DateTime,
    List(Arc<Schema>, ListType),
    Map(Arc<Schema>),
    Object(Arc<ObjectType>),
}

/// `x-kubernetes-list-type`.
#[derive(Clone, Debug)]
pub(crate) enum ListType {
    Atomic,
    Set,
    Map(Arc<[String]>),
}

impl Schema {
    /// Reads a structural schema. A resource also has `apiVersion`, `kind` and a name.
    pub fn new(open_api: &Json, is_resource: bool) -> Self {
        Self::read(open_api, is_resource, "selfType0")
    }

    /// The schema of a property.
    pub fn property(&self, name: &str) -> Option<&Self> {
        match &self.shape {
            Shape::Object(object) => object.properties.get(name),
            _ => None,
        }
    }

    /// The schema of a list's items, or of a map's values.
    pub fn element(&self) -> Option<&Self> {
        match &self.shape {
            Shape::List(element, _) | Shape::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The fields that identify an item, if it is a list of type `map`.
    pub fn list_map_keys(&self) -> &[String] {
        match &self.shape {
            Shape::List(_, ListType::Map(keys)) => keys,
            _ => &[],
        }
    }

    /// Whether an expression can use the value. One that only preserves unknown fields has no type.
    pub fn is_typed(&self) -> bool {
        self.ty.is_some()
    }

    /// How many such values fit in one request.
    pub fn max_occurrences(&self) -> u64 {
        MAX_REQUEST_BYTES / (self.min_json_bytes + 1)
    }

    /// For a field of a type that only the checker knows.
    pub(crate) fn declared(ty: Type) -> Self {
        Self::of(Shape::Any, Some(ty), 0, 1)
    }

    fn of(shape: Shape, ty: Option<Type>, max_size: u64, min_json_bytes: u64) -> Self {
        Self { shape, ty, is_nullable: false, max_size, min_json_bytes }
    }

    fn read(node: &Json, is_resource: bool, name: &str) -> Self {
        let is_resource = is_resource || node["x-kubernetes-embedded-resource"] == true;
        let schema = match node["type"].as_str().unwrap_or_default() {
            _ if node["x-kubernetes-int-or-string"] == true => {
                let max_size = max_string_bytes(node).unwrap_or(MAX_CONTENT_BYTES);
                Self::of(Shape::IntOrString, Some(Type::Dyn), max_size, 1)
            }
            "boolean" => Self::of(Shape::Bool, Some(Type::Bool), 0, 4),
            "integer" => Self::of(Shape::Int, Some(Type::Int), 0, 1),
            "number" => Self::of(Shape::Double, Some(Type::Double), 0, 1),
            "string" => Self::string(node),
            "array" => Self::list(node, name),
            "object" if node["additionalProperties"].is_object() => Self::map(node, name),
            "object" => Self::object(node, is_resource, name),
            _ => Self::of(Shape::Any, None, 0, 1),
        };
        Self { is_nullable: node["nullable"] == true, ..schema }
    }

    fn string(node: &Json) -> Self {
        match node["format"].as_str().unwrap_or_default() {
            "byte" => {
                let max_size = limit(node, "maxLength").unwrap_or(MAX_CONTENT_BYTES);
                Self::of(Shape::Bytes, Some(Type::Bytes), max_size, 2)
            }
            "duration" => Self::of(Shape::Duration, Some(Type::Duration), 32, 3),
            "date" => Self::of(Shape::Date, Some(Type::Timestamp), 12, 12),
            "date-time" => Self::of(Shape::DateTime, Some(Type::Timestamp), 32, 21),
            _ => {
                let longest_choice = || strings(&node["enum"]).map(|it| it.len() as u64).max();
                let max_size = max_string_bytes(node).or_else(longest_choice);
                Self::of(
                    Shape::String,
                    Some(Type::String),
                    max_size.unwrap_or(MAX_CONTENT_BYTES),
                    2,
                )
            }
        }
    }

    fn list(node: &Json, name: &str) -> Self {
        let item = Self::read(&node["items"], false, &format!("{name}.@idx"));
        let list_type = match node["x-kubernetes-list-type"].as_str() {
            Some("set") => ListType::Set,
            Some("map") => ListType::Map(
                strings(&node["x-kubernetes-list-map-keys"]).map(Into::into).collect(),
            ),
            _ => ListType::Atomic,
        };
        let fitting = MAX_CONTENT_BYTES / (item.min_json_bytes + 1);
        let ty = item.ty.clone().map(Type::list);
        Self::of(
            Shape::List(item.into(), list_type),
            ty,
            limit(node, "maxItems").unwrap_or(fitting),
            2,
        )
    }

    fn map(node: &Json, name: &str) -> Self {
        let value = Self::read(&node["additionalProperties"], false, &format!("{name}.@elem"));
        // An entry also has a key of two characters in quotes, a colon and a comma.
        let fitting = MAX_CONTENT_BYTES / (value.min_json_bytes + 6);
        let ty = value.ty.clone().map(|value| Type::map(Type::String, value));
        Self::of(Shape::Map(value.into()), ty, limit(node, "maxProperties").unwrap_or(fitting), 2)
    }

    fn object(node: &Json, is_resource: bool, name: &str) -> Self {
        let implied = (is_resource && !declares_resource_fields(node)).then(resource_fields);
        let declared = [Some(&node["properties"]), implied.as_ref()].into_iter().flatten();
        let nodes: BTreeMap<_, _> = declared.filter_map(Json::as_object).flatten().collect();
        let read = |(key, node): (&&String, &&Json)| {
            (key.to_string(), Self::read(node, false, &format!("{name}.{key}")))
        };
        let properties: BTreeMap<_, _> = nodes.iter().map(read).collect();

        let required: BTreeSet<_> = strings(&node["required"]).collect();
        let needed = nodes.iter().zip(properties.values()).filter(|((key, node), schema)| {
            required.contains(key.as_str()) && node["default"].is_null() && schema.is_typed()
        });
        let bytes = needed.map(|((key, _), schema)| key.len() as u64 + schema.min_json_bytes + 4);
        let min_json_bytes = 2 + bytes.sum::<u64>();

        let object = Arc::new(ObjectType { name: name.to_owned(), properties });
        Self::of(Shape::Object(object.clone()), Some(Type::Object(object)), 0, min_json_bytes)
    }
}

fn resource_fields() -> Json {
    let string = json!({"type": "string"});
    let metadata =
        json!({"type": "object", "properties": {"name": string, "generateName": string}});
    json!({"apiVersion": string, "kind": string, "metadata": metadata})
}

/// A schema that declares all of them keeps its own, with their bounds.
fn declares_resource_fields(node: &Json) -> bool {
    let (fields, metadata) = (&node["properties"], &node["properties"]["metadata"]["properties"]);
    [&fields["apiVersion"], &fields["kind"], &metadata["name"], &metadata["generateName"]]
        .iter()
        .all(|field| field["type"] == "string")
}

fn limit(node: &Json, keyword: &str) -> Option<u64> {
    node[keyword].as_i64().map(|limit| limit.max(0).unsigned_abs())
}

/// `maxLength` counts characters, of up to four bytes each.
fn max_string_bytes(node: &Json) -> Option<u64> {
    limit(node, "maxLength").map(|length| length.saturating_mul(4))
}

fn strings(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}
