//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletions.
//!
//! It takes an owner that is not in the cache to be gone, so its watches must not lag each other.

use std::convert::Infallible;
use std::sync::Arc;

use rollcall_engine::{
    Change, Cluster, Context, Controller, Decision, Engine, Setup, Verb, Wake, Write,
};
use rollcall_objects::{
    DeleteOptions, Kind, Meta, OwnerReference, Propagation, Source, Text, WireMeta, impl_view,
};
use serde::Deserialize;
use serde_json::json;

/// The garbage collector of one kind.
#[derive(Debug)]
pub struct GarbageCollector(Kind);

/// Any object, as an owner and a dependent.
#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct Relative {
    meta: Meta,
    finalizers: Vec<Text>,
}

impl_view!(Relative);

#[derive(Deserialize)]
struct Wire {
    metadata: WireMeta,
}

impl From<Wire> for Relative {
    fn from(Wire { metadata }: Wire) -> Self {
        Self { meta: metadata.meta(), finalizers: metadata.finalizers }
    }
}

impl Relative {
    fn is_being_deleted(&self, how: Propagation) -> bool {
        self.meta.deleting && self.finalizers.iter().any(|it| Some(&**it) == how.finalizer())
    }
}

impl GarbageCollector {
    /// Has an engine collect every kind.
    pub fn add_to(engine: &mut Engine) {
        collected_kinds().for_each(|kind| engine.add(Self(kind)));
    }

    /// Lets go of owners that are going, and deletes the object if they were its last.
    fn as_dependent(&self, object: &Relative, cluster: &Cluster) -> Option<Write> {
        let (mut kept, mut is_condemned, mut propagation_policy) = (Vec::new(), false, None);
        for reference in object.meta.owners.iter() {
            let Some(kind) =
                Kind::find(&reference.api_version, &reference.kind).filter(is_collected)
            else {
                kept.push(reference);
                continue;
            };
            let mut key = object.meta.key.sibling(&reference.name);
            if !kind.is_namespaced() {
                key.namespace = Text::default();
            }
            match cluster
                .objects(relatives(kind))
                .get(&key)
                .filter(|it| it.meta.uid == reference.uid)
            {
                Some(owner) if owner.is_being_deleted(Propagation::Orphan) => {}
                Some(owner) if owner.is_being_deleted(Propagation::Foreground) => {
                    is_condemned = true;
                    propagation_policy =
                        dependents(object, cluster).next().map(|_| Propagation::Foreground);
                }
                Some(_) => kept.push(reference),
                None => is_condemned = true,
            }
        }
        if is_condemned && kept.is_empty() {
            let options = DeleteOptions { propagation_policy, ..DeleteOptions::default() };
            (!object.meta.deleting).then(|| Write::delete_with(self.0, &object.meta, options))
        } else {
            let patch = || json!({"metadata": {"ownerReferences": kept}});
            (kept.len() < object.meta.owners.len())
                .then(|| Write::patch(self.0, &object.meta, patch()))
        }
    }

    /// Removes the finalizer that waited for the dependents, once none holds the object back.
    fn as_owner(&self, object: &Relative, cluster: &Cluster) -> Option<Write> {
        let policies = [Propagation::Orphan, Propagation::Foreground];
        let how = policies.into_iter().find(|how| object.is_being_deleted(*how))?;
        let holds_back = |it: &OwnerReference| {
            it.uid == object.meta.uid
                && (how == Propagation::Orphan || it.block_owner_deletion == Some(true))
        };
        if dependents(object, cluster).any(|it| it.meta.owners.iter().any(holds_back)) {
            return None;
        }
        let others: Vec<_> =
            object.finalizers.iter().filter(|it| Some(&***it) != how.finalizer()).collect();
        Some(Write::patch(self.0, &object.meta, json!({"metadata": {"finalizers": others}})))
    }
}

impl Controller for GarbageCollector {
    type Subject = Relative;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "garbage-collector-controller"
    }

    fn subjects(&self) -> Source<Relative> {
        relatives(self.0)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(self.0, &[Verb::Patch, Verb::Delete]);
        collected_kinds().for_each(|kind| setup.watch(relatives(kind), relative_changed));
    }

    fn decide(
        &mut self,
        object: &Relative,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        Decision::write(
            self.as_dependent(object, context.cluster)
                .or_else(|| self.as_owner(object, context.cluster)),
        )
    }
}

fn relative_changed(change: &Change<Relative>, wake: &mut Wake<'_, GarbageCollector>) {
    let Some(object) = change.states().next() else { return };
    let subjects = wake.subjects;
    if change.new.as_ref().is_none_or(|new| new.meta.deleting) {
        for dependent in subjects.owned_by(&object.meta.uid) {
            wake.subject(dependent);
        }
    }
    let owners =
        object.meta.owners.iter().filter_map(|it| subjects.get(&object.meta.key.sibling(&it.name)));
    for owner in owners.filter(|owner| owner.meta.deleting) {
        wake.subject(owner);
    }
}

fn dependents<'a>(
    owner: &'a Relative,
    cluster: &'a Cluster,
) -> impl Iterator<Item = &'a Arc<Relative>> {
    collected_kinds().flat_map(|kind| cluster.objects(relatives(kind)).owned_by(&owner.meta.uid))
}

fn relatives(kind: Kind) -> Source<Relative> {
    Source::new(kind)
}

fn collected_kinds() -> impl Iterator<Item = Kind> {
    Kind::ALL.iter().copied().filter(is_collected)
}

/// Events are many, and neither own nor are owned.
fn is_collected(kind: &Kind) -> bool {
    *kind != Kind::EVENT
}
