//! Checks who is asking, and finds what a path names.

use http::header::{ACCEPT, AUTHORIZATION, AsHeaderName};
use http::request::Parts;
use http::{Method, Request};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use rollcall_api::Refusal;
use rollcall_objects::Key;
use rollcall_objects::schema::{Resource, Schema};

use crate::body::Body;
use crate::connection::Connection;
use crate::format::Format;
use crate::query::Query;
use crate::reply::{self, Reply};
use crate::resources::Call;
use crate::{discovery, openapi};

pub(crate) async fn answer(request: Request<Incoming>, connection: &Connection) -> Reply {
    let (head, body) = request.into_parts();
    let reply =
        route(&head, body, connection).await.unwrap_or_else(|refusal| reply::refusal(&refusal));
    tracing::debug!("{} {} {}", head.method, head.uri, reply.status());
    reply
}

async fn route(head: &Parts, body: Incoming, connection: &Connection) -> Result<Reply, Refusal> {
    let segments = head.uri.path().split('/').filter(|segment| !segment.is_empty());
    let segments: Vec<_> = segments.map(|it| percent_decode_str(it).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = segments.iter().map(|segment| &**segment).collect();
    match &*segments {
        ["healthz" | "livez" | "readyz"] => return Ok(reply::text(200, "ok")),
        ["version"] => return Ok(reply::json(200, discovery::version())),
        _ if !connection.credentials.admit(header(head, AUTHORIZATION)) => {
            return Err(Refusal::new(401, "Unauthorized", "Unauthorized"));
        }
        _ if head.headers.contains_key("impersonate-user") => {
            return Err(Refusal::unsupported(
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
            return openapi::answer(path, header(head, ACCEPT)).ok_or_else(no_such_path);
        }
        path => {
            return discovery::answer(path).map(|it| reply::json(200, it)).ok_or_else(no_such_path);
        }
    };
    let (resource, key, subresource) = locate(&api_version, path).ok_or_else(no_such_path)?;
    let query = Query::parse(head.uri.query().unwrap_or_default());
    // What a pod answers is its own affair.
    let format = match subresource {
        Some("log" | "proxy" | "scale") => Format::Whole,
        _ => Format::negotiate(header(head, ACCEPT), &query)?,
    };
    let body = Body::read(&head.headers, body).await?;
    Call { connection, resource, kind: resource.as_kind(), key, query, format, body }
        .answer(&head.method, subresource)
        .await
}

/// The resource, the object or with an empty name its collection, and the subresource.
fn locate<'a>(
    api_version: &str,
    path: &[&'a str],
) -> Option<(&'static Resource, Key, Option<&'a str>)> {
    let find = |name: &str| Schema::get().resource(api_version, name);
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
    let resource = find(plural).filter(|_| !plural.contains('/'))?;
    let is_placed = if resource.namespaced {
        name.is_empty() || !namespace.is_empty()
    } else {
        namespace.is_empty()
    };
    let has_part = subresource.is_none_or(|it| find(&format!("{plural}/{it}")).is_some());
    (is_placed && has_part).then(|| (resource, Key::new(namespace, name), subresource))
}

fn header(head: &Parts, name: impl AsHeaderName) -> &str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn no_such_path() -> Refusal {
    Refusal::new(404, "NotFound", "the server could not find the requested resource")
}
