//! The body of a request, in any of its encodings.

use std::sync::{Mutex, PoisonError};

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use rollcall_api::Patch;
use rollcall_objects::codec::decode_protobuf;
use rollcall_objects::manifest::read_yaml;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use crate::duplicate_fields;
use crate::response::Result;

pub(crate) const APPLY: &str = "application/apply-patch+yaml";
const MAX_BYTES: usize = 3 << 20;

pub(crate) struct RequestBody {
    media_type: String,
    bytes: Bytes,
}

impl RequestBody {
    pub(crate) async fn read(headers: &HeaderMap, body: Incoming) -> Result<Self> {
        let content_type =
            headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let media_type = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
        match Limited::new(body, MAX_BYTES).collect().await {
            Ok(collected) => Ok(Self { media_type, bytes: collected.to_bytes() }),
            Err(cause) if cause.is::<LengthLimitError>() => {
                let message = format!("Request entity too large: limit is {MAX_BYTES}");
                Err(StatusError::new(413, "RequestEntityTooLarge", message))
            }
            Err(cause) => Err(StatusError::bad_request(cause)),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(crate) fn is_apply(&self) -> bool {
        self.media_type == APPLY
    }

    pub(crate) fn object(&self) -> Result<Value> {
        match &*self.media_type {
            "" | "application/json" => self.json(),
            "application/vnd.kubernetes.protobuf" => {
                decode_protobuf(&self.bytes).map_err(StatusError::bad_request)
            }
            "application/yaml" | APPLY => {
                match <[Value; 1]>::try_from(
                    read_yaml(&self.bytes).map_err(StatusError::bad_request)?,
                ) {
                    Ok([object]) => Ok(object),
                    Err(_) => Err(StatusError::bad_request("the body must be one YAML document")),
                }
            }
            _ => Err(unsupported(
                "application/json, application/yaml, application/vnd.kubernetes.protobuf",
            )),
        }
    }

    /// Gives the object as often as a write needs it, which is once unless it waits for a webhook.
    pub(crate) fn object_for_each_attempt(&self) -> Result<impl Fn() -> Result<Value> + Sync> {
        let first = Mutex::new(Some(self.object()?));
        Ok(move || {
            let unused = first.lock().unwrap_or_else(PoisonError::into_inner).take();
            unused.map_or_else(|| self.object(), Ok)
        })
    }

    /// A warning for each field that a JSON body names twice.
    pub(crate) fn duplicate_fields(&self) -> Result<Vec<String>> {
        let is_json = self.media_type.ends_with("json") && !self.is_empty();
        let paths = if is_json {
            duplicate_fields::find(&self.bytes).map_err(StatusError::bad_request)?
        } else {
            Vec::new()
        };
        Ok(paths.iter().map(|path| format!("duplicate field {path:?}")).collect())
    }

    pub(crate) fn patch(&self) -> Result<Patch> {
        match &*self.media_type {
            "application/json-patch+json" => self.json().map(Patch::Json),
            "application/merge-patch+json" => self.json().map(Patch::Merge),
            "application/strategic-merge-patch+json" => self.json().map(Patch::Strategic),
            _ => Err(unsupported(
                "application/json-patch+json, application/merge-patch+json, application/strategic-merge-patch+json, application/apply-patch+yaml",
            )),
        }
    }

    fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.bytes)
            .map_err(|cause| StatusError::bad_request(format!("invalid JSON: {cause}")))
    }
}

fn unsupported(accepted: &str) -> StatusError {
    let message = format!(
        "the body of the request was in an unknown format - accepted media types include: {accepted}"
    );
    StatusError::new(415, "UnsupportedMediaType", message)
}
