//! Calls of admission and conversion webhooks, as values. Whoever runs the API makes them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::Uri;

/// A review to post to a webhook.
#[derive(Clone, Debug)]
pub struct WebhookCall {
    /// Where to post it.
    pub endpoint: WebhookEndpoint,
    /// How long the answer may take.
    pub timeout: Duration,
    /// The review, as JSON.
    pub body: String,
    pub(crate) uid: String,
    /// What tells this call from the request's others: the review without its UID, and who is asked.
    pub(crate) question: String,
}

/// The body of a webhook's successful response, or else why there was none.
pub type WebhookAnswer = Result<Vec<u8>, String>;

/// How to reach a webhook.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WebhookEndpoint {
    /// What to dial. It is on loopback.
    pub address: SocketAddr,
    /// What a real server would ask for. The certificate must be valid for its host.
    pub url: Uri,
    /// The certificates to trust: PEM, in base64.
    pub ca_bundle: Option<Arc<str>>,
}
