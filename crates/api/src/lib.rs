//! The rules of an in-memory Kubernetes API.
//!
//! It keeps what the workload controllers depend on: versions and preconditions, generations, the
//! `status` and `binding` subresources, graceful deletion and finalizers, the workloads' defaults,
//! and pod quotas. It validates little, and keeps any field that it is given.

mod admission;
mod defaults;
mod delete;
mod errors;
mod store;
mod write;

use fastrand::Rng;
use rollcall_objects::{Action, Failure, Key, Kind, Reply, Request, Time, Version};
use serde_json::Value;

pub use self::store::Change;
use self::store::Store;

/// Sees each object before it is stored, and may change or refuse it, as a webhook would.
pub type Hook = Box<dyn FnMut(Kind, &mut Value) -> Result<(), Failure> + Send>;

/// An API server without HTTP, a clock or a disk.
pub struct Api {
    store: Store,
    hook: Option<Hook>,
    uids: Rng,
}

impl Api {
    /// An API with no objects. The seed picks UIDs.
    pub fn new(seed: u64) -> Self {
        Self { store: Store::default(), hook: None, uids: Rng::with_seed(seed) }
    }

    /// Sets or removes the admission hook, which sees creations and updates but no subresource.
    pub fn set_hook(&mut self, hook: Option<Hook>) {
        self.hook = hook;
    }

    /// Answers a request.
    pub fn execute(&mut self, Request { kind, key, action }: &Request, now: Time) -> Reply {
        let parse = |json| match serde_json::from_str(json) {
            Ok(object @ Value::Object(_)) => Ok(object),
            Ok(_) => Err(errors::bad_request("the body is not an object")),
            Err(cause) => Err(errors::bad_request(cause)),
        };
        match action {
            Action::Get => {
                self.get(*kind, key).map(str::to_owned).ok_or_else(|| errors::not_found(*kind, key))
            }
            Action::Create(object) => self.create(*kind, key, parse(object)?, now),
            Action::Patch(patch) => self.patch(*kind, key, &parse(patch)?),
            Action::PatchStatus(patch) => self.patch_status(*kind, key, &parse(patch)?),
            Action::Bind(binding) => self.bind(key, &parse(binding)?),
            Action::Delete(options) => self.delete(*kind, key, options, now),
        }
    }

    /// One object, as JSON.
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&str> {
        self.store.get(kind, key)
    }

    /// Every object of a kind, as JSON, in the order of their keys.
    pub fn list(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.store.list(kind).map(|(_, json)| json)
    }

    /// The version of the latest change.
    pub fn version(&self) -> Version {
        self.store.version()
    }

    /// The changes since the last call, in order.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.store.take_changes()
    }
}
