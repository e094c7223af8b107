//! What makes a schema structural: every field has a type, and alternatives only constrain values.
//! Without that, an object could not be pruned.

use rollcall_cel::go::check_regex;
use serde_json::{Value, json};

use super::{each_alternative, must_be};
use crate::Fields;
use crate::validation::FieldPath;

/// What an alternative may not have, and what it must be instead.
const STRUCTURAL_KEYWORDS: [(&str, &str); 13] = [
    ("additionalProperties", "undefined"),
    ("default", "undefined"),
    ("description", "empty"),
    ("nullable", "false"),
    ("title", "empty"),
    ("type", "empty"),
    ("x-kubernetes-embedded-resource", "false"),
    ("x-kubernetes-int-or-string", "false"),
    ("x-kubernetes-list-map-keys", "empty"),
    ("x-kubernetes-list-type", "undefined"),
    ("x-kubernetes-map-type", "undefined"),
    ("x-kubernetes-preserve-unknown-fields", "false"),
    ("x-kubernetes-validations", "empty"),
];

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Root,
    Item,
    Field,
}

pub(super) fn check(root: &FieldPath<'_>) {
    node(root, Level::Root);
    each_alternative(root, |alternative| declared_outside(alternative, root));
}

fn node(schema: &FieldPath<'_>, level: Level) {
    let (items, values, properties) =
        (schema.get("items"), schema.get("additionalProperties"), schema.get("properties"));
    values.forbid_if(level == Level::Root && values.is_set(), "must not be used at the root");
    if values.value.is_object() {
        node(&values, Level::Field);
    }
    if items.is_set() {
        node(&items, Level::Item);
    } else if schema.value["type"] == "array" {
        items.missing("must be specified");
    }
    properties.entries().for_each(|(_, property)| node(&property, Level::Field));

    let types = json!([{"type": "integer"}, {"type": "string"}]);
    constraints(schema, schema.value["anyOf"] == types, schema.value["allOf"][0]["anyOf"] == types);
    own_type(schema, level);
    if level == Level::Root || schema.value["x-kubernetes-embedded-resource"] == true {
        resource_fields(&properties, level);
    }
}

fn own_type(schema: &FieldPath<'_>, level: Level) {
    let (r#type, embedded, preserving) = (
        schema.get("type"),
        schema.get("x-kubernetes-embedded-resource"),
        schema.get("x-kubernetes-preserve-unknown-fields"),
    );
    let is_int_or_string = schema.value["x-kubernetes-int-or-string"] == true;
    for flag in [&embedded, &preserving] {
        flag.invalid_if(
            is_int_or_string && *flag.value == true,
            "must be false if x-kubernetes-int-or-string is true",
        );
    }
    if *embedded.value == true {
        must_be(&r#type, "object", "x-kubernetes-embedded-resource is true");
        let values = schema.get("additionalProperties");
        values.forbid_if(
            values.is_set(),
            "must not be used if x-kubernetes-embedded-resource is set",
        );
        if *preserving.value != true && schema.find("properties").is_none() {
            let detail = "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields";
            schema.get("properties").missing(detail);
        }
    } else if !r#type.is_set() && !is_int_or_string && *preserving.value != true {
        r#type.missing(match level {
            Level::Root => "must not be empty at the root",
            Level::Item => "must not be empty for specified array items",
            Level::Field => "must not be empty for specified object fields",
        });
    }
    r#type.invalid_if(
        level == Level::Root && r#type.is_set() && r#type.text() != "object",
        "must be object at the root",
    );
}

fn resource_fields(properties: &FieldPath<'_>, level: Level) {
    for (name, expected) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        let field = properties.key(name);
        let r#type = field.get("type");
        r#type.invalid_if(
            field.is_set() && r#type.text() != expected,
            format_args!("must be {expected}"),
        );
    }
    let is_allowed = |(keyword, value): (&String, &Value)| match &**keyword {
        "properties" => value.entries().all(|(name, _)| name == "name" || name == "generateName"),
        other => ["default", "example", "externalDocs", "type"].contains(&other),
    };
    let metadata = properties.key("metadata");
    metadata.forbid_if(
        level == Level::Root && !metadata.value.entries().all(is_allowed),
        "must not specify anything other than name and generateName, but metadata is implicitly specified",
    );
}

/// The flags say where the alternatives merely spell out `x-kubernetes-int-or-string`.
fn constraints(schema: &FieldPath<'_>, is_in_any_of: bool, is_in_first_all_of: bool) {
    for (index, part) in schema.get("allOf").items().enumerate() {
        alternative(&part, is_in_first_all_of && index == 0);
    }
    schema
        .get("anyOf")
        .items()
        .filter(|_| !is_in_any_of)
        .for_each(|choice| alternative(&choice, false));
    schema
        .get("oneOf")
        .items()
        .chain(schema.find("not"))
        .for_each(|choice| alternative(&choice, false));
    if let Some(pattern) = schema.find("pattern")
        && let Err(error) = check_regex(pattern.text())
    {
        pattern.invalid(format_args!("must be a valid regular expression, but isn't: {error}"));
    }
}

fn alternative(schema: &FieldPath<'_>, spells_out_int_or_string: bool) {
    constraints(schema, spells_out_int_or_string, false);
    let properties = schema.get("properties");
    for inner in
        schema.find("items").into_iter().chain(properties.entries().map(|(_, property)| property))
    {
        alternative(&inner, false);
    }
    for (keyword, instead) in STRUCTURAL_KEYWORDS {
        let field = schema.get(keyword);
        field.forbid_if(!field.value.is_null(), format_args!("must be {instead} to be structural"));
    }
    let metadata = properties.key("metadata");
    metadata.forbid_if(metadata.is_set(), "must not be specified in a nested context");
}

/// A field that an alternative names must be declared outside of it too. The real server checks
/// this only for the alternatives of the root.
fn declared_outside(alternative: &FieldPath<'_>, schema: &FieldPath<'_>) {
    if !schema.is_set() {
        return schema.missing(format_args!("because it is defined in {alternative}"));
    }
    each_alternative(alternative, |inner| declared_outside(inner, schema));
    if let Some(items) = alternative.find("items") {
        declared_outside(&items, &schema.get("items"));
    }
    for (name, property) in alternative.get("properties").entries() {
        declared_outside(&property, &schema.get("properties").key(name));
    }
}
