//! Binding a pod to a node.

use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::commit::{created, set_condition};
use super::preconditions::{check_uid, check_version};
use crate::errors::{Result, aggregate};
use crate::json::Edit;
use crate::validation::FieldPath;
use crate::{Api, ApiResponse, Fields, Subresource, WriteOptions};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gates {
    scheduling_gates: Option<IgnoredAny>,
}

impl Api {
    /// Assigns a pod to the node that a Binding names. `kind` is that of the URL: pods, or bindings.
    pub fn bind(
        &mut self,
        kind: Kind,
        key: &Key,
        binding: Value,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let subresource = if kind == Kind::POD { Subresource::Binding } else { Subresource::None };
        let binding = self.admit(kind, key, subresource, binding, options, now)?;
        if binding["metadata"]["name"] != *key.name {
            return Err(StatusError::bad_request(
                "name in URL does not match name in Binding object",
            ));
        }
        check_target(&binding)?;
        let node = binding["target"]["name"].text();
        let stored = Arc::clone(self.state.store.find(Kind::POD, key)?);
        let (mut pod, gates) = (stored.value_without_spec()?, stored.spec::<Gates>()?);
        check_uid(Kind::POD, key, &binding["metadata"], Some(&stored))?;
        check_version(Kind::POD, &binding["metadata"], &pod)?;
        let reason = match &pod["spec"]["nodeName"] {
            _ if pod["metadata"]["deletionTimestamp"].is_string() => {
                "is being deleted, cannot be assigned to a host".into()
            }
            _ if gates.scheduling_gates.is_some() => "has non-empty .spec.schedulingGates".into(),
            Value::Null => String::new(),
            other => format!("is already assigned to node {other}"),
        };
        if !reason.is_empty() {
            let cause = format!("pod {} {reason}", key.name);
            return Err(StatusError::conflict_on("", "pods/binding", &key.name, cause));
        }
        pod["spec"].set("nodeName", node);
        for (name, value) in binding["metadata"]["annotations"].entries() {
            pod["metadata"].fill("annotations", json!({}));
            pod["metadata"]["annotations"].set(name, value.clone());
        }
        let scheduled = json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": now});
        set_condition(&mut pod, &scheduled);
        self.persist(Kind::POD, key, &mut pod, Some(&stored), false, options)?;
        Ok(created().into())
    }
}

fn check_target(binding: &Value) -> Result<()> {
    let faults = FieldPath::warnings_of(binding, |root| {
        let target = root.get("target");
        if let Some(kind) = target.find("kind") {
            kind.one_of(&["Node", "<empty>"]);
        }
        target.get("name").require();
    });
    // The real server gives these errors no code of their own.
    if faults.is_empty() { Ok(()) } else { Err(StatusError::new(500, "", aggregate(&faults))) }
}
