//! The last step of every write, and the checks and responses that several verbs share.

use std::sync::Arc;

use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::errors::Result;
use crate::json::Edit;
use crate::storage::Unparsed;
use crate::{Api, Fields, RequestContext, WriteOptions};

impl Api {
    /// Stores an object, or removes it if its deletion no longer waits for anything.
    pub(super) fn commit(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        options: WriteOptions,
    ) -> Result<Arc<str>> {
        self.persist(kind, key, object, None, is_ready_for_removal(kind, object), options)
    }

    /// Writes to the store, and updates the state that is kept beside it.
    pub(super) fn persist(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        unparsed: Option<&Unparsed>,
        is_deletion: bool,
        options: WriteOptions,
    ) -> Result<Arc<str>> {
        options.context.map_or(Ok(()), RequestContext::check_answered)?;
        if options.dry_run {
            return Ok(object.to_string().into());
        }
        let json = self.state.store.put(kind, key, object, unparsed, is_deletion)?;
        let remaining = Some(&*object).filter(|_| !is_deletion);
        match kind {
            Kind::SERVICE => self.allocator.record(key, remaining),
            Kind::CUSTOM_RESOURCE_DEFINITION => {
                self.state.definitions.update(&key.name, remaining, &mut self.state.store)?;
            }
            _ if is_deletion => self.release_definition(kind)?,
            _ => {}
        }
        Ok(json)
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
pub(super) fn deleted(kind: Kind, name: &str, uid: &Value) -> Arc<str> {
    let mut details = json!({"name": name, "kind": kind.plural(), "uid": uid});
    details.set("group", Some(kind.group()).filter(|group| !group.is_empty()));
    success("details", details)
}

/// The `Status` that answers a binding or an eviction.
pub(super) fn created() -> Arc<str> {
    success("code", 201.into())
}

fn success(field: &str, value: Value) -> Arc<str> {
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
