//! Plain HTTP for pages that depend on nothing but their path.

use std::convert::Infallible;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::accept::serve_plain;
use crate::response;

/// An HTTP response.
pub struct Page {
    /// Its HTTP status.
    pub code: u16,
    /// Its media type.
    pub content_type: &'static str,
    /// Its text.
    pub body: String,
}

impl Page {
    /// Plain text.
    pub fn text(code: u16, body: impl ToString) -> Self {
        Self { code, content_type: "text/plain; charset=utf-8", body: body.to_string() }
    }
}

/// Answers each request with the page for its path, until the future is dropped.
pub async fn serve_pages(
    listener: TcpListener,
    page: impl Fn(&str) -> Page + Clone + Send + 'static,
) -> Infallible {
    let respond = move |path: &str| {
        let Page { code, content_type, body } = page(path);
        response::new(code, content_type, response::full_body(body))
    };
    serve_plain(listener, Arc::new(Semaphore::new(Semaphore::MAX_PERMITS)), respond).await
}
