//! The schemas of custom kinds, as the real server publishes them.

use rollcall_api::{CustomKind, Fields};
use rollcall_objects::schema::{Message, Schema};
use serde_json::{Map, Value, json};

use super::schemas::{Dialect, group_version_kind, reference};

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
const LIST_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta";
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

/// The built-in structs that these schemas refer to.
pub(super) fn shared_messages() -> impl Iterator<Item = &'static Message> {
    Schema::get().messages.iter().filter(|message| [OBJECT_META, LIST_META].contains(&message.name))
}

/// The schemas of the kind and of its list, with their names.
pub(super) fn schemas(custom: &CustomKind, dialect: Dialect) -> [(String, Value); 2] {
    let (kind, list_kind) = (custom.kind, custom.names["listKind"].text());
    let domain: Vec<_> = kind.group().rsplit('.').collect();
    let name_of = |name: &str| format!("{}.{}.{name}", domain.join("."), kind.version());

    let mut object = custom.schema.as_object().cloned().unwrap_or_default();
    publish(&mut object, true, dialect);
    let items = json!({"type": "array", "items": reference(&name_of(kind.name()), dialect)});
    let mut list = Map::from_iter([
        ("type".into(), json!("object")),
        ("required".into(), json!(["items"])),
        ("properties".into(), json!({"items": items})),
    ]);
    add_resource_fields(&mut list, LIST_META, dialect);
    [(kind.name(), object), (list_kind, list)].map(|(name, mut schema)| {
        schema.insert(
            "x-kubernetes-group-version-kind".into(),
            json!([group_version_kind(kind.api_version(), name)]),
        );
        (name_of(name), schema.into())
    })
}

fn publish(schema: &mut Map<String, Value>, is_root: bool, dialect: Dialect) {
    if is_root || is_true(schema, "x-kubernetes-embedded-resource") {
        add_resource_fields(schema, OBJECT_META, dialect);
    }
    if dialect == Dialect::V2 {
        downgrade(schema);
    }
    for (keyword, value) in schema {
        let children: Vec<_> = match (&**keyword, value) {
            ("properties", Value::Object(properties)) => properties.values_mut().collect(),
            ("additionalProperties" | "items", child) => vec![child],
            _ => continue,
        };
        children
            .into_iter()
            .filter_map(Value::as_object_mut)
            .for_each(|child| publish(child, false, dialect));
    }
}

fn add_resource_fields(schema: &mut Map<String, Value>, metadata: &str, dialect: Dialect) {
    if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        properties
            .extend(["apiVersion", "kind"].map(|name| (name.into(), json!({"type": "string"}))));
        properties.insert("metadata".into(), reference(metadata, dialect));
    }
}

/// Drops what OpenAPI 2 cannot say, so that a client that validates by it refuses no valid object.
fn downgrade(schema: &mut Map<String, Value>) {
    let is_open = is_true(schema, "nullable") || is_true(schema, PRESERVES);
    let nullable = |name: &Value| {
        schema
            .get("properties")
            .is_some_and(|properties| properties[name.text()]["nullable"] == true)
    };
    let required = schema
        .get("required")
        .map(|names| names.items().iter().filter(|name| !nullable(name)).cloned().collect());
    schema.extend(required.map(|names| ("required".into(), names)));
    schema.retain(|keyword, _| match &**keyword {
        "allOf" | "anyOf" | "default" | "not" | "nullable" | "oneOf" => false,
        "items" | "properties" | "type" => !is_open,
        _ => true,
    });
}

fn is_true(schema: &Map<String, Value>, keyword: &str) -> bool {
    schema.get(keyword).is_some_and(|value| *value == true)
}
