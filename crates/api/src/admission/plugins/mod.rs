//! The admission plugins that are on by default and matter without containers.

mod chain;
mod limit_ranger;
mod resource_quota;
mod selection;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

pub use self::selection::{AdmissionPlugins, PluginFlagError};
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::json::Edit;
use crate::state::State;
use crate::storage::Store;
use crate::{Fields, defaults};

/// The mutating plugins, in kube-apiserver's order. They run again if a webhook changes the object.
pub(super) fn mutate(attributes: &Attributes<'_>, object: &mut Value) -> Result<()> {
    let Attributes { kind, key, state: State { store, .. }, .. } = *attributes;
    if !attributes.is_creation() {
        return Ok(());
    }
    check_namespace(store, kind, key)?;
    if kind == Kind::PERSISTENT_VOLUME_CLAIM {
        object["spec"].fill("storageClassName", default_storage_class(store)?);
    }
    if kind == Kind::POD {
        limit_ranger::apply_limit_ranges(store, key, &mut object["spec"])?;
        // A LimitRange may add requests, and the next update must not find new defaults.
        defaults::pod_level_requests(&mut object["spec"]);
        add_default_tolerations(&mut object["spec"]);
        resolve_priority(store, object)?;
    }
    Ok(())
}

/// The validating plugins that come before policies and webhooks.
pub(super) fn validate(attributes: &Attributes<'_>, _object: &Value) -> Result<()> {
    let Attributes { kind, key, .. } = *attributes;
    let is_immortal = ["default", "kube-public", "kube-system"].contains(&&*key.name);
    if attributes.operation == Operation::Delete && kind == Kind::NAMESPACE && is_immortal {
        return Err(StatusError::forbidden(kind, &key.name, "this namespace may not be deleted"));
    }
    Ok(())
}

/// ResourceQuota, which comes last. The quotas that it returns are stored with the object.
pub(super) fn charge_quotas(
    attributes: &Attributes<'_>,
    object: &Value,
) -> Result<Vec<(Key, Value)>> {
    if !attributes.is_creation() {
        return Ok(Vec::new());
    }
    resource_quota::charge_quotas(&attributes.state.store, attributes.kind, attributes.key, object)
}

/// NamespaceLifecycle: nothing can be created in a namespace that is absent or terminating.
fn check_namespace(store: &Store, kind: Kind, key: &Key) -> Result<()> {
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
