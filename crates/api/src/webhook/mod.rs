//! Calls of admission and conversion webhooks, as values. Whoever runs the API makes them.

mod client_config;
mod review;

use std::time::Duration;

pub use self::client_config::WebhookEndpoint;
pub(crate) use self::client_config::{ClientConfig, SkippedWebhooks};
pub(crate) use self::review::{Review, review_version};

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
