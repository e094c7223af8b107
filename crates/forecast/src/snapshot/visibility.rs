//! What a snapshot has seen of its cluster, so that "not there" can be told from "not seen".

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Kind, Text};
use serde_json::json;

use super::Snapshot;
use crate::object::ObjectRef;
use crate::options::Options;

/// Where a snapshot comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Source {
    #[default]
    Cluster,
    /// Files, of which some were saved from a cluster.
    Dump,
    Manifests,
}

/// A question to a live cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lookup {
    /// Which kinds does this `apiVersion` have?
    Kinds(String),
    /// Which objects of this kind are in this namespace? An empty name stands for all.
    List(Kind, Text),
    /// What is this object like? Of a Secret, only: does it exist?
    Object(ObjectRef),
}

/// Whether an object exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Present,
    Absent,
    Unseen,
}

#[derive(Clone, Default)]
pub(crate) struct Visibility {
    /// What was asked, and whether the server answered.
    lookups: BTreeMap<Lookup, bool>,
    served: BTreeMap<String, Vec<Kind>>,
    /// The Secrets of which only the name is known.
    pub(super) sealed: BTreeSet<ObjectRef>,
    /// Objects that are absent, and may be there by the time that they are needed.
    expected: BTreeSet<ObjectRef>,
    /// Objects that a change deletes.
    removed: BTreeSet<ObjectRef>,
}

impl Snapshot {
    /// Notes that whatever a lookup has found has been added, or else that it was refused.
    pub fn note_lookup(&mut self, lookup: Lookup, is_answered: bool) {
        self.visibility.lookups.insert(lookup, is_answered);
    }

    /// Notes the kinds that the server has in one `apiVersion`.
    pub fn note_kinds(&mut self, api_version: String, kinds: Vec<Kind>) {
        self.visibility.served.insert(api_version, kinds);
    }

    /// Notes that a Secret exists.
    pub fn add_sealed(&mut self, name: ObjectRef) {
        let object = json!({"metadata": {"namespace": name.key.namespace, "name": name.key.name}});
        self.others.insert(name.clone(), object.to_string().into());
        self.visibility.sealed.insert(name);
    }

    /// Whether the lookup, or one that includes it, has been made.
    pub fn has_looked_up(&self, lookup: &Lookup) -> bool {
        self.visibility.lookups.contains_key(lookup)
            || match lookup {
                Lookup::Kinds(_) => false,
                Lookup::List(kind, namespace) => self.has_all(*kind, namespace),
                Lookup::Object(name) => self.presence(name) != Presence::Unseen,
            }
    }

    pub(crate) fn presence(&self, name: &ObjectRef) -> Presence {
        let is_held = match name.kind {
            Kind::POD => self.pods.contains_key(&name.key),
            Kind::NODE => self.nodes.contains_key(&name.key.name),
            _ => self.workloads.contains_key(name) || self.others.contains_key(name),
        };
        if is_held {
            Presence::Present
        } else if self.visibility.expected.contains(name) {
            Presence::Unseen
        } else if self.is_removed(name)
            || self.has_all(name.kind, &name.key.namespace)
            || self.answer(&Lookup::Object(name.clone())) == Some(true)
        {
            Presence::Absent
        } else {
            Presence::Unseen
        }
    }

    /// Deletes an object that is neither a workload, nor a pod, nor a node.
    pub(crate) fn remove(&mut self, name: ObjectRef) {
        self.others.remove(&name);
        self.visibility.removed.insert(name);
    }

    pub(crate) fn is_removed(&self, name: &ObjectRef) -> bool {
        self.visibility.removed.contains(name)
    }

    /// Notes that something else may create an object.
    pub(crate) fn expect(&mut self, name: ObjectRef) {
        self.visibility.expected.insert(name);
    }

    /// Whether it is sure to hold every object of a kind in a namespace.
    pub(crate) fn has_all(&self, kind: Kind, namespace: &Text) -> bool {
        [namespace.clone(), Text::default()]
            .into_iter()
            .any(|namespace| self.answer(&Lookup::List(kind, namespace)) == Some(true))
    }

    /// Whether the server refused to list a kind in a namespace, or with an empty name in all.
    pub(crate) fn is_denied(&self, kind: Kind, namespace: &Text) -> bool {
        let namespace = if kind.is_namespaced() { namespace.clone() } else { Text::default() };
        let scopes = [namespace.clone(), Text::default()];
        !self.has_all(kind, &namespace)
            && scopes.into_iter().any(|scope| self.answer(&Lookup::List(kind, scope)).is_some())
    }

    /// Whether the cluster has nodes that may not be seen, and the user has not said what to assume.
    pub(crate) fn hides_nodes(&self, options: &Options) -> bool {
        self.unlisted_kinds.contains(&Kind::NODE) && options.nodes.is_none()
    }

    /// Whether it is a live Secret, whose data were not read.
    pub(crate) fn is_sealed(&self, name: &ObjectRef) -> bool {
        self.visibility.sealed.contains(name)
    }

    /// The kinds that the server has in one `apiVersion`, if it has said.
    pub(crate) fn served(&self, api_version: &str) -> Option<&[Kind]> {
        self.visibility.served.get(api_version).map(Vec::as_slice)
    }

    /// Whether a kind that it was not told of is sure not to exist. Files may define only a few.
    pub(crate) fn knows_every_kind(&self) -> bool {
        self.source == Source::Cluster
    }

    fn answer(&self, lookup: &Lookup) -> Option<bool> {
        self.visibility.lookups.get(lookup).copied()
    }
}
