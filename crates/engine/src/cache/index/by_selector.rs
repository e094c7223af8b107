//! Objects that have a selector, by the labels that it requires.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rollcall_objects::{Key, Labels, ObjectMeta, Text, View};

use super::Index;
use super::by_label::in_namespace;
use crate::cache::Lister;

/// Says what an object's selector requires.
pub trait Selecting<V>: 'static {
    /// The labels that whatever it selects has. None if it selects nothing.
    fn required(object: &V) -> Option<&Labels>;
}

/// Names by namespace, key and value. Each object is under just one of the labels that it
/// requires: the one with the fewest others. If it requires none, that label is blank.
struct BySelector<S>(HashMap<[Text; 3], BTreeSet<Text>>, std::marker::PhantomData<fn(S)>);

impl<S> Default for BySelector<S> {
    fn default() -> Self {
        Self(HashMap::new(), std::marker::PhantomData)
    }
}

impl<V: View, S: Selecting<V>> Index<V> for BySelector<S> {
    fn update(&mut self, old: Option<&Arc<V>>, new: Option<&Arc<V>>) {
        let [before, after] = [old, new].map(|it| it.and_then(|it| S::required(it)));
        let Some(Key { namespace, name }) =
            old.or(new).filter(|_| before != after).map(|it| &it.meta().key)
        else {
            return;
        };
        for label in before.into_iter().flat_map(|labels| places(namespace, labels)) {
            if self.0.get_mut(&label).is_some_and(|names| names.remove(name) && names.is_empty()) {
                self.0.remove(&label);
            }
        }
        if let Some(labels) = after {
            let rarest =
                in_namespace(namespace, labels).min_by_key(|it| self.0.get(it).map(BTreeSet::len));
            self.0
                .entry(rarest.unwrap_or_else(|| blank(namespace)))
                .or_default()
                .insert(name.clone());
        }
    }
}

fn blank(namespace: &Text) -> [Text; 3] {
    [namespace.clone(), Text::default(), Text::default()]
}

fn places(namespace: &Text, labels: &Labels) -> impl Iterator<Item = [Text; 3]> {
    in_namespace(namespace, labels).chain([blank(namespace)])
}

impl<'a, V: View> Lister<'a, V> {
    /// Those in an object's namespace for which it has the labels that they require.
    pub fn selecting<S: Selecting<V>>(self, object: &ObjectMeta) -> Vec<&'a Arc<V>> {
        let Some(index) = self.index::<BySelector<S>>().filter(|it| !it.0.is_empty()) else {
            return Vec::new();
        };
        let shelves =
            places(&object.key.namespace, &object.labels).filter_map(|it| index.0.get(&it));
        let names: BTreeSet<_> = shelves.flatten().collect();
        let candidates = names.into_iter().filter_map(|name| self.get(&object.key.sibling(name)));
        candidates
            .filter(|it| S::required(it).is_some_and(|it| object.labels.includes(it)))
            .collect()
    }
}
