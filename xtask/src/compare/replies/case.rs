//! One request, and the manifests that requests are made from.

use std::fmt;
use std::time::Duration;

use http::Method;
use rollcall_fixtures as fixtures;
use serde_json::{Value, json};

use crate::compare::merge;

pub(super) const NAMESPACE: &str = "lab";
pub(super) const MERGE: &str = "application/merge-patch+json";
pub(super) const STRATEGIC: &str = "application/strategic-merge-patch+json";
pub(super) const APPLY: &str = "application/apply-patch+yaml";
pub(super) const JSON_PATCH: &str = "application/json-patch+json";

#[derive(Clone)]
pub(super) struct Case {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) content_type: &'static str,
    pub(super) accept: &'static str,
    pub(super) body: String,
    /// For the real server's own controllers to act on the request before.
    pub(super) pause: Duration,
    pub(super) is_compared: bool,
}

/// `path` is whole, or begins with a resource of [`NAMESPACE`], as `apps/deployments/web` does.
pub(super) fn request(method: Method, path: &str, body: impl ToString) -> Case {
    let path = match path.split_once('/') {
        Some(("", _)) => path.to_owned(),
        Some((group, rest))
            if matches!(group, "apps" | "batch" | "policy") || group.ends_with(".io") =>
        {
            format!("/apis/{group}/v1/namespaces/{NAMESPACE}/{rest}")
        }
        _ => format!("/api/v1/namespaces/{NAMESPACE}/{path}"),
    };
    Case {
        method,
        path,
        content_type: "application/json",
        accept: "application/json",
        body: body.to_string(),
        pause: Duration::ZERO,
        is_compared: true,
    }
}

pub(super) fn get(path: &str) -> Case {
    request(Method::GET, path, "")
}

pub(super) fn table(path: &str) -> Case {
    Case { accept: "application/json;as=Table;v=v1;g=meta.k8s.io", ..get(path) }
}

pub(super) fn post(path: &str, body: impl ToString) -> Case {
    request(Method::POST, path, body)
}

pub(super) fn patch(content_type: &'static str, path: &str, body: impl ToString) -> Case {
    Case { content_type, ..request(Method::PATCH, path, body) }
}

pub(super) fn with(mut object: Value, patch: Value) -> Value {
    merge(&mut object, &patch);
    object
}

pub(super) fn named(name: &str, object: Value) -> Value {
    with(object, json!({"metadata": {"name": name}}))
}

/// A pod or a template, with this merged into its one container.
pub(super) fn pod(container: Value) -> Value {
    let mut pod = fixtures::template(json!({"app": "web"}), "app:1");
    merge(&mut pod["spec"]["containers"][0], &container);
    pod
}

pub(super) fn workload(spec: Value) -> Value {
    json!({"spec": with(fixtures::deployment("web").json["spec"].take(), spec)})
}

pub(super) fn job(spec: Value) -> Value {
    json!({"spec": with(fixtures::job("web").json["spec"].take(), spec)})
}

pub(super) fn service(spec: Value) -> Value {
    json!({"spec": with(json!({"selector": {"app": "web"}, "ports": [{"port": 80}]}), spec)})
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.method, self.path, self.body)
    }
}
