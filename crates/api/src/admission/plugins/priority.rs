//! Priority: a pod takes its priority from its class, or from the default class.

use std::sync::Arc;

use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use super::forbidden;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::Edit;
use crate::storage::Store;
use crate::{Fields, Subresource};

/// The PriorityClasses that every cluster has.
pub fn system_priority_classes() -> [Value; 2] {
    let node = "must not be moved from their current node";
    let cluster = "must run in the cluster, but can be moved to another node if necessary";
    [("node", 2_000_001_000, node), ("cluster", 2_000_000_000, cluster)].map(
        |(scope, value, need)| {
            json!({
                "metadata": {"name": format!("system-{scope}-critical")},
                "value": value,
                "description": format!("Used for system critical pods that {need}."),
            })
        },
    )
}

pub(super) fn mutate(attributes: &Attributes<'_>, pod: &mut Value) -> Result<()> {
    if attributes.updates(Kind::POD, Subresource::None)
        && let Some(old) = attributes.old_spec()
    {
        for field in ["priority", "preemptionPolicy"] {
            pod["spec"].fill(field, old[field].clone());
        }
    }
    if !attributes.creates(Kind::POD) {
        return Ok(());
    }
    let class = class_of(attributes, pod)?;
    let policy = class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority");
    for (field, what, computed) in [
        ("priority", "integer value of priority", json!(class["value"].int())),
        ("preemptionPolicy", "string value of PreemptionPolicy", json!(policy)),
    ] {
        if let Some(given) = pod["spec"].get(field).filter(|given| **given != computed) {
            let [given, computed] =
                [given, &computed].map(|value| value.to_string().replace('"', ""));
            let cause = format!(
                "the {what} ({given}) must not be provided in pod spec; priority admission controller computed {computed} from the given PriorityClass name"
            );
            return Err(forbidden(attributes, pod, cause));
        }
        pod["spec"].set(field, computed);
    }
    pod["spec"].set("priorityClassName", class["metadata"]["name"].clone());
    Ok(())
}

/// Only one class may be the default.
pub(super) fn validate(attributes: &Attributes<'_>, class: &Value) -> Result<()> {
    if !attributes.writes(Kind::PRIORITY_CLASS) || class["globalDefault"] != true {
        return Ok(());
    }
    let Some(default) = default_class(&attributes.state.store)? else { return Ok(()) };
    let name = default["metadata"]["name"].text();
    if attributes.old.is_some() && attributes.key.name == name {
        return Ok(());
    }
    let cause =
        format!("PriorityClass {name} is already marked as default. Only one default can exist");
    Err(forbidden(attributes, class, cause))
}

/// Null for a pod that names none, if there is no default.
fn class_of(attributes: &Attributes<'_>, pod: &Value) -> Result<Arc<Value>> {
    let store = &attributes.state.store;
    let Some(name) = pod["spec"]["priorityClassName"].as_str() else {
        return Ok(default_class(store)?.unwrap_or_default());
    };
    if let Some(class) = store.get(Kind::PRIORITY_CLASS, &Key::cluster_scoped(name)) {
        return class.view();
    }
    // An API that starts empty does not store them.
    let system =
        system_priority_classes().into_iter().find(|class| class["metadata"]["name"] == name);
    let cause = || format!("no PriorityClass with name {name} was found");
    system.map(Arc::new).ok_or_else(|| forbidden(attributes, pod, cause()))
}

/// A dump may hold several, and then the lowest counts.
fn default_class(store: &Store) -> Result<Option<Arc<Value>>> {
    let classes =
        store.from(Kind::PRIORITY_CLASS, Key::default()).map(|class| class.view::<Value>());
    let classes = classes.collect::<Result<Vec<_>>>()?.into_iter();
    Ok(classes
        .filter(|class| class["globalDefault"] == true)
        .min_by_key(|class| class["value"].int()))
}
