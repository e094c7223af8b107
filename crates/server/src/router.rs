//! Authenticates a request, and finds the handler for its path.

use http::header::{ACCEPT, AUTHORIZATION, AsHeaderName, USER_AGENT};
use http::request::Parts;
use http::{Method, Request};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use rollcall_objects::Key;
use rollcall_objects::status::StatusError;

use crate::api_resource::{ApiResource, custom_kinds};
use crate::body::RequestBody;
use crate::format::Format;
use crate::query::Query;
use crate::request::{Connection, ResourceRequest};
use crate::response::{self, HttpResponse, Result};
use crate::{discovery, openapi};

pub(crate) async fn handle(request: Request<Incoming>, connection: &Connection) -> HttpResponse {
    let (head, body) = request.into_parts();
    let response =
        route(&head, body, connection).await.unwrap_or_else(|error| response::error(&error));
    tracing::debug!("{} {} {}", head.method, head.uri, response.status());
    response
}

async fn route(head: &Parts, body: Incoming, connection: &Connection) -> Result<HttpResponse> {
    let segments = head.uri.path().split('/').filter(|segment| !segment.is_empty());
    let segments: Vec<_> = segments.map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = segments.iter().map(|segment| &**segment).collect();
    match &*segments {
        ["healthz" | "livez" | "readyz"] => return Ok(response::text(200, "ok")),
        ["version"] => return Ok(response::json(200, discovery::version())),
        _ if !connection.credentials.authenticate(header(head, AUTHORIZATION)) => {
            return Err(StatusError::new(401, "Unauthorized", "Unauthorized"));
        }
        _ if head.headers.contains_key("impersonate-user") => {
            return Err(StatusError::unsupported(
                "impersonation: it has one user, and does not enforce RBAC",
            ));
        }
        _ => {}
    }
    let (api_version, path) = match &*segments {
        ["api", version, path @ ..] if !path.is_empty() => (version.to_string(), path),
        ["apis", group, version, path @ ..] if !path.is_empty() => {
            (format!("{group}/{version}"), path)
        }
        _ if head.method != Method::GET => return Err(no_such_path()),
        path => {
            let custom = connection.live.read(custom_kinds).await;
            let document = match path {
                ["openapi", path @ ..] => openapi::handle(path, header(head, ACCEPT), &custom),
                _ => discovery::handle(path, &custom).map(|it| response::json(200, it)),
            };
            return document.ok_or_else(no_such_path);
        }
    };
    let (plural, key, subresource) = split(path).ok_or_else(no_such_path)?;
    let resource = match ApiResource::built_in(&api_version, plural) {
        None => connection.live.read(|api| ApiResource::custom(api, &api_version, plural)).await,
        built_in => built_in,
    };
    let is_requested = |resource: &ApiResource| {
        let is_in_scope = match resource.kind.is_namespaced() {
            true => key.name.is_empty() || !key.namespace.is_empty(),
            false => key.namespace.is_empty(),
        };
        is_in_scope && subresource.is_none_or(|name| resource.has_subresource(name))
    };
    let resource = resource.filter(is_requested).ok_or_else(no_such_path)?;
    let query = Query::parse(head.uri.query().unwrap_or_default());
    // These have only one format, whatever `Accept` says.
    let format = match subresource {
        Some("log" | "proxy" | "scale") => Format::Object,
        _ => Format::negotiate(header(head, ACCEPT), &query)?,
    };
    let body = RequestBody::read(&head.headers, body).await?;
    let user_agent = header(head, USER_AGENT).split('/').next().unwrap_or_default();
    let kind = resource.kind;
    let (user, warnings) =
        (rollcall_api::UserInfo::administrator("rollcall").into(), Default::default());
    let request = ResourceRequest {
        connection,
        user,
        resource,
        user_agent,
        kind,
        key,
        query,
        format,
        body,
        warnings,
    };
    Ok(request.handle(&head.method, subresource).await)
}

/// The resource's plural, the key and the subresource. A collection's key has an empty name.
fn split<'a>(path: &[&'a str]) -> Option<(&'a str, Key, Option<&'a str>)> {
    let (namespace, path) = match path {
        ["namespaces", namespace, path @ ..] if !matches!(path, [] | ["status" | "finalize"]) => {
            (*namespace, path)
        }
        _ => ("", path),
    };
    let (plural, name, subresource) = match *path {
        [plural] => (plural, "", None),
        [plural, name] => (plural, name, None),
        [plural, name, subresource] | [plural, name, subresource @ "proxy", ..] => {
            (plural, name, Some(subresource))
        }
        _ => return None,
    };
    Some((plural, Key::new(namespace, name), subresource))
}

fn header(head: &Parts, name: impl AsHeaderName) -> &str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn no_such_path() -> StatusError {
    StatusError::new(404, "NotFound", "the server could not find the requested resource")
}
