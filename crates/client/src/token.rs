//! A bearer token in a file, which may be replaced while we run.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use http::HeaderValue;

/// How soon a rotated token is in use.
const FRESH_FOR: Duration = Duration::from_secs(5);

/// kube would read the file itself, but keeps the newline that ends it.
pub(crate) struct TokenFile {
    path: PathBuf,
    last_read: Mutex<Option<(Instant, HeaderValue)>>,
}

impl TokenFile {
    pub(crate) fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), last_read: Mutex::default() }
    }

    /// The value of the `Authorization` header.
    pub(crate) fn header(&self) -> Result<HeaderValue, String> {
        let mut last_read = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, header)) = last_read.as_ref().filter(|(at, _)| at.elapsed() < FRESH_FOR) {
            return Ok(header.clone());
        }
        let unusable =
            |cause: &dyn std::error::Error| format!("the token file {:?}: {cause}", self.path);
        let token = std::fs::read_to_string(&self.path).map_err(|cause| unusable(&cause))?;
        let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|cause| unusable(&cause))?;
        header.set_sensitive(true);
        *last_read = Some((Instant::now(), header.clone()));
        Ok(header)
    }
}
