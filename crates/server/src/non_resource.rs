//! The paths that name no resource: health, the version, discovery, OpenAPI and OpenID.

use http::Method;
use http::header::ACCEPT;
use http::request::Parts;
use rollcall_objects::schema::Schema;
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use crate::api_resource::custom_kinds;
use crate::handlers::not_allowed;
use crate::request::{Connection, header};
use crate::request_info::segments;
use crate::response::{self, HttpResponse, Result};
use crate::{discovery, openapi};

/// kube-apiserver's names for what the sandbox has also done by the time that it listens.
const CHECKS: [&str; 8] = [
    "ping",
    "log",
    "etcd",
    "poststarthook/crd-informer-synced",
    "poststarthook/start-system-namespaces-controller",
    "poststarthook/rbac/bootstrap-roles",
    "poststarthook/scheduling/bootstrap-system-priority-classes",
    "poststarthook/bootstrap-controller",
];
const READINESS_CHECKS: [&str; 3] = ["etcd-readiness", "informer-sync", "shutdown"];

pub(crate) async fn handle(
    head: &Parts,
    path: &str,
    connection: &Connection,
) -> Result<HttpResponse> {
    let issuer = &connection.credentials.authenticator.service_accounts;
    let found = match &*segments(path) {
        [endpoint @ ("healthz" | "livez" | "readyz"), check @ ..] => {
            let query = head.uri.query().unwrap_or_default();
            return Ok(health(endpoint, &check.join("/"), query).unwrap_or_else(|| not_found(path)));
        }
        ["metrics" | "logs" | "debug", ..] => return Err(StatusError::unsupported(path)),
        ["version"] => Some(response::json(200, discovery::version())),
        [".well-known", "openid-configuration"] => {
            Some(response::json(200, issuer.openid_configuration()))
        }
        ["openid", "v1", "jwks"] => {
            let keys = json!({"keys": issuer.keys.published().cloned().collect::<Value>()});
            Some(response::new(
                200,
                "application/jwk-set+json",
                response::full_body(keys.to_string()),
            ))
        }
        path => {
            let custom = connection.live.read(custom_kinds).await;
            match path {
                ["openapi", path @ ..] => openapi::handle(path, header(head, ACCEPT), &custom),
                _ => discovery::handle(path, &custom).map(|document| response::json(200, document)),
            }
        }
    };
    match found {
        Some(_) if head.method != Method::GET => Err(not_allowed()),
        found => Ok(found.unwrap_or_else(|| not_found(path))),
    }
}

/// The response for a path at which nothing is served. Only a built-in group sends a `Status`, and
/// client-go words its error by that.
pub(crate) fn not_found(path: &str) -> HttpResponse {
    let is_built_in = match &*segments(path) {
        ["api", ..] => true,
        ["apis", group, ..] => Schema::get().resources.iter().any(|resource| {
            resource.api_version.split_once('/').is_some_and(|(own, _)| own == *group)
        }),
        _ => false,
    };
    if !is_built_in {
        return response::text(404, "404 page not found\n");
    }
    let message = "the server could not find the requested resource";
    response::error(&StatusError::new(404, "NotFound", message).with_details(&json!({})))
}

fn health(endpoint: &str, check: &str, query: &str) -> Option<HttpResponse> {
    let readiness = READINESS_CHECKS.into_iter().filter(|_| endpoint == "readyz");
    let checks: Vec<_> = CHECKS.into_iter().chain(readiness).collect();
    let parameters = || form_urlencoded::parse(query.as_bytes());
    if !check.is_empty() || parameters().all(|(name, _)| name != "verbose") {
        return (check.is_empty() || checks.contains(&check)).then(|| response::text(200, "ok"));
    }
    let excluded: Vec<_> =
        parameters().filter(|(name, _)| name == "exclude").map(|(_, check)| check).collect();
    let line = |check: &&str| match excluded.iter().any(|name| name == check) {
        true => format!("[+]{check} excluded: ok\n"),
        false => format!("[+]{check} ok\n"),
    };
    let mut report: String = checks.iter().map(line).collect();
    let unknown = excluded.iter().filter(|name| !checks.contains(&&***name));
    let unknown: Vec<_> = unknown.map(|name| format!("{name:?}")).collect();
    if !unknown.is_empty() {
        report += &format!(
            "warn: some health checks cannot be excluded: no matches for {}\n",
            unknown.join(",")
        );
    }
    Some(response::text(200, format!("{report}{endpoint} check passed\n")))
}
