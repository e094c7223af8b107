//! Sharing of equal values between views.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::template::Shared;
use crate::{Labels, Meta, OwnerReference, Template, Text};

/// Makes equal values one allocation: the pods of a ReplicaSet have one label set and one owner.
#[derive(Default)]
pub struct Pool {
    texts: Interned<str>,
    labels: Interned<[(Text, Text)]>,
    owners: Interned<[OwnerReference]>,
    templates: Interned<Shared>,
    others: BTreeMap<TypeId, Box<dyn Any + Send>>,
}

impl Pool {
    /// Shares the parts of metadata that repeat.
    pub fn share_meta(&mut self, meta: &mut Meta) {
        self.share_text(&mut meta.key.namespace);
        self.share_labels(&mut meta.labels);
        self.owners.share(&mut meta.owners);
    }

    /// Shares a string that many objects have, such as a node's name.
    pub fn share_text(&mut self, text: &mut Text) {
        self.texts.share(&mut text.0);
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

    /// Shares a label set.
    pub fn share_labels(&mut self, labels: &mut Labels) {
        self.labels.share(&mut labels.0);
    }

    /// Shares a template, and with it whatever was already worked out about it.
    pub fn share_template(&mut self, template: &mut Template) {
        self.templates.share(&mut template.0);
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
        if let Some(shared) = self.values.get(&**value) {
            *value = Arc::clone(shared);
            return;
        }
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
        let mut pool = Pool::default();
        let (mut first, mut second) = (Text::from("kept"), Text::from("kept"));
        pool.share_text(&mut first);
        for number in 0..1000 {
            pool.share_text(&mut number.to_string().into());
        }
        pool.share_text(&mut second);
        assert!(Arc::ptr_eq(&first.0, &second.0));
        assert!(pool.texts.values.len() < 20);
    }
}
