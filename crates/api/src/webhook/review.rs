//! The envelope that AdmissionReview and ConversionReview share.

use rollcall_objects::Text;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::WebhookAnswer;

/// A review as a webhook returns it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Review<T> {
    api_version: Option<String>,
    kind: Option<String>,
    pub(crate) response: Option<T>,
}

/// The first version of a review that the webhook accepts and the server knows.
pub(crate) fn review_version(accepted: &[Text]) -> Option<&str> {
    accepted.iter().map(|version| &**version).find(|version| matches!(*version, "v1" | "v1beta1"))
}

impl<T: DeserializeOwned> Review<T> {
    pub(crate) fn read(answer: &WebhookAnswer) -> Result<Self, String> {
        serde_json::from_slice(answer.as_ref()?)
            .map_err(|cause| format!("couldn't get version/kind; json parse error: {cause}"))
    }

    /// A review of version 1 must say that it is one.
    pub(crate) fn check_type(&self, group: &str, kind: &str) -> Result<(), String> {
        let api_version =
            self.api_version.as_deref().filter(|text| !text.is_empty()).unwrap_or("/");
        let found = format!("{api_version}, Kind={}", self.kind.as_deref().unwrap_or_default());
        let expected = format!("{group}/v1, Kind={kind}");
        if found == expected {
            Ok(())
        } else {
            Err(format!("expected webhook response of {expected}, got {found}"))
        }
    }
}
