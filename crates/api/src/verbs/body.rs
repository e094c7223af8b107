//! Makes what a client sent into an object of the kind and place that it asked about.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::form::Form;
use crate::json::Edit;
use crate::{Fields, Options};

/// The store must be able to read back whatever it holds, also within a list or an event.
pub(super) const DEEPEST: usize = 100;

/// The API version and name of the kind that a body must be.
pub(super) type Label = (&'static str, &'static str);

/// Checks the body's types and drops its unknown fields, of which it returns warnings.
pub(super) fn decode(
    body: &mut Value,
    (api_version, kind): Label,
    form: &Form,
    options: Options,
) -> Result<Vec<String>, StatusError> {
    let refuse = |field: &str, cause: String, detail: &str| {
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let message =
            format!("{kind} in version {version:?} cannot be handled as a {kind}: {cause}");
        StatusError::bad_request(message).because("FieldValueInvalid", field, detail)
    };
    // No field of a pod is free-form, and pods are many.
    if (api_version, kind) != ("v1", "Pod") && depth(body) > DEEPEST {
        return Err(StatusError::bad_request(format!(
            "an object may nest at most {DEEPEST} levels"
        )));
    }
    let unknown = form.conform(body).map_err(|it| refuse(&it.path, it.to_string(), &it.cause))?;
    for (field, expected) in [("apiVersion", api_version), ("kind", kind)] {
        body.fill(field, expected);
        if body[field] != expected {
            let cause =
                format!("its {field} is {}, and the request is for {expected:?}", body[field]);
            return Err(refuse(field, cause.clone(), &cause));
        }
    }
    body.fill("metadata", json!({}));
    let warnings: Vec<_> = unknown.iter().map(|path| format!("unknown field {path:?}")).collect();
    match unknown.first().filter(|_| options.strict) {
        Some(first) => Err(refuse(
            first,
            format!("strict decoding error: {}", warnings.join(", ")),
            "unknown field",
        )),
        None => Ok(warnings),
    }
}

pub(super) fn check_name(body: &Value, key: &Key) -> Result<(), StatusError> {
    let (name, wanted) = (body["metadata"]["name"].text(), &key.name);
    if *wanted == name {
        return Ok(());
    }
    Err(StatusError::bad_request(format!(
        "the name of the object ({name}) does not match the name on the URL ({wanted})"
    )))
}

/// Gives the body the request's namespace, unless it names another.
pub(super) fn place(body: &mut Value, kind: Kind, namespace: &str) -> Result<(), StatusError> {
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

pub(super) fn depth(value: &Value) -> usize {
    let children = value.items().iter().chain(value.entries().map(|(_, child)| child));
    children.map(|child| depth(child) + 1).max().unwrap_or(0)
}

/// How long its JSON is at the least.
pub(super) fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| size(item) + 1).sum(),
        Value::Object(fields) => fields.iter().map(|(name, it)| name.len() + 4 + size(it)).sum(),
        _ => 1,
    }
}
