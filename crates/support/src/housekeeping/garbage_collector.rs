//! Deletes objects whose owners are gone, and carries out foreground and orphaning deletions.

use std::collections::HashMap;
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
    kinds: Arc<Collected>,
}

/// The kinds that have a collector, by their names.
struct Collected(HashMap<&'static str, Vec<Kind>>);

impl Collected {
    /// Events are many, and neither own nor are owned.
    fn among(kinds: &[Kind]) -> Arc<Self> {
        let mut by_name = HashMap::<_, Vec<_>>::with_capacity(kinds.len());
        for kind in kinds.iter().filter(|kind| kind.name() != "Event") {
            by_name.entry(kind.name()).or_default().push(*kind);
        }
        Arc::new(Self(by_name))
    }

    fn named(&self, name: &str) -> &[Kind] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    fn has(&self, kind: Kind) -> bool {
        self.named(kind.name()).contains(&kind)
    }
}

impl GarbageCollector {
    pub(crate) fn add_to(engine: &mut Engine, kinds: &[Kind]) {
        Self::add(engine, kinds, &Collected::among(kinds));
    }

    /// Has the collectors of an engine, if it has any, go by `all` from now on. `added` are new.
    pub(crate) fn set_kinds(engine: &mut Engine, all: &[Kind], added: &[Kind]) {
        let (kinds, mut is_running) = (Collected::among(all), false);
        engine.reconfigure(|collector: &mut Self, setup| {
            (collector.kinds, is_running) = (Arc::clone(&kinds), true);
            let is_added = |owner: &OwnerReference| added.iter().any(|it| owner.kind == it.name());
            setup.wake_where(|object| object.meta.owners.iter().any(is_added));
        });
        if is_running {
            Self::add(engine, added, &kinds);
        }
    }

    fn add(engine: &mut Engine, added: &[Kind], kinds: &Arc<Collected>) {
        for &kind in added.iter().filter(|kind| kinds.has(**kind)) {
            engine.add(Self { kind, kinds: Arc::clone(kinds) });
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
        let versions = self.kinds.named(&owner.kind).iter().filter(|it| it.group() == group);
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
        let named = |kind| cluster.objects(metadata_of(kind)).owned_by(&owner.meta.uid);
        // A reference from outside its namespace cannot be followed, and must not hold it.
        let namespace = &owner.meta.key.namespace;
        cluster
            .kinds_with_owners()
            .filter(|kind| self.kinds.has(*kind))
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

    fn concerns(&self, object: &PartialObjectMetadata) -> bool {
        object.meta.deleting || !object.meta.owners.is_empty()
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(self.kind, &[Verb::Patch, Verb::Delete]);
        setup.watch_relatives(object_changed);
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
