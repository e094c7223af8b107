//! The fields of a pod that are behind feature gates which are off by default.

use std::collections::HashSet;

use serde_json::Value;

use super::{CONTAINER_LISTS, containers, is_sidecar};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;

/// Where they are in a pod's spec. `*` is each item of a list.
const OF_SPEC: [&str; 3] = [
    "hostnameOverride",
    "volumes.*.projected.sources.*.clusterTrustBundle",
    "volumes.*.projected.sources.*.podCertificate",
];
const FILE_KEY: &str = "env.*.valueFrom.fileKeyRef";
const STOP_SIGNAL: &str = "lifecycle.stopSignal";

/// As on a real server, a feature that the old spec uses stays.
pub(super) fn drop_disabled(spec: &mut Value, old: Option<&Value>, attributes: &Attributes<'_>) {
    if attributes.state.config.alpha_features.of_pods {
        return;
    }
    let is_new = |spec: &Value, uses: &dyn Fn(&Value) -> bool| uses(spec) && !old.is_some_and(uses);
    for path in OF_SPEC {
        if is_new(spec, &|spec| has(spec, path)) {
            remove(spec, path);
        }
    }
    if is_new(spec, &|spec| containers(spec).any(|container| has(container, FILE_KEY))) {
        edit_containers(spec, |container, _| remove(container, FILE_KEY));
    }
    if is_new(spec, &|spec| containers(spec).any(|container| has(container, STOP_SIGNAL))) {
        edit_containers(spec, |container, _| drop_stop_signal(container));
    }
    if is_new(spec, &has_restart_rules) {
        edit_containers(spec, |container, list| {
            container.remove("restartPolicyRules");
            if !may_have_restart_policy(container, list) {
                container.remove("restartPolicy");
            }
        });
    }
    if is_new(spec, &|spec| has(spec, "volumes.*.image")) {
        drop_image_volumes(spec);
    }
}

fn edit_containers(spec: &mut Value, edit: impl Fn(&mut Value, &str)) {
    for list in CONTAINER_LISTS {
        spec.each(list).for_each(|container| edit(container, list));
    }
}

fn has_restart_rules(spec: &Value) -> bool {
    CONTAINER_LISTS.iter().any(|list| {
        spec[list].items().iter().any(|container| {
            has(container, "restartPolicyRules")
                || has(container, "restartPolicy") && !may_have_restart_policy(container, list)
        })
    })
}

/// Without the feature, only a sidecar has a restart policy of its own.
fn may_have_restart_policy(container: &Value, list: &str) -> bool {
    list == "initContainers" && is_sidecar(container)
}

/// A lifecycle goes too if the signal was all that it had.
fn drop_stop_signal(container: &mut Value) {
    if has(container, STOP_SIGNAL) && container["lifecycle"].entries().count() == 1 {
        container.remove("lifecycle");
    }
    remove(container, STOP_SIGNAL);
}

/// Their mounts go with them.
fn drop_image_volumes(spec: &mut Value) {
    let images = spec["volumes"].items().iter().filter(|volume| has(volume, "image"));
    let names: HashSet<_> = images.map(|volume| volume["name"].text().to_owned()).collect();
    retain(spec, "volumes", |volume| !has(volume, "image"));
    edit_containers(spec, |container, _| {
        retain(container, "volumeMounts", |mount| !names.contains(mount["name"].text()));
    });
}

fn retain(holder: &mut Value, list: &str, keeps: impl Fn(&Value) -> bool) {
    let kept: Vec<_> = holder[list].items().iter().filter(|item| keeps(item)).cloned().collect();
    holder.set(list, Some(kept).filter(|kept| !kept.is_empty()));
}

fn has(value: &Value, path: &str) -> bool {
    match path.split_once('.') {
        Some(("*", rest)) => value.items().iter().any(|item| has(item, rest)),
        Some((field, rest)) => value.get(field).is_some_and(|inner| has(inner, rest)),
        None => value.get(path).is_some(),
    }
}

fn remove(value: &mut Value, path: &str) {
    match (path.split_once('.'), value) {
        (Some(("*", rest)), Value::Array(items)) => {
            items.iter_mut().for_each(|item| remove(item, rest));
        }
        (Some((field, rest)), value) => {
            value.get_mut(field).into_iter().for_each(|inner| remove(inner, rest));
        }
        (None, value) => drop(value.remove(path)),
    }
}
