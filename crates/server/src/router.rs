//! Authenticates and authorizes a request, and finds the handler for its path.

use std::sync::Arc;

use http::header::{ACCEPT, AUTHORIZATION, USER_AGENT};
use http::request::Parts;
use http::{Method, Request};
use hyper::body::Incoming;
use rollcall_api::UserInfo;
use rollcall_objects::status::StatusError;

use crate::api_resource::ApiResource;
use crate::authentication::{Presented, impersonation};
use crate::body::RequestBody;
use crate::format::Format;
use crate::non_resource;
use crate::request::{Connection, ResourceRequest, header};
use crate::request_info::{RequestInfo, ResourcePath};
use crate::response::{self, HttpResponse, Result};

pub(crate) async fn handle(request: Request<Incoming>, connection: &Connection) -> HttpResponse {
    let (head, body) = request.into_parts();
    let response =
        route(&head, body, connection).await.unwrap_or_else(|error| response::error(&error));
    tracing::debug!("{} {} {}", head.method, head.uri, response.status());
    // hyper does this itself only for HTTP/1.
    if head.method == Method::HEAD { response.map(|_| response::full_body("")) } else { response }
}

async fn route(head: &Parts, body: Incoming, connection: &Connection) -> Result<HttpResponse> {
    let info = RequestInfo::parse(&head.method, &head.uri);
    let user = identify(head, &info.path, connection).await?;
    // As on a real server, whether a path exists is told only to those who may use it.
    if !user.is_privileged() {
        connection.live.read(|api| api.require_access(&user, &info.access())).await?;
    }
    let RequestInfo { resource: Some(path), query, .. } = info else {
        return non_resource::handle(head, &info.path, connection).await;
    };
    let Some(resource) = find_resource(&path, connection).await? else {
        return Ok(non_resource::not_found(&info.path));
    };
    let (key, subresource) = (path.key, path.subresource.as_deref());
    // These have only one format, whatever `Accept` says.
    let format = match subresource {
        Some("log" | "proxy" | "scale" | "token") => Format::Object,
        _ => Format::negotiate(header(head, ACCEPT), &query)?,
    };
    let body = RequestBody::read(&head.headers, body).await?;
    let user_agent = header(head, USER_AGENT).split('/').next().unwrap_or_default();
    let (kind, warnings) = (resource.kind, Default::default());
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

/// The user who sends the request, or the one whom that user impersonates.
async fn identify(head: &Parts, path: &str, connection: &Connection) -> Result<Arc<UserInfo>> {
    let Connection { live, credentials, certificate, .. } = connection;
    let (certificate, authorization) = (certificate.as_deref(), header(head, AUTHORIZATION));
    let presented = Presented { certificate, authorization, path };
    let caller = credentials.authenticator.authenticate(presented, live).await?;
    match impersonation::requested(&head.headers)? {
        Some(user) => live.read(|api| impersonation::assume(api, &caller, user)).await,
        None => Ok(caller),
    }
}

/// None if nothing is served at this path.
async fn find_resource(
    path: &ResourcePath,
    connection: &Connection,
) -> Result<Option<ApiResource>> {
    let ResourcePath { api_version, plural, key, subresource, has_suffix } = path;
    let resource = match ApiResource::built_in(api_version, plural) {
        None => connection.live.read(|api| ApiResource::custom(api, api_version, plural)).await,
        built_in => built_in,
    };
    let is_in_scope = |resource: &ApiResource| match resource.kind.is_namespaced() {
        _ if key.name.is_empty() => resource.kind.is_namespaced() || key.namespace.is_empty(),
        // What is never stored has no path with a name.
        _ if !resource.verbs.contains(&"get") => false,
        is_namespaced => is_namespaced != key.namespace.is_empty(),
    };
    let Some(resource) = resource.filter(is_in_scope) else { return Ok(None) };
    let is_served = |name: &str| resource.has_subresource(name) && (!has_suffix || name == "proxy");
    match subresource.as_deref().is_none_or(is_served) {
        // Of a custom resource, the real server says that the object is missing.
        false if resource.custom.is_some() => Err(StatusError::not_found(resource.kind, &key.name)),
        is_served => Ok(is_served.then_some(resource)),
    }
}
