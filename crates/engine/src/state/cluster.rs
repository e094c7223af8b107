//! All the caches, whatever their views.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Identity, Interner, Key, Kind, ObjectMeta, ResourceVersion, Source, View};

use super::cache::{Cache, Fact, Undecodable};
use crate::{Change, Objects};

/// What a list or a watch says about one kind.
#[derive(Clone, Copy, Debug)]
pub enum Update<'a> {
    /// A consistent list is about to be requested, and the cache is not to be trusted until it
    /// ends: controllers that read the kind pause.
    ListBegan,
    /// The same, but only because the watch expired. The cache is merely late, so controllers go on.
    RelistBegan,
    /// One item of the list.
    Listed(Encoded<'a>),
    /// The list is complete as of this version, and the watch goes on from there.
    ListEnded(ResourceVersion),
    /// An object was added or modified.
    Changed(Encoded<'a>),
    /// An object was deleted. This is its last state.
    Deleted(Encoded<'a>),
    /// Nothing else has changed up to this version.
    Bookmark(ResourceVersion),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SourceId(Kind, TypeId);

impl SourceId {
    pub(crate) fn of<V: View>(source: Source<V>) -> Self {
        Self(source.kind, TypeId::of::<V>())
    }
}

/// A [`Change`] of any view.
pub(crate) struct AnyChange {
    pub(crate) source: SourceId,
    /// Whether the object is new to us.
    pub(crate) is_new: bool,
    change: Box<dyn Any>,
}

impl AnyChange {
    pub(crate) fn downcast<V: View>(&self) -> Option<&Change<V>> {
        self.change.downcast_ref()
    }
}

/// What came of learning a fact.
#[derive(Default)]
pub(crate) struct Learned {
    pub(crate) changes: Vec<AnyChange>,
    pub(crate) undecodable: Option<Box<Undecodable>>,
}

trait AnyCache: Any + Send {
    fn learn_into(
        &mut self,
        id: SourceId,
        fact: Fact<'_>,
        identity: Option<&Identity>,
        pool: &mut Interner,
        learned: &mut Learned,
    );
    fn meta(&self, key: &Key) -> Option<&ObjectMeta>;
    fn unreadable(&self) -> &BTreeMap<Key, ObjectMeta>;
    fn reached(&self) -> ResourceVersion;
}

impl<V: View> AnyCache for Cache<V> {
    fn learn_into(
        &mut self,
        source: SourceId,
        fact: Fact<'_>,
        identity: Option<&Identity>,
        pool: &mut Interner,
        learned: &mut Learned,
    ) {
        let mut changes = Vec::new();
        if let Err(undecodable) = self.learn(fact, identity, pool, &mut changes) {
            learned.undecodable = Some(undecodable);
        }
        let erase = |change: Change<V>| AnyChange {
            source,
            is_new: change.old.is_none(),
            change: Box::new(change),
        };
        learned.changes.extend(changes.into_iter().map(erase));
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

type Views = Vec<(SourceId, Box<dyn AnyCache>)>;

/// The cluster as the engine knows it.
#[derive(Default)]
pub struct Cluster {
    caches: BTreeMap<Kind, Views>,
    listed: BTreeSet<Kind>,
    relisting: BTreeSet<Kind>,
    /// The kinds that have ever had an unreadable object.
    with_unreadable: BTreeSet<Kind>,
    pool: Interner,
}

impl Cluster {
    /// The objects of a source that the controller declared in its setup.
    pub fn objects<V: View>(&self, source: Source<V>) -> Objects<'_, V> {
        let cache = self.cache(source);
        debug_assert!(cache.is_some(), "{} is read but was never declared", source.kind);
        Objects::of(cache.map(|cache| &cache.objects))
    }

    pub(crate) fn add<V: View>(&mut self, source: Source<V>) {
        if self.cache(source).is_none() {
            let views = self.caches.entry(source.kind).or_default();
            views.push((SourceId::of(source), Box::new(Cache::<V>::default())));
        }
    }

    pub(crate) fn kinds(&self) -> BTreeSet<Kind> {
        self.caches.keys().copied().collect()
    }

    /// Whether each of the kinds has a cache that decisions may rest on.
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
    pub(crate) fn learn(&mut self, kind: Kind, fact: Fact<'_>) -> Learned {
        match fact {
            Fact::Update(Update::ListBegan) => self.listed.retain(|listed| *listed != kind),
            Fact::Update(Update::RelistBegan) => self.relisting.extend([kind]),
            Fact::Update(Update::ListEnded(_)) if self.caches.contains_key(&kind) => {
                self.relisting.remove(&kind);
                self.listed.extend([kind])
            }
            _ => {}
        }
        let mut learned = Learned::default();
        let identity = fact.identity().unwrap_or_else(|cause| {
            learned.undecodable = Some(Box::new(Undecodable { meta: None, cause }));
            None
        });
        for (source, cache) in self.caches.get_mut(&kind).into_iter().flatten() {
            cache.learn_into(*source, fact, identity.as_ref(), &mut self.pool, &mut learned);
        }
        self.with_unreadable.extend(learned.undecodable.as_ref().map(|_| kind));
        learned
    }

    fn cache<V: View>(&self, source: Source<V>) -> Option<&Cache<V>> {
        let mut views = self.caches.get(&source.kind)?.iter();
        let (_, cache) = views.find(|(id, _)| id.1 == TypeId::of::<V>())?;
        (&**cache as &dyn Any).downcast_ref()
    }
}
