//! A mutating webhook on loopback, which adds a sidecar as a service mesh does.

use std::future::ready;

use anyhow::Result;
use rollcall_fixtures::{Webhook, review_response};
use serde_json::{Value, json};

use crate::api::Api;
use crate::forecasts::generated::case::SIDECAR_LABEL;

/// It serves until it is dropped.
pub(super) async fn install(api: &Api) -> Result<Webhook> {
    let inject = |_, review: Value| {
        let sidecar = json!({
            "name": "proxy",
            "image": "app:proxy",
            "resources": {"requests": {"cpu": "450m"}, "limits": {"cpu": "500m"}},
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        });
        let patch = json!([{"op": "add", "path": "/spec/containers/-", "value": sidecar}]);
        ready((200, review_response(&review, json!({"allowed": true, "patch": patch})).to_string()))
    };
    let server = Webhook::start(inject).await?;
    let webhook = json!({
        "name": "sidecar.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 30,
        "clientConfig": {"url": server.url(), "caBundle": server.ca_bundle},
        "namespaceSelector": {"matchExpressions": [{"key": SIDECAR_LABEL, "operator": "Exists"}]},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    });
    let configuration = json!({"metadata": {"name": "sidecar"}, "webhooks": [webhook]});
    api.create(
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
        &configuration,
    )
    .await?;
    Ok(server)
}
