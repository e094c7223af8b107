//! The API's state, and the requests that it handles: one file for each verb.

mod apply;
mod commit;
mod crd_finalizer;
mod create;
mod decode;
mod delete;
mod evict;
mod list;
mod patch;
mod subresources;
mod update;

use std::sync::Arc;

use fastrand::Rng;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, Reply, Request, ResourceVersion, Time};
use serde_json::Value;

use crate::crd::Registry;
use crate::errors::Result;
use crate::schema::ResourceSchema;
use crate::service_allocator::ServiceAllocator;
use crate::storage::Store;
use crate::{
    AdmissionHook, CustomKind, FieldManager, Stored, Subresource, WatchCacheEvent, WriteOptions,
};

pub use list::ListPage;
pub use patch::Patch;

/// An API server's state and rules.
pub struct Api {
    store: Store,
    allocator: ServiceAllocator,
    registry: Registry,
    hook: Option<AdmissionHook>,
    rng: Rng,
    capacity: usize,
}

impl Api {
    /// An API with no objects, not even a namespace. The seed picks UIDs and generated names.
    /// It refuses to create more than `capacity` objects of one kind.
    pub fn new(seed: u64, capacity: usize) -> Self {
        let (store, allocator, registry) = Default::default();
        Self { store, allocator, registry, hook: None, rng: Rng::with_seed(seed), capacity }
    }

    /// Sets or removes the hook, which sees creations and updates but no subresource.
    pub fn set_admission_hook(&mut self, hook: Option<AdmissionHook>) {
        self.hook = hook;
    }

    /// Answers an engine's request.
    pub fn execute(&mut self, Request { kind, key, action }: &Request, now: Time) -> Reply {
        let kind = self.registry.storage_version(*kind);
        // Controllers create many objects that nobody applies, so those get no `managedFields`.
        let manager = (action.verb() != "create").then_some(FieldManager { name: "rollcall", now });
        let options = WriteOptions { field_manager: manager, ..WriteOptions::default() };
        let parse = |json| serde_json::from_str::<Value>(json).map_err(StatusError::bad_request);
        let response = match action {
            Action::Get => self.read(kind, key, Subresource::None),
            Action::GetScale { api_version, kind } => self.read_scale(api_version, kind, key),
            Action::Create(json) => self.create(kind, &key.namespace, parse(json)?, options, now),
            Action::Patch(json) => {
                self.patch(kind, key, Subresource::None, &Patch::Merge(parse(json)?), options)
            }
            Action::PatchStatus(json) => {
                self.patch(kind, key, Subresource::Status, &Patch::Merge(parse(json)?), options)
            }
            Action::Bind(json) => self.bind(key, &parse(json)?, options, now),
            Action::Finalize(json) => {
                self.replace(kind, key, Subresource::Finalize, parse(json)?, options)
            }
            Action::Delete(delete_options) => self.delete(kind, key, delete_options, options, now),
        };
        Ok(response?.json.to_string())
    }

    /// One object.
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Arc<Stored>> {
        self.store.get(kind, key)
    }

    /// Every object of a kind, in the order of their keys.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Arc<Stored>> {
        self.store.from(kind, Key::default())
    }

    /// The version of the latest change.
    pub fn version(&self) -> ResourceVersion {
        self.store.version()
    }

    /// The changes to a kind after a version, in order, or an error if the history is too short.
    pub fn changes_since(
        &self,
        kind: Kind,
        version: ResourceVersion,
    ) -> Result<impl Iterator<Item = &WatchCacheEvent>> {
        self.store.changes_since(kind, version)
    }

    /// Puts every object back as it was at a version that the history still reaches. Versions go
    /// on from there, as after a restore of etcd, and no watch is told.
    pub fn roll_back(&mut self, version: ResourceVersion) -> Result<()> {
        // These two have state outside the store.
        for kind in [Kind::SERVICE, Kind::CUSTOM_RESOURCE_DEFINITION] {
            if self.changes_since(kind, version)?.next().is_some() {
                return Err(StatusError::unsupported(format!(
                    "a restore across a change to a {kind}"
                )));
            }
        }
        self.store.roll_back(version)
    }

    /// The changes to all kinds since the last call, in order.
    pub fn take_changes(&mut self) -> Vec<WatchCacheEvent> {
        self.store.take_changes()
    }

    /// Every version of every custom kind.
    pub fn custom_kinds(&self) -> impl Iterator<Item = &Arc<CustomKind>> {
        self.registry.versions()
    }

    /// For each CustomResourceDefinition, the kind under which its objects' changes are reported.
    pub fn custom_storage_kinds(&self) -> impl Iterator<Item = Kind> {
        self.registry.storage_kinds()
    }

    fn schema(&self, kind: Kind) -> Result<ResourceSchema> {
        let custom = || self.registry.get(kind).cloned().map(ResourceSchema::Custom);
        let built_in = kind.message().map(|message| ResourceSchema::BuiltIn(kind, message));
        built_in.or_else(custom).ok_or_else(|| {
            let message = format!("the server has no {}", kind.qualified_plural());
            StatusError::new(404, "NotFound", message)
        })
    }
}
