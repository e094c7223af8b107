//! Waiting for a real cluster.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Far more than anything takes, even on a busy machine.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Repeats `attempt` until it succeeds. Past `limit`, its last error is the result.
pub(crate) async fn eventually<T>(
    what: &str,
    limit: Duration,
    mut attempt: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) if start.elapsed() > limit => {
                return Err(error.context(format!("waited {limit:?} for {what}")));
            }
            Err(_not_yet) => tokio::time::sleep((start.elapsed() / 10).min(LONGEST_PAUSE)).await,
        }
    }
}
