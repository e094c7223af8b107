//! Checks who is asking, and finds what a path names.

use http::header::{ACCEPT, AUTHORIZATION, AsHeaderName, USER_AGENT};
use http::request::Parts;
use http::{Method, Request};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use rollcall_objects::Key;
use rollcall_objects::status::StatusError;

use crate::body::Body;
use crate::connection::Connection;
use crate::format::Format;
use crate::query::Query;
use crate::reply::Reply;
use crate::resources::Call;
use crate::served::{Served, custom_kinds};
use crate::{discovery, openapi, reply};

pub(crate) async fn answer(request: Request<Incoming>, connection: &Connection) -> Reply {
    let (head, body) = request.into_parts();
    let reply =
        route(&head, body, connection).await.unwrap_or_else(|refusal| reply::refusal(&refusal));
    tracing::debug!("{} {} {}", head.method, head.uri, reply.status());
    reply
}

async fn route(
    head: &Parts,
    body: Incoming,
    connection: &Connection,
) -> Result<Reply, StatusError> {
    let segments = head.uri.path().split('/').filter(|segment| !segment.is_empty());
    let segments: Vec<_> = segments.map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = segments.iter().map(|segment| &**segment).collect();
    match &*segments {
        ["healthz" | "livez" | "readyz"] => return Ok(reply::text(200, "ok")),
        ["version"] => return Ok(reply::json(200, discovery::version())),
        _ if !connection.credentials.admit(header(head, AUTHORIZATION)) => {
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
        ["openapi", path @ ..] => {
            let custom = connection.live.read(custom_kinds).await;
            return openapi::answer(path, header(head, ACCEPT), &custom).ok_or_else(no_such_path);
        }
        path => {
            let custom = connection.live.read(custom_kinds).await;
            return discovery::answer(path, &custom)
                .map(|it| reply::json(200, it))
                .ok_or_else(no_such_path);
        }
    };
    let (plural, key, subresource) = split(path).ok_or_else(no_such_path)?;
    let served = match Served::built_in(&api_version, plural) {
        None => connection.live.read(|api| Served::custom(api, &api_version, plural)).await,
        built_in => built_in,
    };
    let is_meant = |it: &Served| {
        let is_placed = match it.kind.is_namespaced() {
            true => key.name.is_empty() || !key.namespace.is_empty(),
            false => key.namespace.is_empty(),
        };
        is_placed && subresource.is_none_or(|name| it.has_subresource(name))
    };
    let served = served.filter(is_meant).ok_or_else(no_such_path)?;
    let query = Query::parse(head.uri.query().unwrap_or_default());
    // What a pod answers is its own affair.
    let format = match subresource {
        Some("log" | "proxy" | "scale") => Format::Whole,
        _ => Format::negotiate(header(head, ACCEPT), &query)?,
    };
    let body = Body::read(&head.headers, body).await?;
    let agent = header(head, USER_AGENT).split('/').next().unwrap_or_default();
    Call { connection, kind: served.kind, served, agent, key, query, format, body }
        .answer(&head.method, subresource)
        .await
}

/// The resource, the object or with an empty name its collection, and the subresource.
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
