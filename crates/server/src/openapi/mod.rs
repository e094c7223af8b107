//! OpenAPI documents, made from the schema on request. They have no descriptions.

mod protobuf;
mod schemas;

use rollcall_objects::schema::{Resource, Schema};
use serde_json::{Map, Value, json};

use self::schemas::Dialect;
use crate::discovery;
use crate::reply::{self, Reply};

const PATCH_TYPES: [&str; 3] = [
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/strategic-merge-patch+json",
];

pub(crate) fn answer(path: &[&str], accept: &str) -> Option<Reply> {
    let document = match path {
        ["v2"] if accept.contains("protobuf") => {
            let media_type = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
            return Some(reply::new(200, media_type, reply::whole(protobuf::encode(&version_2()))));
        }
        ["v2"] => version_2(),
        ["v3"] => index(),
        ["v3", "api" | "apis", api_version @ ..] => version_3(&api_version.join("/"))?,
        _ => return None,
    };
    Some(reply::json(200, document))
}

fn index() -> Value {
    let entry = |api_version| {
        (
            root(api_version),
            json!({"serverRelativeURL": format!("/openapi/v3/{}", root(api_version))}),
        )
    };
    json!({"paths": discovery::api_versions().into_iter().map(entry).collect::<Map<_, _>>()})
}

fn version_2() -> Value {
    let schema = Schema::get();
    json!({
        "swagger": "2.0",
        "info": {"title": "Kubernetes", "version": schema.release},
        "paths": paths(schema.resources.iter(), Dialect::V2),
        "definitions": schemas::reachable(schema.messages.iter(), Dialect::V2),
    })
}

fn version_3(api_version: &str) -> Option<Value> {
    let schema = Schema::get();
    let resources = schema.resources.iter().filter(|it| it.api_version == api_version);
    resources.clone().next()?;
    let own = schema
        .messages
        .iter()
        .filter(|it| it.kinds.iter().any(|(version, _)| *version == api_version));
    Some(json!({
        "openapi": "3.0.0",
        "info": {"title": "Kubernetes", "version": schema.release},
        "paths": paths(resources, Dialect::V3),
        "components": {"schemas": schemas::reachable(own, Dialect::V3)},
    }))
}

/// One operation for each resource: enough for kubectl to find its kind, and what a write accepts.
fn paths(
    resources: impl Iterator<Item = &'static Resource>,
    dialect: Dialect,
) -> Map<String, Value> {
    let parameters = ["dryRun", "fieldManager", "fieldValidation"].map(|name| match dialect {
        Dialect::V2 => json!({"name": name, "in": "query", "type": "string"}),
        Dialect::V3 => json!({"name": name, "in": "query", "schema": {"type": "string"}}),
    });
    let path = |resource: &Resource| {
        let mut operation = json!({
            "parameters": parameters,
            "responses": {"200": {"description": "OK"}},
            "x-kubernetes-group-version-kind": schemas::group_version_kind(resource.api_version, resource.kind),
        });
        match dialect {
            Dialect::V2 => operation["consumes"] = json!(PATCH_TYPES),
            Dialect::V3 => {
                operation["requestBody"]["content"] =
                    PATCH_TYPES.into_iter().map(|it| (it, json!({}))).collect()
            }
        }
        let (method, name) = match resource.verbs[..] {
            ["create"] => ("post", ""),
            _ if resource.verbs.contains(&"patch") => ("patch", "/{name}"),
            _ => ("get", ""),
        };
        let scope = if resource.namespaced { "namespaces/{namespace}/" } else { "" };
        (
            format!("/{}/{scope}{}{name}", root(resource.api_version), resource.name),
            json!({method: operation}),
        )
    };
    resources.filter(|it| !it.name.contains('/')).map(path).collect()
}

fn root(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}
