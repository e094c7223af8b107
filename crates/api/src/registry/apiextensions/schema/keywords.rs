//! The keywords that a definition's schema may not have, and those that must agree with each other.

use std::collections::HashSet;

use serde_json::Value;

use super::{each_alternative, must_be, nodes};
use crate::Fields;
use crate::crd::structural::RESOURCE_FIELDS;
use crate::validation::{FieldPath, Quoted, Shown};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED: [&str; 6] =
    ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];
const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_TYPE: &str = "x-kubernetes-map-type";

/// What the nodes above a node mean for it.
#[derive(Clone, Copy, Default)]
struct Scope {
    is_root: bool,
    /// Within the `apiVersion`, `kind` or `metadata` of a resource.
    is_in_resource_fields: bool,
    /// Where it is, if no default may be there.
    bans_defaults: Option<&'static str>,
}

pub(super) fn check(root: &FieldPath<'_>) {
    node(root, Scope { is_root: true, ..Scope::default() });
}

/// Why the schema cannot even be read as a structural one.
pub(super) fn first_unsupported(root: &Value) -> Option<String> {
    nodes(root).find_map(|node| {
        let mut keywords = UNSUPPORTED.iter().chain(&["$schema"]);
        match keywords.find(|keyword| node.get(keyword).is_some()) {
            Some(keyword) => Some(format!(
                "OpenAPIV3Schema '{}' is not supported",
                keyword.replace("$schema", "schema")
            )),
            None if node["items"].is_array() => {
                Some("OpenAPIV3Schema 'items' must be a schema, but is an array".into())
            }
            None if node["x-kubernetes-preserve-unknown-fields"] == false => Some(
                "internal error: 'x-kubernetes-preserve-unknown-fields' must be true or undefined"
                    .into(),
            ),
            None => None,
        }
    })
}

fn node(schema: &FieldPath<'_>, scope: Scope) {
    forbidden_keywords(schema, scope);
    let inner = Scope { is_root: false, ..scope };
    let (values, properties) = (schema.get("additionalProperties"), schema.get("properties"));
    values.forbid_if(
        values.is_set() && *values.value != true && properties.is_set(),
        "additionalProperties and properties are mutual exclusive",
    );
    if values.value.is_object() {
        let ban = scope
            .is_in_resource_fields
            .then_some("inside additionalProperties applying to object metadata");
        node(&values, Scope { bans_defaults: ban.or(scope.bans_defaults), ..inner });
    }
    let is_resource = scope.is_root || schema.value["x-kubernetes-embedded-resource"] == true;
    for (name, property) in properties.entries() {
        let position = RESOURCE_FIELDS.iter().position(|field| is_resource && *field == name);
        let bans = ["in top-level apiVersion", "in top-level kind", "in top-level metadata"];
        let ban = position.filter(|_| scope.is_root).map(|position| bans[position]);
        let is_in_resource_fields = scope.is_in_resource_fields || position.is_some();
        node(
            &property,
            Scope { is_in_resource_fields, bans_defaults: ban.or(scope.bans_defaults), ..inner },
        );
    }
    each_alternative(schema, |alternative| node(alternative, inner));
    schema.find("items").iter().for_each(|items| node(items, inner));

    let preserving = schema.get("x-kubernetes-preserve-unknown-fields");
    preserving.invalid_if(*preserving.value == false, "must be true or undefined");
    if let Some(map_type) = schema.present(MAP_TYPE) {
        must_be(&schema.get("type"), "object", "x-kubernetes-map-type is specified");
        map_type.one_of(&["atomic", "granular"]);
    }
    list_type(schema);
}

fn forbidden_keywords(schema: &FieldPath<'_>, scope: Scope) {
    let (r#type, items) = (schema.get("type"), schema.get("items"));
    if r#type.is_set() {
        r#type.one_of(&TYPES);
    }
    if let Some((default, place)) = schema.present("default").zip(scope.bans_defaults) {
        default.forbidden(format_args!("must not be set {place}"));
    }
    for keyword in UNSUPPORTED {
        schema
            .present(keyword)
            .iter()
            .for_each(|field| field.forbidden(format_args!("{keyword} is not supported")));
    }
    r#type.forbid_if(
        r#type.text() == "null",
        "type cannot be set to null, use nullable as an alternative",
    );
    items.forbid_if(
        !items.value.items().is_empty(),
        "items must be a schema object and not an array",
    );
    let (embedded, unique) =
        (schema.get("x-kubernetes-embedded-resource"), schema.get("uniqueItems"));
    embedded.forbid_if(
        scope.is_in_resource_fields && *embedded.value == true,
        "must not be used inside of resource meta",
    );
    unique.forbid_if(
        *unique.value == true,
        "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
    );
}

fn list_type(schema: &FieldPath<'_>) {
    let (list_type, keys, items) =
        (schema.get(LIST_TYPE), schema.get("x-kubernetes-list-map-keys"), schema.get("items"));
    if !list_type.value.is_null() {
        must_be(&schema.get("type"), "array", "x-kubernetes-list-type is specified");
        list_type.one_of(&["atomic", "set", "map"]);
    }
    if keys.is_set() {
        must_be(&list_type, "map", "x-kubernetes-list-map-keys is non-empty");
    }
    match list_type.text() {
        "set" if schema.value["type"] == "array" => set_items(&items),
        "set" => {}
        "map" => map_items(&items, &keys),
        _ => return,
    }
    let nullable = items.get("nullable");
    nullable.forbid_if(
        *nullable.value == true,
        format_args!("cannot be nullable when {LIST_TYPE} is {}", list_type.text()),
    );
}

fn set_items(items: &FieldPath<'_>) {
    let field = match items.value["type"].text() {
        "array" => items.present(LIST_TYPE),
        "object" => Some(items.get(MAP_TYPE)),
        _ => None,
    };
    if let Some(field) = field.filter(|field| field.text() != "atomic") {
        field.invalid_showing(
            Shown(&items.value[LIST_TYPE]),
            "must be atomic as item of a list with x-kubernetes-list-type=set",
        );
    }
}

fn map_items(items: &FieldPath<'_>, keys: &FieldPath<'_>) {
    let condition = "if parent array's x-kubernetes-list-type is map";
    if !keys.is_set() {
        keys.missing("must not be empty if x-kubernetes-list-type is map");
    }
    match items.value {
        Value::Null => return items.missing("must have a schema if x-kubernetes-list-type is map"),
        Value::Object(_) => {}
        _ => {
            return items
                .invalid("must only have a single schema if x-kubernetes-list-type is map");
        }
    }
    let (r#type, properties) = (items.get("type"), items.get("properties"));
    let is_object = r#type.text() == "object";
    r#type.invalid_if(!is_object, format_args!("must be object {condition}"));
    let required: HashSet<_> = items.value["required"].items().iter().map(Value::text).collect();
    let mut seen = HashSet::new();
    for key in keys.value.items().iter().map(Value::text) {
        let property = properties.key(key);
        keys.invalid_if(
            is_object && !property.is_set(),
            "entries must all be names of item properties",
        );
        keys.invalid_if(is_object && !seen.insert(key), "must not contain duplicate entries");
        if is_object && ["array", "object"].contains(&property.value["type"].text()) {
            property.get("type").invalid_showing(
                Quoted("object"),
                format_args!("must be a scalar type {condition}"),
            );
        }
        let (default, nullable) = (property.get("default"), property.get("nullable"));
        let because = "this property is in x-kubernetes-list-map-keys, so it";
        if property.is_set() && !required.contains(key) && default.value.is_null() {
            default
                .missing(format_args!("{because} must have a default or be a required property"));
        }
        nullable.forbid_if(*nullable.value == true, format_args!("{because} cannot be nullable"));
    }
}
