//! The schema's structs as JSON Schema.

use rollcall_objects::schema::{Field, Message, Shape};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    V2,
    V3,
}

/// These structs, and all that they refer to.
pub(super) fn reachable(
    roots: impl Iterator<Item = &'static Message>,
    dialect: Dialect,
) -> Map<String, Value> {
    let (mut schemas, mut pending) = (Map::new(), roots.collect::<Vec<_>>());
    while let Some(message) = pending.pop() {
        if !schemas.contains_key(message.name) {
            schemas.insert(message.name.to_owned(), of_message(message, dialect));
            pending.extend(message.fields.iter().filter_map(|field| field.shape.message()));
        }
    }
    schemas
}

pub(super) fn reference(name: &str, dialect: Dialect) -> Value {
    match dialect {
        Dialect::V2 => json!({"$ref": format!("#/definitions/{name}")}),
        Dialect::V3 => json!({"allOf": [{"$ref": format!("#/components/schemas/{name}")}]}),
    }
}

pub(super) fn group_version_kind(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"group": group, "version": version, "kind": kind})
}

fn of_message(message: &Message, dialect: Dialect) -> Value {
    let properties: Map<_, _> =
        message.fields.iter().map(|it| (it.name.to_owned(), of_field(it, dialect))).collect();
    let mut schema = json!({"type": "object"});
    let required = message.fields.iter().filter(|it| it.required).map(|it| it.name);
    let kinds =
        message.kinds.iter().map(|(api_version, kind)| group_version_kind(api_version, kind));
    annotate(
        &mut schema,
        [
            ("properties", Some(properties).filter(|it| !it.is_empty()).into()),
            ("required", required.collect()),
            ("x-kubernetes-group-version-kind", kinds.collect()),
            ("x-kubernetes-map-type", message.atomic.then_some("atomic").into()),
        ],
    );
    schema
}

fn of_field(field: &Field, dialect: Dialect) -> Value {
    let mut schema = of_shape(&field.shape, dialect);
    annotate(
        &mut schema,
        [
            ("x-kubernetes-patch-strategy", field.patch_strategy.into()),
            ("x-kubernetes-patch-merge-key", field.merge_key.into()),
            ("x-kubernetes-list-type", field.list_type.into()),
            ("x-kubernetes-list-map-keys", json!(field.list_keys)),
            ("x-kubernetes-map-type", field.map_type.into()),
        ],
    );
    if dialect == Dialect::V3 {
        annotate(
            &mut schema,
            [("enum", json!(field.values)), ("default", field.default.clone().into())],
        );
    }
    schema
}

fn of_shape(shape: &Shape, dialect: Dialect) -> Value {
    let formatted = |r#type, format| json!({"type": r#type, "format": format});
    match (shape, dialect) {
        (Shape::Quantity, Dialect::V3) => {
            json!({"oneOf": [{"type": "string"}, {"type": "number"}], "format": "quantity"})
        }
        (Shape::IntOrString, Dialect::V3) => {
            json!({"oneOf": [{"type": "integer"}, {"type": "string"}], "format": "int-or-string"})
        }
        (Shape::IntOrString, Dialect::V2) => formatted("string", "int-or-string"),
        (Shape::String | Shape::Quantity, _) => json!({"type": "string"}),
        (Shape::Bytes, _) => formatted("string", "byte"),
        (Shape::Boolean, _) => json!({"type": "boolean"}),
        (Shape::Int32, _) => formatted("integer", "int32"),
        (Shape::Int64, _) => formatted("integer", "int64"),
        (Shape::Double, _) => formatted("number", "double"),
        (Shape::Time | Shape::MicroTime, _) => formatted("string", "date-time"),
        (Shape::Either(_), _) | (Shape::Json, Dialect::V2) => json!({}),
        (Shape::Empty, _) | (Shape::Json, Dialect::V3) => json!({"type": "object"}),
        (Shape::List(item), _) => json!({"type": "array", "items": of_shape(item, dialect)}),
        (Shape::Map(value), _) => {
            json!({"type": "object", "additionalProperties": of_shape(value, dialect)})
        }
        (Shape::Message(link), _) => reference(link.get().name, dialect),
    }
}

/// Adds the keywords that are not empty.
fn annotate<const N: usize>(schema: &mut Value, keywords: [(&str, Value); N]) {
    for (keyword, value) in keywords {
        if !value.is_null() && value != "" && value != json!([]) {
            schema[keyword] = value;
        }
    }
}
