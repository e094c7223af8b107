//! The objects of one source, and the ways to look them up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rollcall_objects::{Key, Meta, Text, View};

/// Objects by key, by owner, and by having no controller.
pub(super) struct Indexed<V> {
    by_key: BTreeMap<Key, Arc<V>>,
    by_owner: HashMap<Text, BTreeSet<Key>>,
    orphans: BTreeSet<Key>,
}

impl<V> Default for Indexed<V> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), by_owner: HashMap::new(), orphans: BTreeSet::new() }
    }
}

impl<V: View> Indexed<V> {
    pub(super) fn get(&self, key: &Key) -> Option<&Arc<V>> {
        self.by_key.get(key)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.by_key.keys()
    }

    pub(super) fn insert(&mut self, object: &Arc<V>) -> Option<Arc<V>> {
        let meta = object.meta();
        let old = self.by_key.insert(meta.key.clone(), Arc::clone(object));
        match &old {
            Some(old) if old.meta().owners == meta.owners => {}
            Some(old) => {
                self.unlink(old.meta());
                self.link(meta);
            }
            None => self.link(meta),
        }
        old
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<V>> {
        let old = self.by_key.remove(key)?;
        self.unlink(old.meta());
        Some(old)
    }

    fn link(&mut self, meta: &Meta) {
        for owner in meta.owners.iter() {
            self.by_owner.entry(owner.uid.clone()).or_default().insert(meta.key.clone());
        }
        if meta.controller().is_none() {
            self.orphans.insert(meta.key.clone());
        }
    }

    fn unlink(&mut self, meta: &Meta) {
        for owner in meta.owners.iter() {
            if let Some(keys) = self.by_owner.get_mut(&owner.uid) {
                keys.remove(&meta.key);
                if keys.is_empty() {
                    self.by_owner.remove(&owner.uid);
                }
            }
        }
        self.orphans.remove(&meta.key);
    }
}

/// The cached objects of one source. Every lookup yields them in the order of their keys.
pub struct Objects<'a, V>(Option<&'a Indexed<V>>);

impl<V> Clone for Objects<'_, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Objects<'_, V> {}

impl<'a, V: View> Objects<'a, V> {
    pub(super) fn of(index: Option<&'a Indexed<V>>) -> Self {
        Self(index)
    }

    /// One object.
    pub fn get(self, key: &Key) -> Option<&'a Arc<V>> {
        self.0?.get(key)
    }

    /// Every object.
    pub fn iter(self) -> impl Iterator<Item = &'a Arc<V>> {
        self.0.into_iter().flat_map(|index| index.by_key.values())
    }

    /// The objects in one namespace.
    pub fn in_namespace<'n>(
        self,
        namespace: &'n Text,
    ) -> impl Iterator<Item = &'a Arc<V>> + use<'a, 'n, V> {
        let from =
            self.0.into_iter().flat_map(move |it| it.by_key.range(Key::new(namespace, "")..));
        from.take_while(move |(key, _)| key.namespace == *namespace).map(|(_, object)| object)
    }

    /// The objects in one namespace that have no controller.
    pub fn orphans(self, namespace: &'a Text) -> impl Iterator<Item = &'a Arc<V>> {
        let from =
            self.0.into_iter().flat_map(move |it| it.orphans.range(Key::new(namespace, "")..));
        from.take_while(move |key| key.namespace == *namespace).filter_map(move |key| self.get(key))
    }

    /// The objects, in any namespace, that name this UID among their owners.
    pub fn owned_by(self, uid: &str) -> impl Iterator<Item = &'a Arc<V>> + use<'a, V> {
        let keys = self.0.and_then(|index| index.by_owner.get(uid));
        keys.into_iter().flatten().filter_map(move |key| self.get(key))
    }

    /// The objects that `owner` controls.
    pub fn controlled_by(self, owner: &'a Meta) -> impl Iterator<Item = &'a Arc<V>> {
        self.owned_by(&owner.uid).filter(move |object| object.meta().is_controlled_by(owner))
    }

    /// The object that controls `dependent`, if it is one of these.
    pub fn controller_of(self, dependent: &Meta) -> Option<&'a Arc<V>> {
        let reference = dependent.controller()?;
        let owner = self.get(&dependent.key.sibling(&reference.name))?;
        (owner.meta().uid == reference.uid).then_some(owner)
    }
}
