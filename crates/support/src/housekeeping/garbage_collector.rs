//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletions.

use std::convert::Infallible;
use std::sync::Arc;

use rollcall_engine::{
    Change, Cluster, Context, Controller, Decision, Engine, Setup, Verb, Wake, Write,
};
use rollcall_objects::{
    DeleteOptions, Key, Kind, ObjectMeta, OwnerReference, PropagationPolicy, Source, Text,
};
use serde_json::json;

use crate::views::{PartialObjectMetadata, metadata_of};

/// The garbage collector of one kind.
pub(crate) struct GarbageCollector {
    kind: Kind,
    kinds: Arc<[Kind]>,
}

impl GarbageCollector {
    pub(crate) fn add_to(engine: &mut Engine, kinds: &[Kind]) {
        let kinds = collected(kinds);
        kinds.iter().for_each(|&kind| engine.add(Self { kind, kinds: Arc::clone(&kinds) }));
    }

    /// Has the collectors of an engine, if it has any, go by these kinds from now on.
    pub(crate) fn set_kinds(engine: &mut Engine, kinds: &[Kind]) {
        let (kinds, mut added) = (collected(kinds), None);
        engine.reconfigure(|collector: &mut Self, setup| {
            let old = std::mem::replace(&mut collector.kinds, Arc::clone(&kinds));
            let added: &Vec<_> = added.get_or_insert_with(|| {
                kinds.iter().copied().filter(|it| !old.contains(it)).collect()
            });
            added.iter().for_each(|kind| setup.watch(metadata_of(*kind), object_changed));
            let is_added = |owner: &OwnerReference| added.iter().any(|it| owner.kind == it.name());
            setup.wake_where(|object| object.meta.owners.iter().any(is_added));
        });
        for kind in added.unwrap_or_default() {
            engine.add(Self { kind, kinds: Arc::clone(&kinds) });
        }
    }

    /// Lets go of owners that are going, and deletes the object if they were its last.
    fn as_dependent(
        &self,
        object: &PartialObjectMetadata,
        seen_gone: &[Text],
        cluster: &Cluster,
    ) -> Option<Write> {
        let (mut kept, mut is_condemned, mut propagation) =
            (Vec::new(), false, PropagationPolicy::Background);
        let mut unseen = None;
        for reference in object.meta.owners.iter() {
            let Some((kind, key)) = self.locate(reference, &object.meta) else {
                kept.push(reference);
                continue;
            };
            match cluster
                .objects(metadata_of(kind))
                .get(&key)
                .filter(|it| it.meta.uid == reference.uid)
            {
                Some(owner) if owner.is_being_deleted(PropagationPolicy::Orphan) => {}
                Some(owner) if owner.is_being_deleted(PropagationPolicy::Foreground) => {
                    is_condemned = true;
                    // A dependent that is itself waiting may be waiting for this object.
                    let dependents = || self.dependents(object, cluster);
                    if dependents().next().is_some()
                        && !dependents()
                            .any(|it| it.is_being_deleted(PropagationPolicy::Foreground))
                    {
                        propagation = PropagationPolicy::Foreground;
                    }
                }
                Some(_) => kept.push(reference),
                None if seen_gone.contains(&reference.uid) => is_condemned = true,
                // It may only be too new for its watch. One decision can ask about one such owner.
                None if unseen.is_some() => kept.push(reference),
                None => (is_condemned, unseen) = (true, Some((kind, key))),
            }
        }
        let write = if is_condemned && kept.is_empty() {
            let options =
                DeleteOptions { propagation_policy: Some(propagation), ..DeleteOptions::default() };
            (!object.meta.deleting)
                .then(|| Write::delete_unchanged(self.kind, &object.meta, options))?
        } else {
            let patch = || json!({"metadata": {"ownerReferences": kept}});
            (kept.len() < object.meta.owners.len())
                .then(|| Write::patch(self.kind, &object.meta, patch()))?
        };
        Some(unseen.into_iter().fold(write, |write, (kind, key)| write.after_reading(kind, key)))
    }

    /// Removes the finalizer that waited for the dependents, once none holds the object back.
    fn as_owner(&self, object: &PartialObjectMetadata, cluster: &Cluster) -> Option<Write> {
        let policies = [PropagationPolicy::Orphan, PropagationPolicy::Foreground];
        let how = policies.into_iter().find(|how| object.is_being_deleted(*how))?;
        let holds_back = |it: &OwnerReference| {
            it.uid == object.meta.uid
                && (how == PropagationPolicy::Orphan || it.block_owner_deletion == Some(true))
        };
        if self.dependents(object, cluster).any(|it| it.meta.owners.iter().any(holds_back)) {
            return None;
        }
        Some(object.remove_finalizer(self.kind, how.finalizer()?))
    }

    /// Where an owner is, unless there is no way to tell.
    fn locate(&self, owner: &OwnerReference, dependent: &ObjectMeta) -> Option<(Kind, Key)> {
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        let versions =
            self.kinds.iter().filter(|it| owner.kind == it.name() && it.group() == group);
        let kind = *versions.max_by_key(|it| owner.api_version == it.api_version())?;
        match (kind.is_namespaced(), self.kind.is_namespaced()) {
            (true, true) => Some((kind, dependent.key.sibling(&owner.name))),
            (true, false) => None,
            (false, _) => Some((kind, Key::cluster_scoped(&owner.name))),
        }
    }

    fn dependents<'a>(
        &'a self,
        owner: &'a PartialObjectMetadata,
        cluster: &'a Cluster,
    ) -> impl Iterator<Item = &'a Arc<PartialObjectMetadata>> {
        let named = |kind: &Kind| cluster.objects(metadata_of(*kind)).owned_by(&owner.meta.uid);
        // A reference from outside its namespace cannot be followed, and must not hold it.
        let namespace = &owner.meta.key.namespace;
        self.kinds
            .iter()
            .flat_map(named)
            .filter(move |it| namespace.is_empty() || it.meta.key.namespace == *namespace)
    }
}

impl Controller for GarbageCollector {
    type Subject = PartialObjectMetadata;
    /// The UIDs of owners whose deletion was seen, and so needs no live read.
    type Memory = Vec<Text>;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "garbage-collector-controller"
    }

    fn subjects(&self) -> Source<PartialObjectMetadata> {
        metadata_of(self.kind)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(self.kind, &[Verb::Patch, Verb::Delete]);
        self.kinds.iter().for_each(|kind| setup.watch(metadata_of(*kind), object_changed));
    }

    fn decide(
        &mut self,
        object: &PartialObjectMetadata,
        seen_gone: &mut Vec<Text>,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let write = self.as_dependent(object, seen_gone, context.cluster);
        Decision::write(write.or_else(|| self.as_owner(object, context.cluster)))
    }
}

/// Events are many, and neither own nor are owned.
fn collected(kinds: &[Kind]) -> Arc<[Kind]> {
    kinds.iter().copied().filter(|kind| kind.name() != "Event").collect()
}

fn object_changed(change: &Change<PartialObjectMetadata>, wake: &mut Wake<'_, GarbageCollector>) {
    let (Some(object), subjects) = (change.states().next(), wake.subjects) else { return };
    if change.new.as_ref().is_none_or(|new| new.meta.deleting) {
        for dependent in subjects.owned_by(&object.meta.uid) {
            wake.subject(dependent).extend(change.new.is_none().then(|| object.meta.uid.clone()));
        }
    }
    let kind = wake.controller.kind;
    for reference in object.meta.owners.iter().filter(|it| it.kind == kind.name()) {
        let namespace =
            if kind.is_namespaced() { &object.meta.key.namespace } else { &Text::default() };
        if let Some(owner) =
            subjects.get(&Key::new(namespace, &reference.name)).filter(|it| it.meta.deleting)
        {
            wake.subject(owner);
        }
    }
}
