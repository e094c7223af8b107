//! Sharing of equal values between views.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::{Labels, ObjectMeta, OwnerReference, Text};

/// Makes equal values one allocation: the pods of a ReplicaSet have one label set and one owner.
#[derive(Default)]
pub struct Interner {
    texts: Interned<str>,
    labels: Interned<[(Text, Text)]>,
    owners: Interned<[OwnerReference]>,
    others: BTreeMap<TypeId, Box<dyn Any + Send>>,
}

impl Interner {
    /// Shares the parts of metadata that repeat.
    pub fn share_meta(&mut self, meta: &mut ObjectMeta) {
        self.share_text(&mut meta.key.namespace);
        self.share_labels(&mut meta.labels);
        self.owners.share(&mut meta.owners);
    }

    /// Shares a string that many objects have, such as a node's name.
    pub fn share_text(&mut self, text: &mut Text) {
        self.texts.share(&mut text.0);
    }

    /// The shared copy of a string.
    pub fn text(&mut self, text: &str) -> Text {
        Text(self.texts.values.get(text).cloned().unwrap_or_else(|| {
            let new = text.into();
            self.texts.add(&new);
            new
        }))
    }

    /// Shares any value.
    pub fn share<T: Eq + Hash + Send + Sync + 'static>(&mut self, value: &mut Arc<T>) {
        let any = self
            .others
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Box::new(Interned::<T>::default()));
        if let Some(interned) = any.downcast_mut::<Interned<T>>() {
            interned.share(value);
        }
    }

    /// Shares a label set, or the keys of one that is new.
    pub fn share_labels(&mut self, labels: &mut Labels) {
        if !self.labels.reuse(&mut labels.0) {
            Arc::make_mut(&mut labels.0).iter_mut().for_each(|(key, _)| self.share_text(key));
            self.labels.add(&labels.0);
        }
    }
}

struct Interned<T: ?Sized> {
    values: HashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Default for Interned<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Interned<T> {
    fn share(&mut self, value: &mut Arc<T>) {
        if !self.reuse(value) {
            self.add(value);
        }
    }

    /// Says whether there was an equal value to put in its place.
    fn reuse(&self, value: &mut Arc<T>) -> bool {
        self.values.get(&**value).map(|shared| *value = Arc::clone(shared)).is_some()
    }

    fn add(&mut self, value: &Arc<T>) {
        // Sweeping each time the pool has doubled costs a constant per value.
        if self.values.len() >= self.sweep_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            self.sweep_at = 2 * self.values.len() + 16;
        }
        self.values.insert(Arc::clone(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_use_stay_shared_and_the_rest_are_freed() {
        let mut interner = Interner::default();
        let (mut first, mut second) = (Text::from("kept"), Text::from("kept"));
        interner.share_text(&mut first);
        for number in 0..1000 {
            interner.share_text(&mut number.to_string().into());
        }
        interner.share_text(&mut second);
        assert!(Arc::ptr_eq(&first.0, &second.0));
        assert!(interner.texts.values.len() < 20);
    }

    #[test]
    fn label_sets_that_differ_share_their_keys() {
        let mut interner = Interner::default();
        let mut sets = ["web", "db"].map(|app| Labels::default().with("app", app));
        sets.iter_mut().for_each(|labels| interner.share_labels(labels));
        assert!(Arc::ptr_eq(&sets[0].0[0].0.0, &sets[1].0[0].0.0));
        assert_eq!(sets[1].get("app").map(|app| &**app), Some("db"));
    }
}
