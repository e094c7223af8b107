//! No container runs, so this reads the commands of the tests' pods, and annotates each pod with
//! what its command would have done.

use std::collections::HashSet;
use std::future::ready;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rollcall_fixtures::{Webhook, review_response, with};
use serde_json::{Value, json};

use crate::api::{Api, Fields};

const FOR_EVER: &str = "1000000";

/// Annotates pods until it is dropped. It is a webhook, so no test can act on a pod before it has.
pub(super) async fn play(api: &Api) -> Result<Webhook> {
    let files = Mutex::new(HashSet::new());
    let annotate = move |_, review: Value| {
        let (pod, mut response) = (&review["request"]["object"], json!({"allowed": true}));
        if let Some(script) = script(pod, &mut files.lock().unwrap_or_else(PoisonError::into_inner))
        {
            let annotations = with(pod["metadata"]["annotations"].clone(), script);
            response["patch"] =
                json!([{"op": "add", "path": "/metadata/annotations", "value": annotations}]);
        }
        ready((200, review_response(&review, response).to_string()))
    };
    let server = Webhook::start(annotate).await?;
    let webhook = json!({
        "name": "commands.rollcall.example", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": server.url(), "caBundle": server.ca_bundle},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    });
    let configuration = json!({"metadata": {"name": "commands"}, "webhooks": [webhook]});
    api.create(
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
        &configuration,
    )
    .await?;
    Ok(server)
}

/// `files` is what earlier pods would have left on their node.
fn script(pod: &Value, files: &mut HashSet<String>) -> Option<Value> {
    let container = pod["spec"]["containers"][0].to_string();
    let has = |text: &str| container.contains(text);
    let index = pod["metadata"]["annotations"]["batch.kubernetes.io/job-completion-index"].text("");
    let is_first = has("touch /data/foo")
        && files.insert(format!("{}/{index}", pod.text("/metadata/namespace")));
    let (annotation, value) = match () {
        () if has("statefulset-continue") => ("ready", "false"),
        () if pod["spec"]["restartPolicy"] == "Always" => return None,
        () if has("touch /data/foo") && !is_first => return None,
        () if has("trap _term") => {
            return Some(json!({"rollcall/run-seconds": FOR_EVER, "rollcall/stop-seconds": "5"}));
        }
        () if has("/pause:") || has("sleep") => ("run-seconds", FOR_EVER),
        () if has("% 2") && index.ends_with(['0', '2', '4', '6', '8']) => return None,
        () if has("exit 42") => ("exit-code", "42"),
        () if has("exit 1") || has("/bin/false") => ("exit-code", "1"),
        () => return None,
    };
    Some(json!({format!("rollcall/{annotation}"): value}))
}
