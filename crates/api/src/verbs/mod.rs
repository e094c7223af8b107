//! What a client can ask, for any kind.

mod apply;
mod body;
mod create;
mod delete;
mod evict;
mod list;
mod patch;
mod subresources;
mod update;

use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use crate::{Api, Fields, Options};

pub use list::Page;
pub use patch::Patch;

impl Api {
    /// Stores an object, or removes it if its deletion no longer waits for anything.
    pub(crate) fn commit(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        options: Options,
    ) -> Arc<str> {
        self.settle(kind, key, object, is_free_to_go(kind, object), options)
    }

    fn settle(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
        is_deletion: bool,
        options: Options,
    ) -> Arc<str> {
        if options.dry_run {
            return object.to_string().into();
        }
        if kind == Kind::SERVICE {
            self.allocations.record(key, Some(&*object).filter(|_| !is_deletion));
        }
        let json = self.store.put(kind, key, object, is_deletion);
        if kind == Kind::CUSTOM_RESOURCE_DEFINITION {
            self.register(&key.name, Some(&*object).filter(|_| !is_deletion));
        } else if is_deletion {
            self.release_definition(kind);
        }
        json
    }
}

fn is_free_to_go(kind: Kind, object: &Value) -> bool {
    let metadata = &object["metadata"];
    metadata["deletionTimestamp"].is_string()
        && metadata["deletionGracePeriodSeconds"].int() == 0
        && metadata["finalizers"].items().is_empty()
        && (kind != Kind::NAMESPACE || object["spec"]["finalizers"].items().is_empty())
}

/// Refuses a request whose `uid` or `resourceVersion` is not the stored object's.
fn check_preconditions(kind: Kind, expected: &Value, stored: &Value) -> Result<(), StatusError> {
    let stored = &stored["metadata"];
    let differs =
        |field: &str| !expected[field].text().is_empty() && expected[field] != stored[field];
    let cause = if differs("resourceVersion") {
        "the object has been modified; please apply your changes to the latest version and try again".to_owned()
    } else if differs("uid") {
        let (wanted, found) = (expected["uid"].text(), stored["uid"].text());
        format!("Precondition failed: UID in precondition: {wanted}, UID in object meta: {found}")
    } else {
        return Ok(());
    };
    Err(StatusError::conflict(kind, stored["name"].text(), cause))
}

fn next_generation(object: &mut Value) {
    if let Some(generation) = object["metadata"].get_mut("generation") {
        *generation = generation.int().saturating_add(1).into();
    }
}

fn success(details: Value) -> Arc<str> {
    let status = json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success", "details": details});
    status.to_string().into()
}
