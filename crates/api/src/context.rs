//! One request's way through the API, which webhooks may interrupt.
//!
//! The API does no I/O, and a webhook may call it back, so no request waits inside it. One that needs
//! a webhook's answer stops before it has changed anything. Its caller makes the call, and attempts
//! the request again from the start:
//!
//! ```text
//!  attempt ─> Waiting ─> (the caller posts the calls) ─> answer ─> attempt ─> … ─> Done
//! ```
//!
//! Each attempt draws the same random numbers, so it asks the same questions, and finds the earlier
//! ones answered. If the stored object has changed meanwhile, the question differs and is asked anew.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::Time;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use crate::errors::Result;
use crate::{UserInfo, WebhookAnswer, WebhookCall, WebhookEndpoint, uid};

/// A request that has asked this much is chasing an object that never stops changing.
const MAX_CALLS: usize = 500;

/// What lasts from one attempt of a request to the next.
#[derive(Debug)]
pub struct RequestContext {
    pub(crate) user: Arc<UserInfo>,
    /// The options that the client gave, for webhooks and policies to see.
    pub(crate) options: Value,
    /// Whether someone will make the calls.
    pub(crate) calls_webhooks: bool,
    warnings: RefCell<Vec<String>>,
    seed: Cell<Option<u64>>,
    began: Option<Time>,
    answered: Vec<(WebhookCall, WebhookAnswer)>,
    unanswered: RefCell<Vec<WebhookCall>>,
}

/// How far an attempt has come.
#[derive(Debug)]
pub enum Progress<T> {
    /// The request is over.
    Done(Result<T>),
    /// Nothing has changed yet. These calls may be made at the same time.
    Waiting(Vec<WebhookCall>),
}

/// What a webhook is asked.
pub(crate) struct Question<'a> {
    /// Differs between two calls of one request that may have the same review.
    pub(crate) occasion: &'a str,
    pub(crate) endpoint: WebhookEndpoint,
    pub(crate) timeout: Duration,
    /// It lacks `request.uid`.
    pub(crate) review: Value,
}

impl RequestContext {
    /// For a new request of this user.
    pub fn new(user: Arc<UserInfo>) -> Self {
        let (options, warnings, seed, began, answered, unanswered) = Default::default();
        Self { user, options, calls_webhooks: true, warnings, seed, began, answered, unanswered }
    }

    /// For a request that is attempted only once, and so passes no webhook.
    pub fn without_webhooks(self) -> Self {
        Self { calls_webhooks: false, ..self }
    }

    /// Adds the request's `CreateOptions`, `UpdateOptions` or `DeleteOptions`.
    pub fn with_options(self, options: Value) -> Self {
        Self { options, ..self }
    }

    /// Runs the request from its start. `request` gets the time of the first attempt.
    pub fn attempt<T>(
        &mut self,
        now: Time,
        request: impl FnOnce(&Self, Time) -> Result<T>,
    ) -> Progress<T> {
        let began = *self.began.get_or_insert(now);
        self.warnings.get_mut().clear();
        let result = request(self, began);
        match self.unanswered.take() {
            calls if calls.is_empty() => Progress::Done(result),
            _ if self.answered.len() >= MAX_CALLS => {
                let message = "Timeout: the object changed each time that a webhook was called";
                Progress::Done(Err(StatusError::new(504, "Timeout", message)))
            }
            calls => Progress::Waiting(calls),
        }
    }

    /// Records an answer, for the next attempt.
    pub fn answer(&mut self, mut call: WebhookCall, answer: WebhookAnswer) {
        call.body = String::new();
        self.answered.push((call, answer));
    }

    /// The texts of the `Warning` headers.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.take()
    }

    /// The review's UID and the answer. Without one yet, the call is noted, and the error must end the attempt.
    pub(crate) fn ask(
        &self,
        rng: &RefCell<Rng>,
        asked: Question<'_>,
    ) -> Result<(&str, &WebhookAnswer)> {
        let Question { occasion, endpoint, timeout, mut review } = asked;
        let question = format!("{occasion} {} {review}", endpoint.url);
        if let Some((call, answer)) =
            self.answered.iter().find(|(call, _)| call.question == question)
        {
            return Ok((&call.uid, answer));
        }
        let uid = uid::generate(&mut rng.borrow_mut());
        review["request"]["uid"] = uid.as_str().into();
        let call = WebhookCall { endpoint, timeout, body: review.to_string(), uid, question };
        self.unanswered.borrow_mut().push(call);
        Err(interruption())
    }

    /// Fails once this attempt has asked something new, so that it can store nothing.
    pub(crate) fn check_answered(&self) -> Result<()> {
        if self.unanswered.borrow().is_empty() { Ok(()) } else { Err(interruption()) }
    }

    pub(crate) fn warn(&self, texts: impl IntoIterator<Item = String>) {
        self.warnings.borrow_mut().extend(texts);
    }

    /// The same numbers in every attempt. The first one takes its seed from `source`.
    pub(crate) fn rng(&self, source: &mut Rng) -> Rng {
        let seed = self.seed.get().unwrap_or_else(|| source.u64(..));
        self.seed.set(Some(seed));
        Rng::with_seed(seed)
    }
}

/// [`RequestContext::attempt`] turns it into [`Progress::Waiting`].
fn interruption() -> StatusError {
    StatusError::internal("the request waits for a webhook")
}
