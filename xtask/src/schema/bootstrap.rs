//! What a real server makes for itself, and the defaults of its feature gates.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::api::{Api, Fields};

/// The collections whose objects are the same on every server.
const COLLECTIONS: [&str; 7] = [
    "rbac.authorization.k8s.io/v1/clusterroles",
    "rbac.authorization.k8s.io/v1/clusterrolebindings",
    "rbac.authorization.k8s.io/v1/roles",
    "rbac.authorization.k8s.io/v1/rolebindings",
    "flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations",
    "flowcontrol.apiserver.k8s.io/v1/flowschemas",
    "apiregistration.k8s.io/v1/apiservices",
];

/// Some of them come a moment after the server is ready.
const SETTLING_TIME: Duration = Duration::from_secs(3);

/// One object on each line, without what differs from run to run.
pub(super) async fn objects(api: &Api) -> Result<String> {
    tokio::time::sleep(SETTLING_TIME).await;
    let mut lines = String::new();
    for collection in COLLECTIONS {
        let list = api.get(&format!("/apis/{collection}")).await?;
        for mut object in list.items("/items").iter().cloned() {
            object["apiVersion"] = list["apiVersion"].clone();
            object["kind"] = json!(list.text("/kind").trim_end_matches("List"));
            let metadata = object["metadata"].as_object_mut().context("no metadata")?;
            for field in ["uid", "resourceVersion", "creationTimestamp", "managedFields"] {
                metadata.remove(field);
            }
            let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut);
            for condition in conditions.into_iter().flatten().filter_map(Value::as_object_mut) {
                condition.remove("lastTransitionTime");
            }
            lines += &format!("{object}\n");
        }
    }
    Ok(lines)
}

/// Whether each gate is on. Unlike `--help`, the metrics also list those that can no longer change.
pub(super) async fn feature_gates(api: &Api) -> Result<String> {
    let metrics = api.get_text("/metrics").await?;
    let gates = metrics.lines().filter_map(|line| {
        let (name, rest) =
            line.strip_prefix("kubernetes_feature_enabled{name=\"")?.split_once('"')?;
        Some((name.to_owned(), json!(rest.ends_with(" 1"))))
    });
    Ok(format!("{:#}\n", Value::Object(gates.collect::<Map<_, _>>())))
}
