//! Objects by the other objects that they name, such as pods by their node.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;

use rollcall_objects::{Key, View};

use super::Index;
use crate::cache::Lister;

/// Says under which terms an object is found.
pub trait IndexFunc<V>: 'static {
    /// The terms of one object.
    fn terms(object: &V) -> Vec<Key>;
}

/// Each term, with the key of an object that has it.
struct ByTerm<F>(BTreeSet<(Key, Key)>, PhantomData<fn(F)>);

impl<F> Default for ByTerm<F> {
    fn default() -> Self {
        Self(BTreeSet::new(), PhantomData)
    }
}

impl<V: View, F: IndexFunc<V>> Index<V> for ByTerm<F> {
    fn update(&mut self, old: Option<&Arc<V>>, new: Option<&Arc<V>>) {
        let [before, after] = [old, new].map(|it| it.map(|it| F::terms(it)).unwrap_or_default());
        let Some(key) = old.or(new).filter(|_| before != after).map(|it| &it.meta().key) else {
            return;
        };
        before.into_iter().for_each(|term| _ = self.0.remove(&(term, key.clone())));
        self.0.extend(after.into_iter().map(|term| (term, key.clone())));
    }
}

impl<'a, V: View> Lister<'a, V> {
    /// The objects to which `F` gives this term.
    pub fn by<F: IndexFunc<V>>(self, term: Key) -> impl Iterator<Item = &'a Arc<V>> {
        let start = (term.clone(), Key::default());
        let from = self.index::<ByTerm<F>>().map(|index| index.0.range(start..));
        let entries = from.into_iter().flatten().take_while(move |(other, _)| *other == term);
        entries.filter_map(move |(_, key)| self.get(key))
    }
}
