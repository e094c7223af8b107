//! One AdmissionReview: what a webhook is sent, and what its response means.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use rollcall_objects::status::StatusError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::configuration::Invocation;
use crate::attributes::Attributes;
use crate::context::Question;
use crate::errors::{Result, internal_error};
use crate::webhook::{Review, review_version};
use crate::{Fields, RequestContext, WebhookAnswer};

const GROUP: &str = "admission.k8s.io";

/// Whether a webhook may patch the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Mutating,
    Validating,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    uid: Option<String>,
    allowed: Option<bool>,
    status: Value,
    patch: Option<String>,
    patch_type: Option<String>,
    warnings: Option<Vec<String>>,
}

/// Asks a webhook, and returns the operations of its patch, which may be none. `occasion` tells this
/// call from the request's others.
pub(super) fn call(
    invocation: &Invocation<'_>,
    phase: Phase,
    occasion: &str,
    attributes: &Attributes<'_>,
    context: &RequestContext,
) -> Result<Vec<Value>> {
    let Invocation { webhook, endpoint, request, .. } = invocation;
    let name = &*webhook.name;
    if attributes.options.dry_run && !webhook.supports_dry_run() {
        return Err(StatusError::bad_request(format!(
            "admission webhook {name:?} does not support dry run"
        )));
    }
    let fail = |cause: String| match webhook.ignores_failures() {
        true => Ok(Vec::new()),
        false => Err(internal_error(format!("failed calling webhook {name:?}: {cause}"))),
    };
    let Some(version) = review_version(&webhook.admission_review_versions) else {
        return fail("could not create admission objects: webhook does not accept known AdmissionReview versions (v1, v1beta1)".into());
    };
    let mut review = json!({"apiVersion": format!("{GROUP}/{version}"), "kind": "AdmissionReview", "request": request.request});
    review["request"]["object"] = request.object.clone().into_owned();
    review["request"]["oldObject"] = request.old_object.clone().into_owned();
    let question =
        Question { occasion, endpoint: endpoint.clone(), timeout: webhook.timeout(), review };
    let (uid, answer) = context.ask(&attributes.state.rng, question)?;

    let response = match read(answer, uid, version, phase) {
        Ok(response) => response,
        Err(cause) => return fail(cause),
    };
    context.warn(response.warnings.into_iter().flatten());
    if response.allowed != Some(true) {
        return Err(denial(name, &response.status));
    }
    let Some(patch) = response.patch.filter(|_| phase == Phase::Mutating) else {
        return Ok(Vec::new());
    };
    match response.patch_type.filter(|name| version == "v1" && name != "JSONPatch") {
        Some(other) => fail(format!("unsupported patch type {other:?}")),
        None => operations(&patch).or_else(|cause| {
            fail(format!("received undecodable patch in webhook response: {cause}"))
        }),
    }
}

fn read(
    answer: &WebhookAnswer,
    uid: &str,
    version: &str,
    phase: Phase,
) -> Result<Response, String> {
    let review = Review::<Response>::read(answer)
        .map_err(|cause| format!("failed to call webhook: {cause}"))?;
    let invalid = |cause: &str| format!("received invalid webhook response: {cause}");
    let has_wrong_type = review.check_type(GROUP, "AdmissionReview");
    let mut response = review.response.ok_or_else(|| invalid("webhook response was absent"))?;
    response.patch.take_if(|patch| patch.is_empty());
    // Nothing more is asked of a v1beta1 webhook.
    if version != "v1" {
        return Ok(response);
    }
    let answered = response.uid.as_deref().unwrap_or_default();
    if answered != uid {
        return Err(invalid(&format!("expected response.uid={uid:?}, got {answered:?}")));
    }
    has_wrong_type.map_err(|cause| invalid(&cause))?;
    Err(invalid(match (phase, &response.patch, &response.patch_type) {
        (Phase::Mutating, Some(_), None) => {
            "webhook returned response.patch but not response.patchType"
        }
        (Phase::Mutating, None, Some(_)) => {
            "webhook returned response.patchType but not response.patch"
        }
        (Phase::Validating, Some(_), _) => "validating webhook may not return response.patch",
        (Phase::Validating, _, Some(_)) => "validating webhook may not return response.patchType",
        _ => return Ok(response),
    }))
}

fn operations(base64: &str) -> Result<Vec<Value>, String> {
    let json = BASE64_STANDARD.decode(base64).map_err(|cause| cause.to_string())?;
    let operations: Option<_> = serde_json::from_slice(&json).map_err(|cause| cause.to_string())?;
    Ok(operations.unwrap_or_default())
}

/// The client gets the webhook's own `Status`, under a message that names the webhook.
fn denial(webhook: &str, status: &Value) -> StatusError {
    let denied = format!("admission webhook {webhook:?} denied the request");
    let message = match [&status["message"], &status["reason"]].map(Fields::text) {
        ["", ""] => format!("{denied} without explanation"),
        ["", cause] | [cause, _] => format!("{denied}: {cause}"),
    };
    let code = u16::try_from(status["code"].int()).unwrap_or_default().max(400);
    StatusError::new(code, status["reason"].text(), message).with_details(&status["details"])
}
