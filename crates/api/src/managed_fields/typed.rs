//! Whether an applied configuration fits its schema well enough to be merged. A real server refuses
//! one that does not before it validates anything, whatever `fieldValidation` says.

use std::collections::HashSet;
use std::fmt::Display;

use rollcall_objects::schema::Shape;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use super::field_set::format_step;
use super::layout::Layout;
use crate::Fields;
use crate::crd::structural::{RESOURCE_FIELDS, schema_of};
use crate::errors::Result;
use crate::schema::ResourceSchema;

const MAX_ERRORS: usize = 100;

/// Refuses a configuration with an unknown field, a wrong type, or an item named twice.
pub(crate) fn check_types(configuration: &Value, schema: &ResourceSchema) -> Result<()> {
    let mut errors = Errors::default();
    errors.check(configuration, Layout::of(schema), false);
    let cause = match (&errors.lines[..], schema.conform(&mut configuration.clone())) {
        ([], Ok(_)) => return Ok(()),
        ([], Err(mismatch)) => format!(".{mismatch}"),
        ([only], _) => only.clone(),
        (several, _) => format!("errors:\n  {}", several.join("\n  ")),
    };
    let (metadata, kind) = (&configuration["metadata"], schema.kind());
    let object = format!("{}/{}", metadata["namespace"].text(), metadata["name"].text());
    let kind = format!("{}/{}, Kind={kind}", kind.group(), kind.version());
    Err(StatusError::new(
        500,
        "",
        format!("failed to create typed patch object ({object}; {kind}): {cause}"),
    ))
}

#[derive(Default)]
struct Errors {
    /// Each gets its path step by step, as the walk returns.
    lines: Vec<String>,
}

impl Errors {
    /// `is_open` holds at and below a field that preserves unknown fields.
    fn check(&mut self, value: &Value, layout: Layout<'_>, mut is_open: bool) {
        if let Some(mismatch) = mismatch(value, type_of(layout)) {
            return self.add(mismatch);
        }
        if let Layout::Resource(schema) | Layout::Described(schema) = layout {
            is_open |= schema["x-kubernetes-preserve-unknown-fields"] == true;
        }
        for (name, field) in value.entries() {
            self.within(
                || format!(".{name:.1000}"),
                |errors| match is_open || is_declared(layout, name) {
                    true => errors.check(field, layout.field(name).0, is_open),
                    false => errors.add("field not declared in schema"),
                },
            );
        }
        let keyed =
            Some(value).filter(|value| value.is_array()).and_then(|list| layout.children(list));
        let mut seen = HashSet::new();
        for (index, item) in value.items().iter().enumerate() {
            let key = keyed.as_ref().map(|children| &children[index].step);
            let step = || {
                key.map_or_else(
                    || format!("[{index}]"),
                    |key| format!("{:.1000}", format_step(key)),
                )
            };
            if key.is_some_and(|key| !seen.insert(key)) {
                self.add(format_args!("duplicate entries for key {}", step()));
            }
            self.within(step, |errors| errors.check(item, layout.item(), is_open));
        }
    }

    fn within(&mut self, step: impl Fn() -> String, check: impl FnOnce(&mut Self)) {
        let before = self.lines.len();
        check(self);
        self.lines.iter_mut().skip(before).for_each(|line| line.insert_str(0, &step()));
    }

    fn add(&mut self, message: impl Display) {
        if self.lines.len() < MAX_ERRORS {
            self.lines.push(format!(": {message}"));
        }
    }
}

/// An object whose schema names no field takes any.
fn is_declared(layout: Layout<'_>, name: &str) -> bool {
    let (schema, is_resource) = match layout {
        Layout::Resource(schema) => (schema, true),
        Layout::Described(schema) => (schema, schema["x-kubernetes-embedded-resource"] == true),
        _ => return layout.message().is_none_or(|message| message.field(name).is_some()),
    };
    let is_bare = !is_resource && schema.get("properties").is_none();
    is_bare || is_resource && RESOURCE_FIELDS.contains(&name) || schema_of(schema, name).is_some()
}

/// As OpenAPI names it. Empty if there is more than one.
fn type_of(layout: Layout<'_>) -> &str {
    match layout {
        Layout::Struct(_) | Layout::Resource(_) => "object",
        Layout::Described(schema) => schema["type"].text(),
        Layout::Shaped(shape, _) => match shape {
            Shape::String | Shape::Bytes => "string",
            Shape::Boolean => "boolean",
            Shape::Int32 | Shape::Int64 | Shape::Double => "number",
            Shape::List(_) => "array",
            Shape::Map(_) | Shape::Message(_) => "object",
            _ => "",
        },
    }
}

/// The real server prints its own Go values here.
fn mismatch(value: &Value, wanted: &str) -> Option<String> {
    let plain =
        || format!("{:.1000}", value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    Some(match (wanted, value) {
        (_, Value::Null) | ("integer" | "number", Value::Number(_)) => return None,
        ("integer" | "number", Value::String(_)) => {
            "expected numeric (int or float), got string".into()
        }
        ("integer" | "number", _) => format!("expected numeric (int or float), got {}", plain()),
        ("string", _) if !value.is_string() => {
            format!("expected string, got &value.valueUnstructured{{Value:{}}}", plain())
        }
        ("boolean", _) if !value.is_boolean() => format!("expected boolean, got &{{{}}}", plain()),
        ("array", _) if !value.is_array() => format!("expected list, got &{{{}}}", plain()),
        ("object", _) if !value.is_object() => format!("expected map, got &{{{}}}", plain()),
        _ => return None,
    })
}
