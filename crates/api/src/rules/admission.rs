//! The admission plugins that are on by default and matter without containers.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::json::Edit;
use crate::{Api, Fields};

impl Api {
    /// Nothing can be created in a namespace that is absent or going.
    pub(crate) fn check_namespace(&self, kind: Kind, key: &Key) -> Result<(), StatusError> {
        if !kind.is_namespaced() {
            return Ok(());
        }
        let namespace = &key.namespace;
        let stored = self.store.find(Kind::NAMESPACE, &Key::global(namespace))?.value()?;
        if stored["metadata"]["deletionTimestamp"].is_null() {
            return Ok(());
        }
        let cause = format!(
            "unable to create new content in namespace {namespace} because it is being terminated"
        );
        let detail = format!("namespace {namespace} is being terminated");
        Err(StatusError::forbidden(kind, &key.name, cause).because(
            "NamespaceTerminating",
            "metadata.namespace",
            detail,
        ))
    }

    /// Completes a new object.
    pub(crate) fn admit(&self, kind: Kind, object: &mut Value) -> Result<(), StatusError> {
        if kind == Kind::PERSISTENT_VOLUME_CLAIM {
            object["spec"].fill("storageClassName", self.default_storage_class()?);
        }
        if kind == Kind::POD {
            tolerate_brief_outages(&mut object["spec"]);
            self.resolve_priority(object)?;
        }
        Ok(())
    }

    /// The newest that says it is the default, or null.
    fn default_storage_class(&self) -> Result<Value, StatusError> {
        let classes = self.all(Kind::STORAGE_CLASS).map(|it| Ok(it.value()?["metadata"].take()));
        let classes = classes.collect::<Result<Vec<_>, StatusError>>()?;
        let defaults = classes.iter().filter(|it| {
            it["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true"
        });
        Ok(defaults
            .max_by_key(|it| it["creationTimestamp"].text())
            .map(|it| it["name"].clone())
            .into())
    }

    fn resolve_priority(&self, pod: &mut Value) -> Result<(), StatusError> {
        let class = match pod["spec"]["priorityClassName"].as_str() {
            None => json!({"value": 0}),
            Some("system-cluster-critical") => json!({"value": 2_000_000_000}),
            Some("system-node-critical") => json!({"value": 2_000_001_000}),
            Some(name) => {
                let stored = self.store.get(Kind::PRIORITY_CLASS, &Key::global(name));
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
}

/// The warning for an object that is stored to no effect, where users rely on one.
pub(crate) fn inert_part(kind: Kind, object: &Value) -> Option<String> {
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

fn tolerate_brief_outages(spec: &mut Value) {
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
