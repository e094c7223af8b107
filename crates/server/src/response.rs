//! HTTP responses.

use std::convert::Infallible;

use http::header::{CONTENT_TYPE, WARNING, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use rollcall_objects::status::StatusError;

type ResponseBody = UnsyncBoxBody<Bytes, Infallible>;
pub(crate) type Result<T, E = StatusError> = std::result::Result<T, E>;
pub(crate) type HttpResponse = Response<ResponseBody>;

pub(crate) const JSON: &str = "application/json";
const MAX_WARNINGS: usize = 20;

pub(crate) fn new(code: u16, content_type: &'static str, body: ResponseBody) -> HttpResponse {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(crate) fn full_body(bytes: impl Into<Bytes>) -> ResponseBody {
    Full::new(bytes.into()).boxed_unsync()
}

pub(crate) fn json(code: u16, json: impl ToString) -> HttpResponse {
    new(code, JSON, full_body(json.to_string()))
}

pub(crate) fn text(code: u16, text: impl Into<Bytes>) -> HttpResponse {
    new(code, "text/plain; charset=utf-8", full_body(text))
}

pub(crate) fn error(error: &StatusError) -> HttpResponse {
    json(error.http_code(), error.status())
}

pub(crate) fn warn(response: &mut HttpResponse, warnings: &[String]) {
    for warning in warnings.iter().take(MAX_WARNINGS) {
        // Debug formatting leaves no control character, which is all that a header refuses.
        let header =
            HeaderValue::from_bytes(format!("299 - {:?}", format!("{warning:.256}")).as_bytes());
        response.headers_mut().extend(header.map(|value| (WARNING, value)));
    }
}
