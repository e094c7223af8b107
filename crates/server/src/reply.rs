//! HTTP replies.

use std::convert::Infallible;

use http::header::{CONTENT_TYPE, WARNING, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use rollcall_objects::status::StatusError;

pub(crate) type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(crate) type Reply = Response<Body>;

pub(crate) const JSON: &str = "application/json";
const MOST_WARNINGS: usize = 20;

pub(crate) fn new(code: u16, content_type: &'static str, body: Body) -> Reply {
    let mut reply = Response::new(body);
    *reply.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    reply
}

pub(crate) fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).boxed_unsync()
}

pub(crate) fn json(code: u16, json: impl ToString) -> Reply {
    new(code, JSON, whole(json.to_string()))
}

pub(crate) fn text(code: u16, text: impl Into<Bytes>) -> Reply {
    new(code, "text/plain; charset=utf-8", whole(text))
}

pub(crate) fn refusal(refusal: &StatusError) -> Reply {
    json(refusal.http_code(), refusal.status())
}

pub(crate) fn warn(reply: &mut Reply, warnings: &[String]) {
    for warning in warnings.iter().take(MOST_WARNINGS) {
        // Debug formatting leaves no control character, which is all that a header refuses.
        let header =
            HeaderValue::from_bytes(format!("299 - {:?}", format!("{warning:.256}")).as_bytes());
        reply.headers_mut().extend(header.map(|value| (WARNING, value)));
    }
}
