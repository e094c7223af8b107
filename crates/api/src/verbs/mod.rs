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
mod stages;
mod subresources;
mod update;

use std::cell::RefCell;
use std::sync::Arc;

use fastrand::Rng;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, Reply, Request, ResourceVersion, Time};
use serde_json::Value;

use crate::errors::Result;
use crate::schema::ResourceSchema;
use crate::service_allocator::ServiceAllocator;
use crate::state::State;
use crate::{
    AdmissionHook, ApiConfig, CustomKind, RequestContext, Stored, Subresource, WatchCacheEvent,
    WriteOptions,
};

pub use list::ListPage;
pub use patch::Patch;

/// An API server's state and rules.
pub struct Api {
    pub(crate) state: State,
    allocator: ServiceAllocator,
    hook: RefCell<Option<AdmissionHook>>,
    rng: Rng,
}

impl Api {
    /// An API with no objects, not even a namespace. The seed picks UIDs and generated names.
    pub fn new(seed: u64, config: ApiConfig) -> Self {
        let (store, allocator, definitions, hook) = Default::default();
        let state = State { store, definitions, config };
        Self { state, allocator, hook, rng: Rng::with_seed(seed) }
    }

    /// Sets or removes the hook, which sees creations and updates but no subresource.
    pub fn set_admission_hook(&mut self, hook: Option<AdmissionHook>) {
        self.hook = hook.into();
    }

    /// Answers an engine's request.
    pub fn execute(
        &mut self,
        Request { kind, key, action }: &Request,
        context: Option<&RequestContext>,
        now: Time,
    ) -> Reply {
        let kind = self.state.definitions.storage_version(*kind);
        // Controllers create many objects that nobody applies, so those get no `managedFields`.
        let field_manager = (action.verb() != "create").then_some("rollcall");
        let options = WriteOptions { field_manager, context, ..WriteOptions::default() };
        let parse = |json| serde_json::from_str::<Value>(json).map_err(StatusError::bad_request);
        let response = match action {
            Action::Get => self.read(kind, key, Subresource::None),
            Action::GetScale { api_version, kind } => self.read_scale(api_version, kind, key),
            Action::Create(json) => self.create(kind, &key.namespace, parse(json)?, options, now),
            Action::Patch(json) => {
                self.patch(kind, key, Subresource::None, &Patch::Merge(parse(json)?), options, now)
            }
            Action::PatchStatus(json) => self.patch(
                kind,
                key,
                Subresource::Status,
                &Patch::Merge(parse(json)?),
                options,
                now,
            ),
            Action::Bind(json) => self.bind(key, parse(json)?, options, now),
            Action::Finalize(json) => {
                self.replace(kind, key, Subresource::Finalize, parse(json)?, options, now)
            }
            Action::Delete(delete_options) => self.delete(kind, key, delete_options, options, now),
        };
        Ok(response?.json.to_string())
    }

    /// One object.
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Arc<Stored>> {
        self.state.store.get(kind, key)
    }

    /// Every object of a kind, in the order of their keys.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Arc<Stored>> {
        self.state.store.from(kind, Key::default())
    }

    /// The version of the latest change.
    pub fn version(&self) -> ResourceVersion {
        self.state.store.version()
    }

    /// The changes to a kind after a version, in order, or an error if the history is too short.
    pub fn changes_since(
        &self,
        kind: Kind,
        version: ResourceVersion,
    ) -> Result<impl Iterator<Item = &WatchCacheEvent>> {
        self.state.store.changes_since(kind, version)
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
        self.state.store.roll_back(version)
    }

    /// The changes to all kinds since the last call, in order.
    pub fn take_changes(&mut self) -> Vec<WatchCacheEvent> {
        self.state.store.take_changes()
    }

    /// Every version of every custom kind.
    pub fn custom_kinds(&self) -> impl Iterator<Item = &Arc<CustomKind>> {
        self.state.definitions.versions()
    }

    /// For each CustomResourceDefinition, the kind under which its objects' changes are reported.
    pub fn custom_storage_kinds(&self) -> impl Iterator<Item = Kind> {
        self.state.definitions.storage_kinds()
    }

    fn schema(&self, kind: Kind) -> Result<ResourceSchema> {
        let custom = || self.state.definitions.get(kind).cloned().map(ResourceSchema::Custom);
        let built_in = kind.message().map(|message| ResourceSchema::BuiltIn(kind, message));
        built_in.or_else(custom).ok_or_else(|| {
            let message = format!("the server has no {}", kind.qualified_plural());
            StatusError::new(404, "NotFound", message)
        })
    }
}
