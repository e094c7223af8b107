//! Plain HTTP for pages that depend on nothing but their path.

use std::convert::Infallible;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use crate::connection::accept_all;
use crate::reply;

/// A whole reply.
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
    accept_all(listener, move |stream| {
        let page = page.clone();
        let service = service_fn(move |request| {
            let Page { code, content_type, body } = page(request.uri().path());
            std::future::ready(Ok::<_, Infallible>(reply::new(
                code,
                content_type,
                reply::whole(body),
            )))
        });
        // The timer closes connections that send no request.
        async move {
            Ok(http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), service)
                .await?)
        }
    })
    .await
}
