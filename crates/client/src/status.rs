//! How a request fails, in the engine's terms.

use std::io;
use std::io::ErrorKind;
use std::time::Duration;

use rollcall_objects::status::StatusError;

/// A failure below HTTP, or a reply that makes no sense.
pub(crate) fn broken(error: impl std::error::Error + 'static) -> StatusError {
    // The outer layers only say which library the cause passed through.
    let chain =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = chain.last().unwrap_or(&error);
    let of_io = cause.downcast_ref().or_else(|| cause.downcast_ref::<h2::Error>()?.get_io());
    match of_io.map(io::Error::kind) {
        Some(ErrorKind::UnexpectedEof) => StatusError::unanswered("the connection was closed"),
        _ => StatusError::unanswered(cause.to_string()),
    }
}

/// Whether the same request may well succeed later.
pub(crate) fn is_transient(failure: &StatusError) -> bool {
    failure.code.is_none_or(|code| matches!(code, 408 | 429 | 500..))
}

/// Whether the server no longer has the history that a watch or a later page needs.
pub(crate) fn is_expired(failure: &StatusError) -> bool {
    failure.code == Some(410)
}

/// Whether the server has not yet reached the version that was named.
pub(crate) fn is_from_the_future(failure: &StatusError) -> bool {
    failure.has_cause("ResourceVersionTooLarge")
}

/// Gives `work` a time limit.
pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, StatusError>>,
) -> Result<T, StatusError> {
    let timed_out = |_| Err(StatusError::unanswered(format!("no answer within {limit:.1?}")));
    tokio::time::timeout(limit, work).await.unwrap_or_else(timed_out)
}
