//! The objects of one source, and the ways to look them up.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rollcall_objects::{Key, ObjectMeta, Text, View};

use super::index::{Index, Indexes};

/// Objects by key, by owner, and by having no controller.
pub(super) struct Indexed<V> {
    all: Namespace<V>,
    by_owner: HashMap<Text, Namespace<V>>,
    orphans: Namespace<V>,
    others: Indexes<V>,
}

type Namespace<V> = BTreeSet<ByKey<V>>;

/// An object in the order of its key, so that a place in an index costs one pointer.
struct ByKey<V>(Arc<V>);

impl<V: View> Borrow<Key> for ByKey<V> {
    fn borrow(&self) -> &Key {
        &self.0.meta().key
    }
}

impl<V: View> Ord for ByKey<V> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.meta().key.cmp(&other.0.meta().key)
    }
}

impl<V: View> PartialOrd for ByKey<V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<V: View> PartialEq for ByKey<V> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<V: View> Eq for ByKey<V> {}

impl<V> Default for Indexed<V> {
    fn default() -> Self {
        Self {
            all: Namespace::new(),
            by_owner: HashMap::new(),
            orphans: Namespace::new(),
            others: Indexes::default(),
        }
    }
}

impl<V: View> Indexed<V> {
    pub(super) fn get(&self, key: &Key) -> Option<&Arc<V>> {
        self.all.get(key).map(|it| &it.0)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.all.iter().map(Borrow::borrow)
    }

    pub(super) fn insert(&mut self, object: &Arc<V>) -> Option<Arc<V>> {
        let (meta, entry) = (object.meta(), || ByKey(Arc::clone(object)));
        let old = self.all.replace(entry()).map(|it| it.0);
        if let Some(old) = old.as_ref().filter(|old| old.meta().owners != meta.owners) {
            self.unlink(old.meta());
        }
        for owner in meta.owners.iter() {
            self.by_owner.entry(owner.uid.clone()).or_default().replace(entry());
        }
        if meta.controller().is_none() {
            self.orphans.replace(entry());
        }
        self.others.update(old.as_ref(), Some(object));
        old
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<V>> {
        let ByKey(old) = self.all.take(key)?;
        self.unlink(old.meta());
        self.others.update(Some(&old), None);
        Some(old)
    }

    fn unlink(&mut self, meta: &ObjectMeta) {
        for owner in meta.owners.iter() {
            if let Some(shelf) = self.by_owner.get_mut(&owner.uid) {
                shelf.remove(&meta.key);
                if shelf.is_empty() {
                    self.by_owner.remove(&owner.uid);
                }
            }
        }
        self.orphans.remove(&meta.key);
    }
}

fn in_namespace<'a, 'n, V: View>(
    shelf: &'a Namespace<V>,
    namespace: &'n Text,
) -> impl Iterator<Item = &'a Arc<V>> + use<'a, 'n, V> {
    let from = shelf.range::<Key, _>(Key::new(namespace, "")..).map(|it| &it.0);
    from.take_while(move |object| object.meta().key.namespace == *namespace)
}

/// The cached objects of one source. Every lookup yields them in the order of their keys.
pub struct Lister<'a, V>(Option<&'a Indexed<V>>);

impl<V> Clone for Lister<'_, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Lister<'_, V> {}

impl<'a, V: View> Lister<'a, V> {
    pub(super) fn of(index: Option<&'a Indexed<V>>) -> Self {
        Self(index)
    }

    /// One object.
    pub fn get(self, key: &Key) -> Option<&'a Arc<V>> {
        self.0?.get(key)
    }

    /// The index of this type, unless the source was never declared.
    pub fn index<I: Index<V> + Default>(self) -> Option<&'a I> {
        Some(self.0?.others.get(self.iter()))
    }

    /// Every object.
    pub fn iter(self) -> impl Iterator<Item = &'a Arc<V>> {
        self.0.into_iter().flat_map(|index| &index.all).map(|it| &it.0)
    }

    /// The objects in one namespace.
    pub fn in_namespace<'n>(
        self,
        namespace: &'n Text,
    ) -> impl Iterator<Item = &'a Arc<V>> + use<'a, 'n, V> {
        self.0.into_iter().flat_map(move |index| in_namespace(&index.all, namespace))
    }

    /// The objects in one namespace that have no controller.
    pub fn orphans(self, namespace: &'a Text) -> impl Iterator<Item = &'a Arc<V>> {
        self.0.into_iter().flat_map(move |index| in_namespace(&index.orphans, namespace))
    }

    /// The objects, in any namespace, that name this UID among their owners.
    pub fn owned_by(self, uid: &str) -> impl Iterator<Item = &'a Arc<V>> + use<'a, V> {
        self.0.and_then(|index| index.by_owner.get(uid)).into_iter().flatten().map(|it| &it.0)
    }

    /// The objects that `owner` controls.
    pub fn controlled_by(self, owner: &'a ObjectMeta) -> impl Iterator<Item = &'a Arc<V>> {
        self.owned_by(&owner.uid).filter(move |object| object.meta().is_controlled_by(owner))
    }

    /// The object that controls `dependent`, if it is one of these.
    pub fn controller_of(self, dependent: &ObjectMeta) -> Option<&'a Arc<V>> {
        let reference = dependent.controller()?;
        let owner = self.get(&dependent.key.sibling(&reference.name))?;
        (owner.meta().uid == reference.uid).then_some(owner)
    }
}
