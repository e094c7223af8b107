//! One ConversionReview: what a definition's webhook is sent, and what it may change.

use std::time::Duration;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Text};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Question;
use crate::errors::{Result, aggregate};
use crate::json::Edit;
use crate::state::State;
use crate::validation::{FieldPath, metadata};
use crate::webhook::{ClientConfig, Review, review_version};
use crate::{Fields, WebhookAnswer, WriteOptions, decode};

const GROUP: &str = "apiextensions.k8s.io";
const TIMEOUT: Duration = Duration::from_secs(30);

/// A definition's `spec.conversion.webhook`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct WebhookConversion {
    client_config: ClientConfig,
    conversion_review_versions: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    uid: Option<String>,
    converted_objects: Option<Vec<Value>>,
    result: Value,
}

impl WebhookConversion {
    /// Converts all the objects in one call. False if the webhook is skipped.
    pub(super) fn convert(
        &self,
        state: &State,
        to: Kind,
        objects: &mut [&mut Value],
        options: WriteOptions,
    ) -> Result<bool> {
        let described = || format!("the conversion webhook of {}", to.qualified_plural());
        let Some((context, first)) = options.webhook_context().zip(objects.first()) else {
            return Ok(false);
        };
        let Some(endpoint) = self.client_config.endpoint(described, state, options) else {
            return Ok(false);
        };
        let from = format!("{}, Kind={}", first["apiVersion"].text(), to.name());
        let failure = |what: String| {
            StatusError::new(500, "", format!("conversion webhook for {from} {what}"))
        };

        let version = review_version(&self.conversion_review_versions)
            .ok_or_else(|| failure("failed: no supported conversion review versions".into()))?;
        let request = json!({"desiredAPIVersion": to.api_version(), "objects": objects});
        let review = json!({"apiVersion": format!("{GROUP}/{version}"), "kind": "ConversionReview", "request": request});
        let (uid, answer) = context.ask(
            &state.rng,
            Question { occasion: "conversion", endpoint, timeout: TIMEOUT, review },
        )?;
        let converted =
            read(answer, uid, version).map_err(|cause| failure(format!("failed: {cause}")))?;
        if converted.len() != objects.len() {
            return Err(failure(format!(
                "returned {} objects, expected {}",
                converted.len(),
                objects.len()
            )));
        }
        for (index, (object, converted)) in objects.iter_mut().zip(converted).enumerate() {
            adopt(object, converted, to, index)
                .map_err(|cause| failure(format!("returned invalid {cause}")))?;
        }
        Ok(true)
    }
}

fn read(answer: &WebhookAnswer, uid: &str, version: &str) -> Result<Vec<Value>, String> {
    let review = Review::<Response>::read(answer)?;
    if version == "v1" {
        review.check_type(GROUP, "ConversionReview")?;
    }
    let response = review.response.ok_or("no response provided")?;
    let answered = response.uid.unwrap_or_default();
    if version == "v1" && answered != uid {
        return Err(format!("expected response.uid={uid:?}, got {answered:?}"));
    }
    match (response.result["status"].text(), response.result["message"].text()) {
        ("Success", _) => Ok(response.converted_objects.unwrap_or_default()),
        (status, "") => Err(format!("response.result.status was '{status}', not 'Success'")),
        (_, message) => Err(message.to_owned()),
    }
}

/// Of the metadata, a webhook may change only labels and annotations.
fn adopt(object: &mut Value, mut converted: Value, to: Kind, index: usize) -> Result<(), String> {
    for (field, name, expected) in
        [("apiVersion", "groupVersion", to.api_version()), ("kind", "kind", to.name())]
    {
        let received = converted[field].text();
        if received != expected {
            return Err(format!(
                "object at index {index}: invalid {name} (expected {expected}, received {received})"
            ));
        }
    }
    decode::check_depth(&converted).map_err(|cause| format!("object: {cause}"))?;
    let mut theirs = converted.remove("metadata");
    for (field, name) in [("name", "name"), ("namespace", "namespace"), ("uid", "UID")] {
        let (expected, received) = (object["metadata"][field].text(), theirs[field].text());
        if received != expected {
            return Err(format!("object: must have the same {name}: {expected} != {received}"));
        }
    }
    let mut metadata = object.remove("metadata");
    for field in ["labels", "annotations"] {
        let map = theirs.remove(field);
        if !(map.is_null() || map.is_object()) || map.entries().any(|(_, value)| !value.is_string())
        {
            return Err(format!("metadata: metadata.{field} must map strings to strings"));
        }
        let check = if field == "labels" { metadata::labels } else { metadata::annotations };
        let changed =
            if map == metadata[field] { Value::Null } else { json!({"metadata": {field: map}}) };
        let faults =
            FieldPath::warnings_of(&changed, |root| check(&root.get("metadata").get(field)));
        if !faults.is_empty() {
            return Err(format!("metadata: {}", aggregate(&faults)));
        }
        metadata.set(field, map);
    }
    converted.set("metadata", metadata);
    *object = converted;
    Ok(())
}
