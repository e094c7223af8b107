//! Checks the body of a request against its schema, and against the kind and name in the URL.

use rollcall_objects::status::{StatusCause, StatusError};
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::errors::{MAX_OBJECT_BYTES, Result, invalid_value, too_large};
use crate::json::Edit;
use crate::schema::ResourceSchema;
use crate::{FieldValidation, Fields, WriteOptions};

/// Below serde_json's limit of 128, so that an object can be parsed even within a list or an event.
pub(crate) const MAX_DEPTH: usize = 100;

/// Checks the body's types and drops its unknown fields, with a warning for each.
pub(crate) fn object(
    body: &mut Value,
    schema: &ResourceSchema,
    options: WriteOptions,
) -> Result<()> {
    let (api_version, kind) = (schema.kind().api_version(), schema.kind().name());
    let refuse = |field: &str, cause: String, detail: &str| {
        let version = schema.kind().version();
        let message =
            format!("{kind} in version {version:?} cannot be handled as a {kind}: {cause}");
        StatusError::bad_request(message).because(StatusCause::UNDECODABLE, field, detail)
    };
    // Pods are many, and their schema already bounds their depth.
    if schema.kind() != Kind::POD {
        check_depth(body)?;
    }
    let unknown = schema.conform(body).map_err(|it| refuse(&it.path, it.to_string(), &it.cause))?;
    body.fill("apiVersion", api_version);
    body.fill("kind", kind);
    if body["apiVersion"] != api_version {
        let found = body["apiVersion"].text();
        let message = format!(
            "the API version in the data ({found}) does not match the expected API version ({api_version})"
        );
        return Err(StatusError::bad_request(&message).because(
            StatusCause::UNDECODABLE,
            "apiVersion",
            message,
        ));
    }
    if body["kind"] != kind {
        let detail = format!("{}: must be {kind}", body["kind"]);
        return Err(match schema.custom() {
            Some(_) => {
                invalid_value(schema.kind(), body["metadata"]["name"].text(), "kind", detail)
            }
            None => refuse("kind", format!("kind: {detail}"), &detail),
        });
    }
    body.fill("metadata", json!({}));
    let warnings: Vec<_> = unknown.iter().map(|path| format!("unknown field {path:?}")).collect();
    match (options.field_validation, unknown.first()) {
        (FieldValidation::Strict, Some(first)) => {
            let cause = format!("strict decoding error: {}", warnings.join(", "));
            return Err(refuse(first, cause, "unknown field"));
        }
        (FieldValidation::Warn, _) => options.warn(warnings),
        _ => {}
    }
    Ok(())
}

/// A client must say what a custom object is, since the real server has no Go type for it.
pub(crate) fn require_type(
    body: &Value,
    schema: &ResourceSchema,
    options: WriteOptions,
) -> Result<()> {
    let (kind, version) = (schema.kind(), schema.kind().version());
    let absent = ["kind", "apiVersion"].into_iter().find(|field| body[field].text().is_empty());
    let cause = match absent
        .filter(|_| schema.custom().is_some() && options.field_manager.is_some())
    {
        None => return Ok(()),
        Some("kind") => format!("Object 'Kind' is missing in '{:.1000}'", body.to_string()),
        Some(_) => format!(
            "the API version in the data () does not match the expected API version ({}/{version})",
            kind.group()
        ),
    };
    Err(StatusError::bad_request(cause))
}

/// Checks an object again after a webhook's patch. Unknown fields go in silence.
pub(crate) fn patched_by_webhook(body: &mut Value, schema: &ResourceSchema) -> Result<()> {
    if size(body) > MAX_OBJECT_BYTES {
        return Err(too_large("the patched object would be larger than 3 MiB"));
    }
    object(body, schema, WriteOptions::default())
}

pub(crate) fn check_name(body: &Value, key: &Key) -> Result<()> {
    let (name, wanted) = (body["metadata"]["name"].text(), &key.name);
    if *wanted == name {
        return Ok(());
    }
    Err(StatusError::bad_request(format!(
        "the name of the object ({name}) does not match the name on the URL ({wanted})"
    )))
}

/// Gives the body the request's namespace, unless it names another.
pub(crate) fn set_namespace(body: &mut Value, kind: Kind, namespace: &str) -> Result<()> {
    let metadata = &mut body["metadata"];
    let named = metadata.get("namespace").map_or("", Fields::text);
    if kind.is_namespaced() && !named.is_empty() && named != namespace {
        let message =
            "the namespace of the provided object does not match the namespace sent on the request";
        return Err(StatusError::bad_request(message));
    }
    metadata.set("namespace", kind.is_namespaced().then_some(namespace));
    Ok(())
}

pub(crate) fn check_depth(body: &Value) -> Result<()> {
    match depth(body) > MAX_DEPTH {
        true => {
            Err(StatusError::bad_request(format!("an object may nest at most {MAX_DEPTH} levels")))
        }
        false => Ok(()),
    }
}

pub(crate) fn depth(value: &Value) -> usize {
    let children = value.items().iter().chain(value.entries().map(|(_, child)| child));
    children.map(|child| depth(child) + 1).max().unwrap_or(0)
}

/// A lower bound on the length of its JSON.
pub(crate) fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| size(item) + 1).sum(),
        Value::Object(fields) => fields.iter().map(|(name, it)| name.len() + 4 + size(it)).sum(),
        _ => 1,
    }
}
