//! All the caches, whatever their views.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::codec::Decoder;
use rollcall_objects::{Identity, Interner, Key, Kind, ObjectMeta, ResourceVersion, Source, View};

use super::Update;
use super::store::{Observation, Store, Undecodable};
use crate::cache::{Change, Lister};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SourceId(pub(crate) Kind, TypeId);

impl SourceId {
    pub(crate) fn of<V: View>(source: Source<V>) -> Self {
        Self(source.kind, TypeId::of::<V>())
    }

    /// The same view of another kind.
    pub(crate) fn with_kind(self, kind: Kind) -> Self {
        Self(kind, self.1)
    }
}

/// A [`Change`] of any view.
pub(crate) struct AnyChange {
    pub(crate) source: SourceId,
    /// Whether the object is new to us.
    pub(crate) is_new: bool,
    change: Box<dyn OfMeta>,
}

trait OfMeta: Any {
    fn metas(&self) -> [Option<&ObjectMeta>; 2];
}

impl<V: View> OfMeta for Change<V> {
    fn metas(&self) -> [Option<&ObjectMeta>; 2] {
        [&self.old, &self.new].map(|state| state.as_deref().map(View::meta))
    }
}

impl AnyChange {
    fn new<V: View>(source: SourceId, change: Change<V>) -> Self {
        Self { source, is_new: change.old.is_none(), change: Box::new(change) }
    }

    pub(crate) fn downcast<V: View>(&self) -> Option<&Change<V>> {
        (&*self.change as &dyn Any).downcast_ref()
    }

    /// The old metadata and the new.
    pub(crate) fn metas(&self) -> [Option<&ObjectMeta>; 2] {
        self.change.metas()
    }
}

/// What came of learning a fact.
#[derive(Default)]
pub(crate) struct Learned {
    pub(crate) changes: Vec<AnyChange>,
    pub(crate) undecodable: Option<Box<Undecodable>>,
}

trait AnyStore: Any + Send {
    fn learn_into(
        &mut self,
        id: SourceId,
        observation: Observation<'_>,
        object: Option<(&Decoder<'_>, &Identity)>,
        interner: &mut Interner,
        learned: &mut Learned,
    );
    /// Every object, as if it were new.
    fn replay(&self, source: SourceId) -> Vec<AnyChange>;
    fn meta(&self, key: &Key) -> Option<&ObjectMeta>;
    fn unreadable(&self) -> &BTreeMap<Key, ObjectMeta>;
    fn reached(&self) -> ResourceVersion;
}

impl<V: View> AnyStore for Store<V> {
    fn learn_into(
        &mut self,
        source: SourceId,
        observation: Observation<'_>,
        object: Option<(&Decoder<'_>, &Identity)>,
        interner: &mut Interner,
        learned: &mut Learned,
    ) {
        let mut changes = Vec::new();
        if let Err(undecodable) = self.learn(observation, object, interner, &mut changes) {
            learned.undecodable = Some(undecodable);
        }
        learned.changes.extend(changes.into_iter().map(|change| AnyChange::new(source, change)));
    }

    fn replay(&self, source: SourceId) -> Vec<AnyChange> {
        let added = |object: &Arc<V>| Change { old: None, new: Some(Arc::clone(object)) };
        Lister::of(Some(&self.objects)).iter().map(|it| AnyChange::new(source, added(it))).collect()
    }

    fn meta(&self, key: &Key) -> Option<&ObjectMeta> {
        self.meta(key)
    }

    fn unreadable(&self) -> &BTreeMap<Key, ObjectMeta> {
        &self.unreadable
    }

    fn reached(&self) -> ResourceVersion {
        self.reached
    }
}

type Views = Vec<(SourceId, Box<dyn AnyStore>)>;

/// The cluster as the engine knows it.
#[derive(Default)]
pub struct Cluster {
    caches: BTreeMap<Kind, Views>,
    listed: BTreeSet<Kind>,
    relisting: BTreeSet<Kind>,
    /// The kinds that have gained a view or been removed, and whose driver has yet to hear of it.
    pub(crate) changed_kinds: BTreeSet<Kind>,
    /// The kinds that have ever had an unreadable object.
    with_unreadable: BTreeSet<Kind>,
    /// The kinds that have ever had an object with an owner.
    with_owners: BTreeSet<Kind>,
    interner: Interner,
}

impl Cluster {
    /// The objects of a source that the controller declared in its setup.
    pub fn objects<V: View>(&self, source: Source<V>) -> Lister<'_, V> {
        let cache = self.cache(source);
        debug_assert!(cache.is_some(), "{} is read but was never declared", source.kind);
        Lister::of(cache.map(|cache| &cache.objects))
    }

    /// The kinds among which an object's dependents may be.
    pub fn kinds_with_owners(&self) -> impl Iterator<Item = Kind> {
        self.with_owners.iter().copied()
    }

    pub(crate) fn add<V: View>(&mut self, source: Source<V>) {
        if self.cache(source).is_none() {
            let views = self.caches.entry(source.kind).or_default();
            let position = if V::IS_METADATA { views.len() } else { 0 };
            views.insert(position, (SourceId::of(source), Box::new(Store::<V>::default())));
            self.listed.remove(&source.kind);
            self.changed_kinds.insert(source.kind);
        }
    }

    pub(crate) fn remove(&mut self, kind: Kind) {
        self.changed_kinds.extend(self.caches.remove(&kind).map(|_| kind));
        self.listed.remove(&kind);
        self.relisting.remove(&kind);
        self.with_owners.remove(&kind);
    }

    pub(crate) fn replay(&self, source: SourceId) -> Vec<AnyChange> {
        let views = self.caches.get(&source.0).into_iter().flatten();
        views.filter(|(id, _)| *id == source).flat_map(|(_, it)| it.replay(source)).collect()
    }

    pub(crate) fn kinds(&self) -> BTreeSet<Kind> {
        self.caches.keys().copied().collect()
    }

    /// Whether each of the kinds has a cache that decisions may rest on. [`Kind::ANY`] stands for all.
    pub(crate) fn has_listed(&self, kinds: &BTreeSet<Kind>) -> bool {
        self.listed.len() == self.caches.len() || kinds.is_subset(&self.listed)
    }

    pub(crate) fn has_listed_all(&self) -> bool {
        self.listed.len() == self.caches.len() && self.relisting.is_empty()
    }

    pub(crate) fn has_reached(&self, kind: Kind, version: ResourceVersion) -> bool {
        self.caches.get(&kind).into_iter().flatten().all(|(_, cache)| cache.reached() >= version)
    }

    pub(crate) fn meta(&self, kind: Kind, key: &Key) -> Option<&ObjectMeta> {
        self.caches.get(&kind)?.iter().find_map(|(_, cache)| cache.meta(key))
    }

    pub(crate) fn is_unreadable(&self, kind: Kind, key: &Key) -> bool {
        let mut views = self.caches.get(&kind).into_iter().flatten();
        views.any(|(_, cache)| cache.unreadable().contains_key(key))
    }

    /// An object that `owner` controls, and that is missing from some view of its kind.
    pub(crate) fn unreadable_dependent(&self, owner: &ObjectMeta) -> Option<(Kind, &Key)> {
        self.with_unreadable.iter().find_map(|kind| {
            let mut all =
                self.caches.get(kind)?.iter().flat_map(|(_, it)| it.unreadable().values());
            all.find(|meta| meta.is_controlled_by(owner)).map(|meta| (*kind, &meta.key))
        })
    }

    pub(crate) fn version(&self, kind: Kind, key: &Key) -> Option<ResourceVersion> {
        self.meta(kind, key).map(|meta| meta.version)
    }

    /// Tells every view of the kind.
    pub(crate) fn learn(
        &mut self,
        kind: Kind,
        observation: Observation<'_>,
        object: Option<&Decoder<'_>>,
    ) -> Learned {
        let mut learned = Learned::default();
        let Some(views) = self.caches.get_mut(&kind) else { return learned };
        match observation {
            Observation::Update(Update::ListBegan) => _ = self.listed.remove(&kind),
            Observation::Update(Update::RelistBegan) => self.relisting.extend([kind]),
            Observation::Update(Update::ListEnded(_)) => {
                self.relisting.remove(&kind);
                self.listed.insert(kind);
            }
            _ => {}
        }
        let identity = object.map(|it| it.encoded.identity()).transpose().unwrap_or_else(|cause| {
            learned.undecodable = Some(Box::new(Undecodable { meta: None, cause }));
            None
        });
        for (source, store) in views {
            store.learn_into(
                *source,
                observation,
                object.zip(identity.as_ref()),
                &mut self.interner,
                &mut learned,
            );
        }
        self.with_unreadable.extend(learned.undecodable.as_ref().map(|_| kind));
        let mut states = learned.changes.iter().filter_map(|change| change.metas()[1]);
        self.with_owners.extend(states.any(|meta| !meta.owners.is_empty()).then_some(kind));
        learned
    }

    fn cache<V: View>(&self, source: Source<V>) -> Option<&Store<V>> {
        let mut views = self.caches.get(&source.kind)?.iter();
        let (_, cache) = views.find(|(id, _)| id.1 == TypeId::of::<V>())?;
        (&**cache as &dyn Any).downcast_ref()
    }
}
