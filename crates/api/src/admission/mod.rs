//! The admission plugins that are on by default and matter without containers.

mod limit_ranger;
mod resource_quota;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::Fields;
use crate::errors::Result;
use crate::json::Edit;
use crate::storage::Store;

pub(crate) use limit_ranger::apply_limit_ranges;
pub(crate) use resource_quota::charge_quotas;

/// May change or refuse each valid object before it is stored, as a webhook might.
pub type AdmissionHook = Box<dyn FnMut(Kind, &mut Value) -> Result<()> + Send>;

/// NamespaceLifecycle: nothing can be created in a namespace that is absent or terminating.
pub(crate) fn check_namespace(store: &Store, kind: Kind, key: &Key) -> Result<()> {
    let namespace = &key.namespace;
    if !kind.is_namespaced()
        || !store.find(Kind::NAMESPACE, &Key::cluster_scoped(namespace))?.is_terminating
    {
        return Ok(());
    }
    let cause = format!(
        "unable to create new content in namespace {namespace} because it is being terminated"
    );
    let detail = format!("namespace {namespace} is being terminated");
    let error = StatusError::forbidden(kind, &key.name, cause);
    Err(error.because("NamespaceTerminating", "metadata.namespace", detail))
}

/// DefaultStorageClass, DefaultTolerationSeconds and Priority, which fill in a new object.
pub(crate) fn mutate(store: &Store, kind: Kind, object: &mut Value) -> Result<()> {
    if kind == Kind::PERSISTENT_VOLUME_CLAIM {
        object["spec"].fill("storageClassName", default_storage_class(store)?);
    }
    if kind == Kind::POD {
        add_default_tolerations(&mut object["spec"]);
        resolve_priority(store, object)?;
    }
    Ok(())
}

/// The name of the newest default StorageClass, or null.
fn default_storage_class(store: &Store) -> Result<Value> {
    let classes = store
        .from(Kind::STORAGE_CLASS, Key::default())
        .map(|it| Ok(it.value()?["metadata"].take()));
    let classes = classes.collect::<Result<Vec<_>>>()?;
    let defaults = classes
        .iter()
        .filter(|it| it["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true");
    Ok(defaults.max_by_key(|it| it["creationTimestamp"].text()).map(|it| it["name"].clone()).into())
}

fn resolve_priority(store: &Store, pod: &mut Value) -> Result<()> {
    let class = match pod["spec"]["priorityClassName"].as_str() {
        None => json!({"value": 0}),
        Some("system-cluster-critical") => json!({"value": 2_000_000_000}),
        Some("system-node-critical") => json!({"value": 2_000_001_000}),
        Some(name) => {
            let stored = store.get(Kind::PRIORITY_CLASS, &Key::cluster_scoped(name));
            let cause = format!("no PriorityClass with name {name} was found");
            stored
                .ok_or_else(|| {
                    StatusError::forbidden(Kind::POD, pod["metadata"]["name"].text(), cause)
                })?
                .value()?
        }
    };
    pod["spec"].set("priority", class["value"].clone());
    pod["spec"].fill(
        "preemptionPolicy",
        class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority"),
    );
    Ok(())
}

/// Warns about webhooks, policies and aggregated APIs, which are stored but never called.
pub(crate) fn never_called_warning(kind: Kind, object: &Value) -> Option<String> {
    let what = match kind.group() {
        "apiextensions.k8s.io" if object["spec"]["conversion"]["strategy"] == "Webhook" => {
            "conversion webhooks"
        }
        "apiregistration.k8s.io" => "aggregated APIs",
        "admissionregistration.k8s.io" => "admission webhooks and policies",
        _ => return None,
    };
    Some(format!("rollcall's sandbox stores {what}, and never calls them"))
}

fn add_default_tolerations(spec: &mut Value) {
    let mut tolerations = spec["tolerations"].items().to_vec();
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value| {
            [key, ""].contains(&it["key"].text())
                && ["NoExecute", ""].contains(&it["effect"].text())
        };
        if !tolerations.iter().any(covers) {
            tolerations.push(json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
        }
    }
    spec.set("tolerations", tolerations);
}
