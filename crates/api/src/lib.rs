//! The rules of an in-memory Kubernetes API, without HTTP, a clock or a disk.
//!
//! Every kind takes one path, which its schema drives:
//!
//! ```text
//!  body ─> conform ─> defaults ─> admission ─> validation ─> quota ─> store ─> history
//! ```
//!
//! - `verbs` is that path for each thing that a client can ask.
//! - `rules` is what differs by kind.
//! - `custom` is the kinds that CustomResourceDefinitions add.
//! - `ownership` is `managedFields` and server-side apply.
//! - `storage` is the encoded objects, their changes, and how they are selected.

mod custom;
mod form;
mod json;
mod ownership;
mod rules;
mod storage;
mod verbs;

use std::sync::Arc;

use fastrand::Rng;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, Reply, Request, ResourceVersion, Time};
use serde_json::Value;

use self::custom::Registry;
use self::rules::Allocations;
use self::storage::Store;

pub use self::custom::CustomKind;
pub use self::json::Fields;
pub use self::storage::{Change, EventType, Filter, Stored};
pub use self::verbs::{Page, Patch};

/// Has the last word on each object before it is stored, as a webhook or a newer server might.
pub type Hook = Box<dyn FnMut(Kind, &mut Value) -> Result<(), StatusError> + Send>;

/// An API server's state and rules.
pub struct Api {
    store: Store,
    allocations: Allocations,
    registry: Registry,
    hook: Option<Hook>,
    rng: Rng,
    capacity: usize,
}

/// Which part of an object a request is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All but its status.
    Main,
    /// Its `status` subresource.
    Status,
    /// Its `scale` subresource.
    Scale,
    /// A namespace's `finalize` subresource.
    Finalize,
}

/// How to carry out a write.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Do everything but store it.
    pub dry_run: bool,
    /// Refuse unknown fields, where otherwise they are dropped with a warning.
    pub strict: bool,
    /// Who is to own the fields that it changes. Without one, `managedFields` stay as they are.
    pub writer: Option<Writer<'a>>,
}

/// Who writes, and when.
#[derive(Clone, Copy, Debug)]
pub struct Writer<'a> {
    /// The name of its field manager.
    pub manager: &'a str,
    /// The time.
    pub now: Time,
}

/// The reply to a request that succeeded.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The object, or a `Status`.
    pub json: Arc<str>,
    /// What the client should be told besides.
    pub warnings: Vec<String>,
}

impl From<Arc<str>> for Answer {
    fn from(json: Arc<str>) -> Self {
        Self { json, warnings: Vec::new() }
    }
}

impl Api {
    /// An API with no objects, not even a namespace. The seed picks UIDs and generated names.
    /// It refuses to create more than `capacity` objects of one kind.
    pub fn new(seed: u64, capacity: usize) -> Self {
        let (store, allocations, registry) = Default::default();
        Self { store, allocations, registry, hook: None, rng: Rng::with_seed(seed), capacity }
    }

    /// Sets or removes the hook, which sees creations and updates but no subresource.
    pub fn set_hook(&mut self, hook: Option<Hook>) {
        self.hook = hook;
    }

    /// Answers an engine's request.
    pub fn execute(&mut self, Request { kind, key, action }: &Request, now: Time) -> Reply {
        let kind = self.registry.as_stored(*kind);
        // What controllers create is many, and nobody applies it, so its fields get no owner.
        let writer = (action.verb() != "create").then_some(Writer { manager: "rollcall", now });
        let options = Options { writer, ..Options::default() };
        let parse = |json| serde_json::from_str::<Value>(json).map_err(StatusError::bad_request);
        let answer = match action {
            Action::Get => self.read(kind, key, Part::Main),
            Action::GetScale { api_version, kind } => self.read_scale(api_version, kind, key),
            Action::Create(json) => self.create(kind, &key.namespace, parse(json)?, options, now),
            Action::Patch(json) => {
                self.patch(kind, key, Part::Main, &Patch::Merge(parse(json)?), options)
            }
            Action::PatchStatus(json) => {
                self.patch(kind, key, Part::Status, &Patch::Merge(parse(json)?), options)
            }
            Action::Bind(json) => self.bind(key, &parse(json)?, options, now),
            Action::Finalize(json) => {
                self.replace(kind, key, Part::Finalize, parse(json)?, options)
            }
            Action::Delete(how) => self.delete(kind, key, how, options, now),
        };
        Ok(answer?.json.to_string())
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

    /// The changes to a kind after a version, in order, unless some have been forgotten.
    pub fn changes_since(
        &self,
        kind: Kind,
        version: ResourceVersion,
    ) -> Result<impl Iterator<Item = &Change>, StatusError> {
        self.store.changes_since(kind, version)
    }

    /// Puts every object back as it was at a version that the history still reaches. Versions go
    /// on from there, as after a restore of etcd, and no watch is told.
    pub fn roll_back(&mut self, version: ResourceVersion) -> Result<(), StatusError> {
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
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.store.take_changes()
    }
}
