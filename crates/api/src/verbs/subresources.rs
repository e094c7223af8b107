//! Reading an object or its scale, and binding a pod.

use std::sync::Arc;

use rollcall_objects::{Key, Kind, Labels, Selector, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{body, check_preconditions, success};
use crate::json::Edit;
use crate::{Answer, Api, Fields, Options, Part, Refusal};

pub(super) const SCALE: body::Label = ("autoscaling/v1", "Scale");

impl Api {
    /// Reads an object, or its scale.
    pub fn read(&self, kind: Kind, key: &Key, part: Part) -> Result<Answer, Refusal> {
        let stored = self.store.find(kind, key)?;
        Ok(Answer::from(match part {
            Part::Scale => scale_of(&stored.value()?).to_string().into(),
            _ => Arc::clone(&stored.json),
        }))
    }

    /// Assigns a pod to the node that a Binding names.
    pub fn bind(
        &mut self,
        key: &Key,
        binding: &Value,
        options: Options,
        now: Time,
    ) -> Result<Answer, Refusal> {
        let node = binding["target"]["name"].text();
        if node.is_empty() {
            return Err(Refusal::bad_request("target.name: Required value"));
        }
        let mut pod = self.store.find(Kind::POD, key)?.outline()?;
        check_preconditions(Kind::POD, &binding["metadata"], &pod)?;
        let objection = match &pod["spec"]["nodeName"] {
            _ if pod["metadata"]["deletionTimestamp"].is_string() => {
                "is being deleted, cannot be assigned to a host".into()
            }
            _ if pod["spec"]["schedulingGates"].is_array() => {
                "has non-empty .spec.schedulingGates".into()
            }
            Value::Null => String::new(),
            other => format!("is already assigned to node {other}"),
        };
        if !objection.is_empty() {
            return Err(Refusal::conflict(
                Kind::POD,
                &key.name,
                format!("pod {} {objection}", key.name),
            ));
        }
        pod["spec"].set("nodeName", node);
        let scheduled = json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": now});
        let others =
            pod["status"]["conditions"].items().iter().filter(|it| it["type"] != "PodScheduled");
        let conditions: Value = others.cloned().chain([scheduled]).collect();
        pod["status"].set("conditions", conditions);
        self.commit(Kind::POD, key, &mut pod, options);
        Ok(success(json!({})).into())
    }
}

pub(super) fn scale_of(object: &Value) -> Value {
    let selector = &object["spec"]["selector"];
    let selector = Labels::deserialize(selector)
        .map(Selector::from)
        .or_else(|_| Selector::deserialize(selector));
    let mut scale = json!({
        "apiVersion": SCALE.0,
        "kind": SCALE.1,
        "metadata": {},
        "spec": {},
        "status": {"replicas": object["status"]["replicas"].int(), "selector": selector.unwrap_or_default().to_string()},
    });
    scale["spec"].set("replicas", Some(object["spec"]["replicas"].int()).filter(|it| *it != 0));
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        scale["metadata"].set(field, object["metadata"][field].clone());
    }
    scale
}
