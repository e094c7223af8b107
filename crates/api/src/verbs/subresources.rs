//! Reading an object or its scale, and binding a pod.

use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, LabelSelector, Labels, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{body, check_preconditions, success};
use crate::form::Form;
use crate::json::Edit;
use crate::{Answer, Api, Fields, Options, Part};

pub(super) const SCALE: body::Label = ("autoscaling/v1", "Scale");

impl Api {
    /// Reads an object, or its scale.
    pub fn read(&self, kind: Kind, key: &Key, part: Part) -> Result<Answer, StatusError> {
        let stored = self.store.find(kind, key)?;
        Ok(Answer::from(match part {
            Part::Scale => scale_of(&stored.value()?, &self.form(kind)?).to_string().into(),
            _ => Arc::clone(&stored.json),
        }))
    }

    /// Reads the scale of a custom resource that is known by its kind's name alone.
    pub(crate) fn read_scale(
        &self,
        api_version: &str,
        name: &str,
        key: &Key,
    ) -> Result<Answer, StatusError> {
        let mut scalable = self.custom_kinds().filter(|it| it.scale.is_object()).map(|it| it.kind);
        let kind = scalable.find(|kind| kind.api_version() == api_version && kind.name() == name);
        let message =
            || format!("{name} of {api_version} does not implement the scale subresource");
        self.read(
            kind.ok_or_else(|| StatusError::new(404, "NotFound", message()))?,
            key,
            Part::Scale,
        )
    }

    /// Assigns a pod to the node that a Binding names.
    pub fn bind(
        &mut self,
        key: &Key,
        binding: &Value,
        options: Options,
        now: Time,
    ) -> Result<Answer, StatusError> {
        let node = binding["target"]["name"].text();
        if node.is_empty() {
            return Err(StatusError::bad_request("target.name: Required value"));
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
            return Err(StatusError::conflict(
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

/// An object that has nothing but this size.
pub(super) fn sized(replicas: i64, form: &Form) -> Value {
    let path = form.custom().map_or(".spec.replicas", |it| it.scale["specReplicasPath"].text());
    path.rsplit('.')
        .filter(|name| !name.is_empty())
        .fold(replicas.into(), |inner, name| json!({name: inner}))
}

pub(super) fn scale_of(object: &Value, form: &Form) -> Value {
    let at = |custom: &str, built_in| {
        let path = form.custom().map_or(built_in, |it| it.scale[custom].text());
        path.split('.').skip(1).fold(object, |value, name| &value[name])
    };
    let selector = match at("labelSelectorPath", ".spec.selector") {
        text if form.custom().is_some() => text.text().to_owned(),
        selector => {
            let plain = Labels::deserialize(selector).map(LabelSelector::from);
            plain.or_else(|_| LabelSelector::deserialize(selector)).unwrap_or_default().to_string()
        }
    };
    let mut scale = json!({
        "apiVersion": SCALE.0,
        "kind": SCALE.1,
        "metadata": {},
        "spec": {},
        "status": {"replicas": at("statusReplicasPath", ".status.replicas").int()},
    });
    scale["status"].set("selector", Some(selector).filter(|it| !it.is_empty()));
    scale["spec"].set(
        "replicas",
        Some(at("specReplicasPath", ".spec.replicas").int()).filter(|it| *it != 0),
    );
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        scale["metadata"].set(field, object["metadata"][field].clone());
    }
    scale
}
