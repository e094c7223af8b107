//! One write, as a value.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use rollcall_objects::codec::to_json;
use rollcall_objects::patch::merge_patch;
use rollcall_objects::{Action, DeleteOptions, Key, Kind, ObjectMeta, ResourceVersion, Text};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::decision::Event;

/// A way of writing, for a controller to declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// [`Write::create`] and [`Write::generate`].
    Create,
    /// [`Write::patch`].
    Patch,
    /// [`Write::patch_status`] and [`Write::status`].
    PatchStatus,
    /// [`Action::Bind`].
    Bind,
    /// [`Action::Finalize`].
    Finalize,
    /// [`Write::delete`].
    Delete,
}

impl Verb {
    /// The verb and subresource that RBAC must allow.
    pub(crate) fn in_rbac(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Create => ("create", None),
            Self::Patch => ("patch", None),
            Self::PatchStatus => ("patch", Some("status")),
            Self::Bind => ("create", Some("binding")),
            Self::Finalize => ("update", Some("finalize")),
            Self::Delete => ("delete", None),
        }
    }
}

/// A change to one object.
///
/// Each carries a name, version or UID that makes it safe to send twice.
#[derive(Clone, Debug)]
pub struct Write {
    pub(crate) kind: Kind,
    /// For a generated name, its prefix.
    pub(crate) key: Key,
    /// The UID of the object, unless it is yet to be created.
    pub(crate) uid: Option<Text>,
    pub(crate) operation: Operation,
    /// The objects to read first, in this order.
    pub(crate) live_reads: Vec<LiveRead>,
    /// Whether it is a status that may wait a moment for a newer one.
    pub(crate) is_routine: bool,
    pub(crate) is_exclusive: bool,
    pub(crate) on_success: Vec<Event>,
    pub(crate) on_failure: Option<Event>,
}

/// An object that must be on the server as it is in the cache.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LiveRead {
    pub(crate) kind: Kind,
    pub(crate) key: Key,
    /// Whether any change counts, or only one of its spec, its controller or its deletion.
    pub(crate) is_exact: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Ready(Action),
    /// Most statuses are overtaken while they are held, so one is encoded only when it is sent.
    Status(Arc<dyn StatusPatch>),
    /// A creation that waits for its name.
    Generate {
        object: Unnamed,
        slot: Text,
    },
}

pub(crate) trait StatusPatch: Debug + Send + Sync {
    fn encode(&self) -> String;
}

#[derive(Debug)]
struct StatusChange<S> {
    stored: S,
    wanted: S,
    version: ResourceVersion,
}

impl<S: Serialize + Debug + Send + Sync> StatusPatch for StatusChange<S> {
    fn encode(&self) -> String {
        let patch = merge_patch(&json!(self.stored), json!(self.wanted));
        let mut body = json!({"metadata": {"resourceVersion": self.version}});
        body["status"] = patch;
        body.to_string()
    }
}

/// An object that has no name yet. Its copies share it.
#[derive(Clone, Debug)]
pub struct Unnamed(Arc<(Value, BTreeMap<&'static str, Box<RawValue>>)>);

impl Unnamed {
    /// Takes the object's metadata, and its other fields.
    pub fn new(metadata: Value, others: impl Into<BTreeMap<&'static str, Box<RawValue>>>) -> Self {
        Self(Arc::new((metadata, others.into())))
    }

    /// Its JSON, under a name that is said to come from `prefix`.
    pub fn named(&self, prefix: &str, name: &str) -> String {
        #[derive(Serialize)]
        struct Object<'a, Others> {
            metadata: Metadata<'a>,
            #[serde(flatten)]
            others: Others,
        }
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata<'a> {
            generate_name: &'a str,
            name: &'a str,
            #[serde(flatten)]
            rest: &'a Value,
        }
        let (rest, others) = &*self.0;
        let metadata = Metadata { generate_name: prefix, name, rest };
        Box::<str>::from(to_json(&Object { metadata, others })).into()
    }
}

/// Writes with the same purpose share a back-off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    Create(Kind),
    Change(Kind, Key),
    Status(Kind, Key),
    Delete(Kind, Key),
}

impl Purpose {
    /// Whether the two may draw on one budget: deletions of one kind, or changes to one kind.
    pub(crate) fn competes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Change(one, _), Self::Change(other, _))
            | (Self::Delete(one, _), Self::Delete(other, _)) => one == other,
            _ => false,
        }
    }
}

impl Write {
    /// Creates an object from this JSON, which must name it as `key` does.
    pub fn create(kind: Kind, key: Key, json: String) -> Self {
        Self::new(kind, key, None, Operation::Ready(Action::Create(json)))
    }

    /// Creates an object whose name is `prefix` and a random suffix.
    ///
    /// Objects of one `slot` can stand in for each other. If it stays unknown whether one was
    /// created, the next of its slot takes the same name, so at most one of the two exists.
    pub fn generate(kind: Kind, prefix: Key, slot: Text, object: Unnamed) -> Self {
        Self::new(kind, prefix, None, Operation::Generate { object, slot })
    }

    /// Applies a merge patch, provided that nobody has changed the object since we saw it.
    pub fn patch(kind: Kind, target: &ObjectMeta, patch: Value) -> Self {
        Self::to(kind, target, Action::Patch(guarded(patch, target)))
    }

    /// Like [`Write::patch`], through the `status` subresource.
    pub fn patch_status(kind: Kind, target: &ObjectMeta, patch: Value) -> Self {
        Self::to(kind, target, Action::PatchStatus(guarded(patch, target)))
    }

    /// Turns the `stored` status into the `wanted` one. Fields that neither has are left alone.
    pub fn status<S>(kind: Kind, target: &ObjectMeta, stored: &S, wanted: &S) -> Option<Self>
    where
        S: Serialize + PartialEq + Clone + Debug + Send + Sync + 'static,
    {
        (wanted != stored).then(|| {
            let (stored, wanted, version) = (stored.clone(), wanted.clone(), target.version);
            let operation = Operation::Status(Arc::new(StatusChange { stored, wanted, version }));
            Self::new(kind, target.key.clone(), Some(target.uid.clone()), operation)
        })
    }

    /// Deletes this very object, never a later one of its name.
    pub fn delete(kind: Kind, target: &ObjectMeta) -> Self {
        Self::delete_with(kind, target, DeleteOptions::default())
    }

    /// Like [`Write::delete`], with further options.
    pub fn delete_with(kind: Kind, target: &ObjectMeta, mut options: DeleteOptions) -> Self {
        options.preconditions.uid = Some(target.uid.clone());
        Self::to(kind, target, Action::Delete(options))
    }

    /// Like [`Write::delete_with`], provided that nobody has changed the object since we saw it.
    pub fn delete_unchanged(kind: Kind, target: &ObjectMeta, mut options: DeleteOptions) -> Self {
        options.preconditions.resource_version = Some(target.version);
        Self::delete_with(kind, target, options)
    }

    /// Sends it only once a live read shows that an object has the spec and the controller that it
    /// has in the cache, or is absent as it is there. The controller must be able to get its kind.
    pub fn after_reading(mut self, kind: Kind, key: Key) -> Self {
        self.live_reads.push(LiveRead { kind, key, is_exact: false });
        self
    }

    /// Like [`Write::after_reading`], where no field of the object may have changed.
    pub fn after_reading_unchanged(mut self, kind: Kind, key: Key) -> Self {
        self.live_reads.push(LiveRead { kind, key, is_exact: true });
        self
    }

    /// Marks a creation that draws on one budget with its subject's other writes of that kind.
    /// While it may still land they wait, and the other way round.
    pub fn exclusive_if(self, is_exclusive: bool) -> Self {
        Self { is_exclusive, ..self }
    }

    /// Marks a status that nobody is waiting for. If it comes within 200 ms of another, and the
    /// subject is still changing, it waits out that time for a newer one.
    pub fn routine_if(self, is_routine: bool) -> Self {
        Self { is_routine, ..self }
    }

    /// Records an event on the subject if the write succeeds.
    pub fn on_success(mut self, notice: Event) -> Self {
        self.on_success.push(notice);
        self
    }

    /// Records an event on the subject if the write is refused. The cause ends its message.
    pub fn on_failure(self, notice: Event) -> Self {
        Self { on_failure: Some(notice), ..self }
    }

    pub(crate) fn purpose(&self) -> Purpose {
        let (kind, key) = (self.kind, self.key.clone());
        match &self.operation {
            Operation::Generate { .. } | Operation::Ready(Action::Create(_)) => {
                Purpose::Create(kind)
            }
            Operation::Ready(Action::Delete(_)) => Purpose::Delete(kind, key),
            Operation::Status(_) | Operation::Ready(Action::PatchStatus(_)) => {
                Purpose::Status(kind, key)
            }
            Operation::Ready(_) => Purpose::Change(kind, key),
        }
    }

    /// Whether it creates an object.
    pub fn is_creation(&self) -> bool {
        self.uid.is_none()
    }

    pub(crate) fn is_generated(&self) -> bool {
        matches!(self.operation, Operation::Generate { .. })
    }

    /// What tells it from other writes of its purpose: its slot, or else its object's name.
    pub(crate) fn slot(&self) -> &Text {
        match &self.operation {
            Operation::Generate { slot, .. } => slot,
            Operation::Ready(_) | Operation::Status(_) => &self.key.name,
        }
    }

    /// Any other action on this object. It must carry what makes it safe to send twice.
    pub fn to(kind: Kind, target: &ObjectMeta, action: Action) -> Self {
        Self::new(kind, target.key.clone(), Some(target.uid.clone()), Operation::Ready(action))
    }

    fn new(kind: Kind, key: Key, uid: Option<Text>, operation: Operation) -> Self {
        let (on_success, on_failure) = (Vec::new(), None);
        Self {
            kind,
            key,
            uid,
            operation,
            live_reads: Vec::new(),
            is_routine: false,
            is_exclusive: false,
            on_success,
            on_failure,
        }
    }
}

fn guarded(mut patch: Value, target: &ObjectMeta) -> String {
    patch["metadata"]["resourceVersion"] = json!(target.version);
    patch.to_string()
}
