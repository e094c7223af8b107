//! RuntimeClass: a pod takes its overhead, a node selector and tolerations from its class.

use std::sync::Arc;

use rollcall_objects::{Key, Kind, Quantity};
use serde_json::Value;

use super::forbidden;
use crate::Fields;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::{Edit, quantity};

/// Merging compares each toleration with every other.
const MAX_TOLERATIONS: usize = 1000;

pub(super) fn mutate(attributes: &Attributes<'_>, pod: &mut Value) -> Result<()> {
    if !attributes.creates(Kind::POD) {
        return Ok(());
    }
    let class = class_of(attributes, pod)?;
    if class["overhead"].is_object() {
        pod["spec"].fill("overhead", class["overhead"]["podFixed"].clone());
        check_overhead(attributes, pod, &class)?;
    }
    let Some(scheduling) = class.get("scheduling") else { return Ok(()) };
    for (key, wanted) in scheduling["nodeSelector"].entries() {
        let own = pod["spec"].get("nodeSelector").and_then(|selector| selector.get(key));
        if let Some(own) = own.filter(|own| *own != wanted) {
            let (wanted, own) = (wanted.text(), own.text());
            let cause = format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {own}"
            );
            return Err(forbidden(attributes, pod, cause));
        }
        pod["spec"]["nodeSelector"][key] = wanted.clone();
    }
    let all =
        [pod["spec"].remove("tolerations").items(), scheduling["tolerations"].items()].concat();
    if all.len() > MAX_TOLERATIONS {
        let cause = format!(
            "rollcall's sandbox merges at most {MAX_TOLERATIONS} tolerations with a RuntimeClass's"
        );
        return Err(forbidden(attributes, pod, cause));
    }
    pod["spec"].set("tolerations", Some(without_redundant(&all)).filter(|kept| !kept.is_empty()));
    Ok(())
}

pub(super) fn validate(attributes: &Attributes<'_>, pod: &Value) -> Result<()> {
    if !attributes.creates(Kind::POD) {
        return Ok(());
    }
    check_overhead(attributes, pod, &*class_of(attributes, pod)?)
}

/// Null for a pod that names none.
fn class_of(attributes: &Attributes<'_>, pod: &Value) -> Result<Arc<Value>> {
    let Some(name) = pod["spec"]["runtimeClassName"].as_str() else { return Ok(Arc::default()) };
    let class = attributes.state.store.get(Kind::RUNTIME_CLASS, &Key::cluster_scoped(name));
    let cause = || format!("pod rejected: RuntimeClass {name:?} not found");
    class.ok_or_else(|| forbidden(attributes, pod, cause()))?.view()
}

fn check_overhead(attributes: &Attributes<'_>, pod: &Value, class: &Value) -> Result<()> {
    fn amounts(list: &Value) -> impl Iterator<Item = (&String, Option<Quantity>)> {
        list.entries().map(|(name, amount)| (name, quantity(amount)))
    }
    if amounts(&pod["spec"]["overhead"]).eq(amounts(&class["overhead"]["podFixed"])) {
        return Ok(());
    }
    let fault = if class["overhead"].is_object() {
        "Pod's Overhead doesn't match RuntimeClass's defined Overhead"
    } else {
        "Pod Overhead set without corresponding RuntimeClass defined Overhead"
    };
    Err(forbidden(attributes, pod, format!("pod rejected: {fault}")))
}

/// Leaves out each toleration that another covers. Of equal ones the first stays.
fn without_redundant(all: &[Value]) -> Vec<Value> {
    let mut kept = Vec::new();
    for (index, toleration) in all.iter().enumerate() {
        let later = all[index + 1..].iter().filter(|later| *later != toleration);
        if !kept.iter().chain(later).any(|other| covers(other, toleration)) {
            kept.push(toleration.clone());
        }
    }
    kept
}

/// Whether `wide` tolerates all that `narrow` does, for as long.
fn covers(wide: &Value, narrow: &Value) -> bool {
    let is_any_value = wide["operator"] == "Exists";
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    wide == narrow
        || (wide["key"] == narrow["key"] || wide["key"].is_null() && is_any_value)
            && (wide["effect"] == narrow["effect"] || wide["effect"].is_null())
            && (wide["effect"] != "NoExecute" || seconds(wide) >= seconds(narrow))
            && (is_any_value || narrow["operator"] == "Equal" && wide["value"] == narrow["value"])
}
