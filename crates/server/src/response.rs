//! HTTP responses.

use std::collections::HashSet;
use std::convert::Infallible;

use http::header::{CONTENT_TYPE, RETRY_AFTER, WARNING, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use rollcall_objects::status::StatusError;

type ResponseBody = UnsyncBoxBody<Bytes, Infallible>;
pub(crate) type Result<T, E = StatusError> = std::result::Result<T, E>;
pub(crate) type HttpResponse = Response<ResponseBody>;

pub(crate) const JSON: &str = "application/json";
/// As on a real server: past so many characters in all, each warning is cut, and the last are dropped.
const MAX_WARNING_CHARS: usize = 4096;
const CUT_WARNING_CHARS: usize = 256;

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
    let mut response = json(error.http_code(), error.status());
    response
        .headers_mut()
        .extend(error.retry_after.map(|delay| (RETRY_AFTER, delay.as_secs().into())));
    response
}

pub(crate) fn warn(response: &mut HttpResponse, warnings: &[String]) {
    let mut seen = HashSet::new();
    let distinct: Vec<_> =
        warnings.iter().filter(|text| !text.is_empty() && seen.insert(*text)).collect();
    let is_too_much =
        distinct.iter().map(|text| text.chars().count()).sum::<usize>() > MAX_WARNING_CHARS;
    let mut written = 0;
    for warning in distinct {
        if written >= MAX_WARNING_CHARS {
            break;
        }
        let kept =
            warning.chars().take(if is_too_much { CUT_WARNING_CHARS } else { MAX_WARNING_CHARS });
        // Control characters are all that a header refuses.
        let text: String =
            kept.map(|character| if character.is_control() { ' ' } else { character }).collect();
        written += text.chars().count();
        let header = format!("299 - \"{}\"", text.replace('\\', r"\\").replace('"', r#"\""#));
        response
            .headers_mut()
            .extend(HeaderValue::from_bytes(header.as_bytes()).map(|value| (WARNING, value)));
    }
}
