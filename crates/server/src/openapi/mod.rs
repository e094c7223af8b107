//! OpenAPI documents, made from the schema on request. Only custom kinds have descriptions.

mod custom;
mod protobuf;
mod schemas;

use std::sync::Arc;

use rollcall_api::CustomKind;
use rollcall_objects::Kind;
use rollcall_objects::schema::{Resource, Schema};
use serde_json::{Map, Value, json};

use self::schemas::Dialect;
use crate::api_resource::CUSTOM_VERBS;
use crate::body::APPLY;
use crate::discovery;
use crate::response::{self, HttpResponse};

const PATCH_TYPES: [&str; 4] = [
    APPLY,
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/strategic-merge-patch+json",
];

pub(crate) fn handle(
    path: &[&str],
    accept: &str,
    custom: &[Arc<CustomKind>],
) -> Option<HttpResponse> {
    let document = match path {
        ["v2"] if accept.contains("protobuf") => {
            let media_type = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
            return Some(response::new(
                200,
                media_type,
                response::full_body(protobuf::encode(&version_2(custom))),
            ));
        }
        ["v2"] => version_2(custom),
        ["v3"] => index(custom),
        ["v3", "api" | "apis", api_version @ ..] => version_3(&api_version.join("/"), custom)?,
        _ => return None,
    };
    Some(response::json(200, document))
}

fn index(custom: &[Arc<CustomKind>]) -> Value {
    let entry = |api_version| {
        (
            root(api_version),
            json!({"serverRelativeURL": format!("/openapi/v3/{}", root(api_version))}),
        )
    };
    json!({"paths": discovery::api_versions(custom).into_iter().map(entry).collect::<Map<_, _>>()})
}

fn version_2(custom: &[Arc<CustomKind>]) -> Value {
    let schema = Schema::get();
    let built_in = schema.resources.iter().filter_map(kind_and_verbs);
    let resources = built_in.chain(custom.iter().map(|version| (version.kind, &CUSTOM_VERBS[..])));
    let mut definitions = schemas::reachable(schema.messages.iter(), Dialect::V2);
    definitions.extend(custom.iter().flat_map(|version| custom::schemas(version, Dialect::V2)));
    json!({
        "swagger": "2.0",
        "info": {"title": "Kubernetes", "version": schema.release},
        "paths": paths(resources, Dialect::V2),
        "definitions": definitions,
    })
}

fn version_3(api_version: &str, custom: &[Arc<CustomKind>]) -> Option<Value> {
    let schema = Schema::get();
    let custom = custom.iter().filter(|it| it.kind.api_version() == api_version);
    let built_in = schema
        .resources
        .iter()
        .filter(|it| it.api_version == api_version)
        .filter_map(kind_and_verbs);
    let resources = built_in.chain(custom.clone().map(|it| (it.kind, &CUSTOM_VERBS[..])));
    resources.clone().next()?;
    let own = schema
        .messages
        .iter()
        .filter(|message| message.kinds.iter().any(|(version, _)| *version == api_version));
    let mut all = schemas::reachable(own.chain(custom::shared_messages()), Dialect::V3);
    all.extend(custom.flat_map(|version| custom::schemas(version, Dialect::V3)));
    Some(json!({
        "openapi": "3.0.0",
        "info": {"title": "Kubernetes", "version": schema.release},
        "paths": paths(resources, Dialect::V3),
        "components": {"schemas": all},
    }))
}

/// A kind and its verbs, unless it is a subresource.
fn kind_and_verbs(resource: &'static Resource) -> Option<(Kind, &'static [&'static str])> {
    (!resource.name.contains('/')).then(|| (resource.as_kind(), &*resource.verbs))
}

/// One operation for each resource: enough for kubectl to find its kind, and what a write accepts.
fn paths(
    resources: impl Iterator<Item = (Kind, &'static [&'static str])>,
    dialect: Dialect,
) -> Map<String, Value> {
    let parameters = ["dryRun", "fieldManager", "fieldValidation"].map(|name| match dialect {
        Dialect::V2 => json!({"name": name, "in": "query", "type": "string"}),
        Dialect::V3 => json!({"name": name, "in": "query", "schema": {"type": "string"}}),
    });
    let path = |(kind, verbs): (Kind, &[&str])| {
        // kubectl sends a custom resource a strategic merge patch if it is offered.
        let types = &PATCH_TYPES[..PATCH_TYPES.len() - usize::from(kind.resource().is_none())];
        let mut operation = json!({
            "parameters": parameters,
            "responses": {"200": {"description": "OK"}},
            "x-kubernetes-group-version-kind": schemas::group_version_kind(kind.api_version(), kind.name()),
        });
        match dialect {
            Dialect::V2 => operation["consumes"] = json!(types),
            Dialect::V3 => {
                operation["requestBody"]["content"] =
                    types.iter().map(|media_type| (*media_type, json!({}))).collect()
            }
        }
        let (method, name) = match verbs {
            ["create"] => ("post", ""),
            _ if verbs.contains(&"patch") => ("patch", "/{name}"),
            _ => ("get", ""),
        };
        let scope = if kind.is_namespaced() { "namespaces/{namespace}/" } else { "" };
        (
            format!("/{}/{scope}{}{name}", root(kind.api_version()), kind.plural()),
            json!({method: operation}),
        )
    };
    resources.map(path).collect()
}

fn root(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}
