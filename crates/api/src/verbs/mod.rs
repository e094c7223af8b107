//! The API's state, and the requests that it handles: one file for each verb.

mod access;
mod apply;
mod bind;
mod commit;
mod crd_finalizer;
mod create;
mod delete;
mod evict;
mod list;
mod preconditions;
mod replica;
mod stages;
mod subresources;
mod update;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, Request, ResourceVersion, Time};
use serde_json::Value;

use self::replica::Models;
use crate::admission::{HookStage, Reviewers};
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::schema::ResourceSchema;
use crate::service_allocator::ServiceAllocator;
use crate::state::State;
use crate::storage::Store;
use crate::{
    AdmissionHook, ApiConfig, CustomKind, RequestContext, Stored, Subresource, WatchCacheEvent,
    WriteOptions,
};
use crate::{Patch, admission, conversion};

pub use list::ListPage;

/// An API server's state and rules.
pub struct Api {
    pub(crate) state: State,
    allocator: ServiceAllocator,
    models: Models,
    hooks: RefCell<BTreeMap<HookStage, AdmissionHook>>,
}

impl Api {
    /// An API with no objects, not even a namespace. The seed picks UIDs and generated names.
    pub fn new(seed: u64, config: ApiConfig) -> Self {
        let (mut store, allocator, definitions, hooks, skipped): (Store, _, _, _, _) =
            Default::default();
        for (kind, storage_kind) in conversion::built_in_versions() {
            store.set_storage_kind(kind, storage_kind);
        }
        let state = State { store, definitions, config, rng: Rng::with_seed(seed).into(), skipped };
        Self { state, allocator, models: Models::default(), hooks }
    }

    /// Sets or removes the hook of a stage. No hook sees a subresource.
    pub fn set_admission_hook(&mut self, stage: HookStage, hook: Option<AdmissionHook>) {
        let hooks = self.hooks.get_mut();
        hooks.remove(&stage);
        hooks.extend(hook.map(|hook| (stage, hook)));
    }

    /// The webhooks and policies that would look at a write of this object. None of them is run.
    pub fn reviewers(&self, kind: Kind, key: &Key, object: &Value) -> Result<Reviewers> {
        let (schema, old) = (self.schema(kind)?, self.get(kind, key).map(|old| old.value()));
        let old = old.transpose()?;
        let attributes = Attributes {
            operation: if old.is_some() { Operation::Update } else { Operation::Create },
            old: old.as_ref(),
            ..self.attributes(&schema, key, WriteOptions::default(), Time::default())
        };
        admission::reviewers(&attributes, object)
    }

    /// Answers an engine's request.
    pub fn execute(
        &mut self,
        Request { kind, key, action }: &Request,
        context: Option<&RequestContext>,
        now: Time,
    ) -> Result<Json> {
        let kind = self.state.definitions.storage_version(*kind);
        // Controllers create many objects that nobody applies, so those get no `managedFields`.
        let field_manager = (action.verb() != "create").then_some("rollcall");
        let options = WriteOptions { field_manager, context, ..WriteOptions::default() };
        let parse = |json| serde_json::from_str::<Value>(json).map_err(StatusError::bad_request);
        let response = match action {
            Action::Get => self.read(kind, key),
            Action::GetScale { api_version, kind } => {
                self.read_scale_of(api_version, kind, key, options)
            }
            Action::Create(json) if kind == Kind::POD => self.create_pod(key, json, options, now),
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
            Action::Bind(json) => self.bind(kind, key, parse(json)?, options, now),
            Action::Finalize(json) => {
                self.replace(kind, key, Subresource::Finalize, parse(json)?, options, now)
            }
            Action::Delete(delete_options) => self.delete(kind, key, delete_options, options, now),
        };
        Ok(response?.json)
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

    /// A warning for each webhook that was first skipped since the last call.
    pub fn take_skipped_webhooks(&self) -> Vec<String> {
        self.state.skipped.take()
    }

    /// Whether webhooks or policies may look at a write to this kind, and at who makes it.
    pub fn is_reviewed(&self, kind: Kind) -> bool {
        admission::is_dynamic(&self.state) || self.state.definitions.has(kind)
    }

    /// Whether a conversion webhook stands between this version of a kind and what is stored.
    pub fn is_converted_by_webhook(&self, kind: Kind) -> bool {
        self.state.definitions.storage_version(kind) != kind
            && conversion::has_webhook(&self.state, kind)
    }

    /// Objects as the store or a response has them, in the version of `kind`. Those of other kinds,
    /// such as a `Status`, stay as they are.
    pub fn convert(
        &self,
        kind: Kind,
        objects: &[Json],
        context: &RequestContext,
    ) -> Result<Vec<Json>> {
        let options = WriteOptions { context: Some(context), ..WriteOptions::default() };
        conversion::served_as(&self.state, kind, objects, options)
    }

    /// Rises with each change to a CustomResourceDefinition.
    pub fn definitions_changed(&self) -> u64 {
        self.state.definitions.changes()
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
        self.state.schema(kind)
    }
}
