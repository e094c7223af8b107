//! Repeats the reads of a command that cannot wait for ever.

use std::time::Duration;

use http::Method;
use rollcall_engine::Backoff;
use rollcall_objects::Reply;
use rollcall_objects::status::StatusError;
use tokio::time::{Instant, sleep};

use crate::ApiClient;
use crate::auth::Authenticator;
use crate::status::is_transient;

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(100), cap: Duration::from_secs(2) };
/// How long one request may keep failing.
const RETRY_TIMEOUT: Duration = Duration::from_secs(60);

/// The failures of one request so far.
#[derive(Default)]
pub(crate) struct Retries {
    deadline: Option<Instant>,
    failures: u32,
    was_unauthorized: bool,
}

impl Retries {
    /// Waits until the request may be sent again, or gives the failure back if it should not be.
    pub(crate) async fn pause(
        &mut self,
        server: &ApiClient,
        failure: StatusError,
    ) -> Result<(), StatusError> {
        // A plugin gets one chance to give a better credential.
        let may_renew = failure.code == Some(401)
            && matches!(server.transport.endpoint.authenticator, Authenticator::Exec(_))
            && !std::mem::replace(&mut self.was_unauthorized, true);
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + RETRY_TIMEOUT);
        let time_left = deadline.saturating_duration_since(Instant::now());
        if time_left.is_zero() || !(is_transient(&failure) || may_renew) {
            return Err(failure);
        }
        tracing::debug!("trying again after: {failure}");
        self.failures += 1;
        let asked = failure.retry_after.unwrap_or_default();
        sleep(BACKOFF.after(self.failures).max(asked).min(time_left)).await;
        Ok(())
    }
}

impl ApiClient {
    /// Only for a request that changes nothing.
    pub(crate) async fn fetch_with_retries(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> Reply {
        let mut retries = Retries::default();
        loop {
            match self.fetch(method.clone(), path, body.clone()).await {
                Err(failure) => retries.pause(self, failure).await?,
                reply => return reply,
            }
        }
    }
}
