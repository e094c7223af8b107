//! The cluster as someone has it: the server, or an engine.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rollcall_objects::{Action, Kind, Request, ResourceVersion, Time};
use serde_json::Value;

use super::Object;
use super::object::Labels;
use super::release::PHASE;

#[derive(Clone, Default)]
pub(crate) struct ClusterState(Vec<Rc<Object>>);

/// What a request would do to a state.
#[derive(Clone)]
pub(crate) enum Effect {
    Create(Rc<Object>),
    Delete(String),
    /// The UID of a set, the version that it must have, and its new size.
    Resize(String, ResourceVersion, i64),
    /// The UID of a revision, the version that it must have, and the labels of its release's record.
    Record(String, ResourceVersion, Labels),
    Other,
}

/// A state that is pieced together from events and replies that come in any order.
#[derive(Clone, Default)]
pub(crate) struct VersionedState {
    /// The UIDs that a 404 has shown to be gone.
    buried: BTreeSet<String>,
    pub(crate) state: ClusterState,
    /// For each name, the version up to which it is known.
    versions: BTreeMap<Kind, BTreeMap<String, ResourceVersion>>,
    listed: BTreeMap<Kind, ResourceVersion>,
}

impl ClusterState {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rc<Object>> {
        self.0.iter()
    }

    pub(crate) fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.0.iter().map(|it| &**it).filter(move |it| it.kind == kind)
    }

    pub(crate) fn named(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.all(kind).find(|it| it.name() == name)
    }

    pub(crate) fn with_uid(&self, uid: &str) -> Option<&Object> {
        self.0.iter().map(|it| &**it).find(|it| it.metadata.uid == uid)
    }

    pub(crate) fn controller_of(&self, object: &Object) -> Option<&Object> {
        self.with_uid(&object.controller()?.uid)
    }

    /// The objects that an owner both controls and selects.
    pub(crate) fn of<'a>(
        &'a self,
        owner: &'a Object,
        kind: Kind,
    ) -> impl Iterator<Item = &'a Object> {
        self.all(kind).filter(|it| owner.controls(it) && owner.selects(it))
    }

    /// The version of the object that a request is about.
    pub(crate) fn version_of(&self, request: &Request) -> Option<ResourceVersion> {
        self.named(request.kind, &request.key.name).map(|object| object.metadata.resource_version)
    }

    /// The one claim of a StatefulSet's pod.
    pub(crate) fn claim_of(&self, pod: &Object) -> Option<&Object> {
        self.named(Kind::PERSISTENT_VOLUME_CLAIM, &format!("data-{}", pod.name()))
    }

    pub(crate) fn put(&mut self, kind: Kind, name: &str, object: Option<&Rc<Object>>) {
        self.0.retain(|it| it.kind != kind || it.name() != name);
        self.0.extend(object.cloned());
    }

    pub(crate) fn apply(&mut self, effect: &Effect) {
        match effect {
            Effect::Create(object) if self.named(object.kind, object.name()).is_none() => {
                self.0.push(Rc::clone(object))
            }
            Effect::Delete(uid) => {
                self.edit(uid, |it| it.metadata.deletion_timestamp = Some(Time::default()))
            }
            Effect::Resize(uid, version, size) => self.edit(uid, |set| {
                if set.metadata.resource_version == *version {
                    set.spec.replicas = Some(*size);
                }
            }),
            Effect::Create(_) | Effect::Record(..) | Effect::Other => {}
        }
    }

    fn edit(&mut self, uid: &str, change: impl FnOnce(&mut Object)) {
        self.0.iter_mut().find(|it| it.metadata.uid == uid).map(Rc::make_mut).map(change);
    }
}

impl Effect {
    pub(crate) fn of(request: &Request, state: &ClusterState) -> Result<Self, serde_json::Error> {
        let Request { kind, key, action } = request;
        Ok(match action {
            Action::Create(json) => Self::Create(Object::read(*kind, json)?.into()),
            Action::Delete(how) => {
                Self::Delete(how.preconditions.uid.as_deref().unwrap_or_default().to_owned())
            }
            Action::Patch(json) if json.contains(PHASE) => {
                let mut metadata = serde_json::from_str::<Value>(json)?["metadata"].take();
                let version = serde_json::from_value(metadata["resourceVersion"].take())?;
                let labels = metadata["labels"].as_object().into_iter().flatten();
                let labels = labels
                    .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
                state.named(*kind, &key.name).map_or(Self::Other, |revision| {
                    Self::Record(revision.uid().to_owned(), version, labels.collect())
                })
            }
            Action::Patch(json) if *kind == Kind::REPLICA_SET => {
                let patch = Object::read(*kind, json)?;
                let target = state.named(*kind, &key.name).zip(patch.spec.replicas);
                target.map_or(Self::Other, |(set, size)| {
                    Self::Resize(set.metadata.uid.clone(), patch.metadata.resource_version, size)
                })
            }
            _ => Self::Other,
        })
    }
}

impl VersionedState {
    /// As of `version`, this is the object of that name, or there is none.
    pub(crate) fn learn(
        &mut self,
        kind: Kind,
        name: &str,
        version: ResourceVersion,
        object: Option<&Rc<Object>>,
    ) {
        if self.is_newer(kind, name, version) {
            self.versions.entry(kind).or_default().insert(name.to_owned(), version);
            self.state.put(kind, name, object.filter(|it| !self.is_buried(it)));
        }
    }

    /// After a restore, whatever comes next counts as newer.
    pub(crate) fn forget_versions(&mut self) {
        *self = Self { state: std::mem::take(&mut self.state), ..Self::default() };
    }

    /// A 404 has no version, so it speaks only of the object that had the name as the request left.
    pub(crate) fn bury(&mut self, kind: Kind, name: &str, uid: Option<&str>) {
        self.buried.extend(uid.map(str::to_owned));
        if self.state.named(kind, name).is_some_and(|it| self.is_buried(it)) {
            self.state.put(kind, name, None);
        }
    }

    pub(crate) fn is_buried(&self, object: &Object) -> bool {
        self.buried.contains(&object.metadata.uid)
    }

    pub(crate) fn is_newer(&self, kind: Kind, name: &str, version: ResourceVersion) -> bool {
        Some(&version)
            > self.versions.get(&kind).and_then(|it| it.get(name)).max(self.listed.get(&kind))
    }

    /// As of `version`, these are all the objects of a kind.
    pub(crate) fn learn_list(&mut self, kind: Kind, version: ResourceVersion, list: &ClusterState) {
        for object in list.iter().filter(|it| it.kind == kind) {
            self.learn(kind, object.name(), version, Some(object));
        }
        let held: Vec<_> = self.state.all(kind).map(|it| it.name().to_owned()).collect();
        held.iter().for_each(|name| self.learn(kind, name, version, None));
        self.listed.insert(kind, version);
    }
}
