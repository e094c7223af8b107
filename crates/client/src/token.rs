//! A bearer token in a file, which may be replaced while we run.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use http::HeaderValue;

/// kube would read the file itself, but keeps the newline that ends it.
pub(crate) struct TokenFile {
    path: PathBuf,
    last_read: Mutex<HeaderValue>,
}

impl TokenFile {
    pub(crate) fn open(path: impl Into<PathBuf>) -> Result<Self, String> {
        let path = path.into();
        Ok(Self { last_read: Mutex::new(read(&path)?), path })
    }

    /// The value of the `Authorization` header. It is read each time, since the old token may be
    /// revoked as soon as the new one is in place.
    pub(crate) fn header(&self) -> HeaderValue {
        let mut last_read = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        match read(&self.path) {
            Ok(header) => *last_read = header,
            // It is empty or missing while it is being rewritten.
            Err(cause) => tracing::debug!("keeping the last token: {cause}"),
        }
        last_read.clone()
    }
}

fn read(path: &Path) -> Result<HeaderValue, String> {
    let unusable = |cause: &dyn std::fmt::Display| format!("the token file {path:?}: {cause}");
    let token = std::fs::read_to_string(path).map_err(|cause| unusable(&cause))?;
    if token.trim().is_empty() {
        return Err(unusable(&"it is empty"));
    }
    let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|cause| unusable(&cause))?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_token_is_used_at_once_and_the_last_one_while_there_is_none() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "old\n").unwrap();
        let token = TokenFile::open(file.path()).unwrap();
        for (text, header) in [("", "Bearer old"), ("new\n", "Bearer new")] {
            std::fs::write(&file, text).unwrap();
            assert_eq!(token.header(), header);
        }
        file.close().unwrap();
        assert_eq!(token.header(), "Bearer new");
    }
}
