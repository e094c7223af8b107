//! Ownership: adopting the orphans that a selector matches, and releasing what it no longer does.
//!
//! An object that has another controller is never touched, so overlapping selectors cannot fight.

use std::collections::BTreeSet;

use rollcall_engine::{Change, Cluster, Controller, Wake, Write};
use rollcall_objects::{Key, Kind, LabelSelector, ObjectMeta, OwnerReference, Source, View};
use serde_json::{Value, json};

/// A workload, as the owner of other objects.
#[derive(Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub(crate) kind: Kind,
    pub(crate) meta: &'a ObjectMeta,
    pub(crate) selector: &'a LabelSelector,
}

impl Owner<'_> {
    pub(crate) fn reference(&self) -> OwnerReference {
        OwnerReference::controller(self.kind, self.meta)
    }

    /// Whether the object is its own, and is to stay so.
    pub(crate) fn keeps(&self, object: &ObjectMeta) -> bool {
        object.is_controlled_by(self.meta) && self.selector.matches(&object.labels)
    }

    /// The write that adopts or releases an object, if one is due. Only an orphan is adopted.
    fn claim(
        &self,
        kind: Kind,
        object: &ObjectMeta,
        is_selected: bool,
        patch: impl Fn(bool) -> Value,
    ) -> Option<Write> {
        // The owner may be listed already, though not as the controller.
        let others = object.owners.iter().filter(|owner| owner.uid != self.meta.uid).cloned();
        let set_owners = |owners: Vec<OwnerReference>| {
            let mut patch = patch(is_selected);
            patch["metadata"]["ownerReferences"] = json!(owners);
            Write::patch(kind, object, patch)
        };
        if object.controller().is_none() && is_selected && !object.deleting {
            // The garbage collector may have orphaned it because the owner is going, which our
            // cache need not show yet. Adopting it then would have it deleted.
            let adoption = set_owners(others.chain([self.reference()]).collect());
            Some(adoption.after_reading(self.kind, self.meta.key.clone()))
        } else if object.is_controlled_by(self.meta) && !is_selected {
            Some(set_owners(others.collect()))
        } else {
            None
        }
    }
}

/// The adoptions and releases that are due.
#[derive(Default)]
pub(crate) struct OwnerChanges {
    /// Until these are done, anything that the owner makes might double an orphan.
    pub(crate) adoptions: Vec<Write>,
    /// These hold nothing up, since their objects count no longer.
    pub(crate) releases: Vec<Write>,
}

impl OwnerChanges {
    pub(crate) fn all(self) -> impl Iterator<Item = Write> {
        self.adoptions.into_iter().chain(self.releases)
    }
}

/// The objects of one kind that one owner may have to adopt or release.
#[derive(Default)]
pub(crate) struct ControllerRefManager {
    candidates: BTreeSet<Key>,
    /// The selector for which the namespace was searched. Since then, changes name the candidates.
    searched_for: Option<LabelSelector>,
}

impl ControllerRefManager {
    /// Wakes the owners that may have to adopt or release a changed object.
    pub(crate) fn route<C: Controller, V: View>(
        change: &Change<V>,
        wake: &mut Wake<'_, C>,
        selector_of: fn(&C::Subject) -> &LabelSelector,
        manager_of: fn(&mut C::Memory) -> &mut Self,
    ) {
        let Some(new) = change.new.as_deref().map(View::meta) else { return };
        let old = change.old.as_deref().map(View::meta);
        if old.is_some_and(|old| old.labels == new.labels && old.owners == new.owners) {
            return;
        }
        let subjects = wake.subjects;
        let selects = |owner: &C::Subject| selector_of(owner).matches(&new.labels);
        let concerned: Vec<_> = match new.controller() {
            Some(_) => subjects.controller_of(new).filter(|it| !selects(it)).into_iter().collect(),
            None => subjects.in_namespace(&new.key.namespace).filter(|it| selects(it)).collect(),
        };
        for owner in concerned {
            manager_of(wake.subject(owner)).candidates.insert(new.key.clone());
        }
    }

    /// The adoptions and releases that are due, among the objects that `matter`.
    pub(crate) fn claim_objects<V: View>(
        &mut self,
        owner: Owner<'_>,
        cluster: &Cluster,
        source: Source<V>,
        matter: fn(&V) -> bool,
    ) -> OwnerChanges {
        self.claim_objects_with(
            owner,
            cluster,
            source,
            |object| matter(object).then_some(true),
            |_, _| json!({}),
        )
    }

    /// Like [`Self::claim_objects`]. `may_be_ours` gives none for an object that does not matter, and
    /// `patch` what else changes with an adoption, or with a release.
    pub(crate) fn claim_objects_with<V: View>(
        &mut self,
        owner: Owner<'_>,
        cluster: &Cluster,
        source: Source<V>,
        may_be_ours: impl Fn(&V) -> Option<bool>,
        patch: impl Fn(&V, bool) -> Value,
    ) -> OwnerChanges {
        if owner.meta.deleting {
            return OwnerChanges::default();
        }
        let objects = cluster.objects(source);
        let claim = |object: &V| {
            let is_selected = may_be_ours(object)? && owner.selector.matches(&object.meta().labels);
            owner.claim(source.kind, object.meta(), is_selected, |is_adoption| {
                patch(object, is_adoption)
            })
        };
        if self.searched_for.as_ref() != Some(owner.selector) {
            self.searched_for = Some(owner.selector.clone());
            let all =
                objects.orphans(&owner.meta.key.namespace).chain(objects.controlled_by(owner.meta));
            self.candidates =
                all.filter(|it| claim(it).is_some()).map(|it| it.meta().key.clone()).collect();
        }
        let mut changes = OwnerChanges::default();
        self.candidates.retain(|key| {
            let Some(object) = objects.get(key) else { return false };
            let list = match object.meta().controller() {
                None => &mut changes.adoptions,
                Some(_) => &mut changes.releases,
            };
            claim(object).map(|write| list.push(write)).is_some()
        });
        changes
    }
}
