//! No container runs, so this reads the commands of the tests' pods, and annotates each pod with
//! what its command would have done.

use std::collections::HashSet;
use std::convert::Infallible;
use std::future::ready;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use crate::api::{Api, Fields, Kind, is_not_found};

const FOR_EVER: &str = "1000000";

pub(super) async fn play(api: &Api) -> Result<Infallible> {
    let mut version = api.get("/api/v1/pods").await?.text("/metadata/resourceVersion").parse()?;
    let mut files = HashSet::new();
    // A server may end a watch at any time.
    loop {
        let scripts = api.watch(Kind::Pod, version).await?.and_then(|event| {
            let pod = &event["object"];
            let seen = pod
                .text("/metadata/resourceVersion")
                .parse()
                .with_context(|| format!("the watch on pods failed: {pod}"));
            let script = (event["type"] == "ADDED").then(|| script(pod, &mut files)).flatten();
            let path =
                Kind::Pod.object(pod.text("/metadata/namespace"), pod.text("/metadata/name"));
            ready(seen.map(|seen| version = seen).map(|()| script.map(|script| (path, script))))
        });
        let annotate = async |found: Option<(String, Value)>| {
            let Some((path, script)) = found else { return Ok(()) };
            match api.patch(&path, &json!({"metadata": {"annotations": script}})).await {
                Err(error) if !is_not_found(&error) => Err(error),
                _ => Ok(()),
            }
        };
        scripts.try_for_each_concurrent(None, annotate).await?;
    }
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
