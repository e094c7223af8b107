//! The last step of every write, and the checks and responses that several verbs share.

use rollcall_objects::codec::Json;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::errors::Result;
use crate::json::Edit;
use crate::{Api, Fields, RequestContext, Stored, WriteOptions, storage};

impl Api {
    /// Stores an object, or removes it if its deletion no longer waits for anything.
    pub(super) fn commit(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        options: WriteOptions,
    ) -> Result<Json> {
        self.persist(kind, key, object, None, is_ready_for_removal(kind, object), options)
    }

    /// Writes to the store, and updates the state that is kept beside it. With `same_spec`, the
    /// object lacks its spec, and has that one's.
    pub(super) fn persist(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        same_spec: Option<&Stored>,
        is_deletion: bool,
        options: WriteOptions,
    ) -> Result<Json> {
        options.context.map_or(Ok(()), RequestContext::check_answered)?;
        if options.dry_run {
            return storage::print(kind, object, same_spec, None);
        }
        let stored = self.state.store.put(kind, key, object, same_spec, is_deletion)?;
        let remaining = Some(&*object).filter(|_| !is_deletion);
        match kind {
            Kind::SERVICE => self.allocator.record(key, remaining),
            Kind::CUSTOM_RESOURCE_DEFINITION => {
                self.state.definitions.update(&key.name, remaining, &mut self.state.store)?;
            }
            _ if is_deletion => {
                self.models.forget(&stored.uid);
                self.release_definition(kind)?;
            }
            _ => {}
        }
        Ok(stored.json.clone())
    }
}

pub(super) fn is_ready_for_removal(kind: Kind, object: &Value) -> bool {
    let metadata = &object["metadata"];
    metadata["deletionTimestamp"].is_string()
        && metadata["deletionGracePeriodSeconds"].int() == 0
        && metadata["finalizers"].items().is_empty()
        && (kind != Kind::NAMESPACE || object["spec"]["finalizers"].items().is_empty())
}

pub(super) fn next_generation(object: &mut Value) {
    if let Some(generation) = object["metadata"].get_mut("generation") {
        *generation = generation.int().saturating_add(1).into();
    }
}

/// The `Status` that answers the deletion of an object that is gone.
pub(super) fn deleted(kind: Kind, name: &str, uid: &Value) -> Json {
    let mut details = json!({"name": name, "kind": kind.plural(), "uid": uid});
    details.set("group", Some(kind.group()).filter(|group| !group.is_empty()));
    success("details", details)
}

/// The `Status` that answers a binding or an eviction.
pub(super) fn created() -> Json {
    success("code", 201.into())
}

fn success(field: &str, value: Value) -> Json {
    json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success", field: value})
        .to_string()
        .into()
}

/// Replaces the condition of the same type, and puts the new one last.
pub(super) fn set_condition(object: &mut Value, condition: &Value) {
    let others =
        object["status"]["conditions"].items().iter().filter(|it| it["type"] != condition["type"]);
    let conditions: Value = others.chain([condition]).cloned().collect();
    object["status"].set("conditions", conditions);
}
