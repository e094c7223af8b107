//! One request's way through the API, which webhooks may interrupt.
//!
//! The API does no I/O, and a webhook may call it back, so no request waits inside it. One that needs
//! a webhook's answer stops before it has changed anything. Its caller makes the call, and attempts
//! the request again from the start:
//!
//! ```text
//!  attempt ─> Call ─> (the caller posts it) ─> answer ─> attempt ─> … ─> Done
//! ```
//!
//! Each attempt draws the same random numbers, so it asks the same questions, and finds the earlier
//! ones answered. If the stored object has changed meanwhile, the question differs and is asked anew.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use fastrand::Rng;

use crate::UserInfo;

/// What lasts from one attempt of a request to the next.
#[derive(Debug)]
pub struct RequestContext {
    pub(crate) user: Arc<UserInfo>,
    warnings: RefCell<Vec<String>>,
    seed: Cell<Option<u64>>,
}

impl RequestContext {
    /// For a new request of this user.
    pub fn new(user: Arc<UserInfo>) -> Self {
        Self { user, warnings: RefCell::default(), seed: Cell::default() }
    }

    /// The texts of the `Warning` headers.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.take()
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
