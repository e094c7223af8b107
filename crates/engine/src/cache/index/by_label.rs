//! Objects by their labels.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rollcall_objects::{Key, Labels, ObjectMeta, Text, View};

use super::Index;
use crate::cache::Lister;

/// The pods of one template have one set of labels, so each costs only the place of its name.
#[derive(Default)]
struct ByLabel {
    /// By namespace and set of labels.
    names: HashMap<(Text, Labels), BTreeSet<Text>>,
    /// The sets that have a label, by namespace, key and value.
    sets: HashMap<[Text; 3], HashSet<Labels>>,
}

impl ByLabel {
    fn add(&mut self, ObjectMeta { key, labels, .. }: &ObjectMeta) {
        let names = self.names.entry((key.namespace.clone(), labels.clone())).or_default();
        if names.is_empty() {
            for label in in_namespace(&key.namespace, labels) {
                self.sets.entry(label).or_default().insert(labels.clone());
            }
        }
        names.insert(key.name.clone());
    }

    fn remove(&mut self, ObjectMeta { key, labels, .. }: &ObjectMeta) {
        let set = (key.namespace.clone(), labels.clone());
        if self.names.get_mut(&set).is_some_and(|names| names.remove(&key.name) && names.is_empty())
        {
            self.names.remove(&set);
            for label in in_namespace(&key.namespace, labels) {
                if self
                    .sets
                    .get_mut(&label)
                    .is_some_and(|sets| sets.remove(labels) && sets.is_empty())
                {
                    self.sets.remove(&label);
                }
            }
        }
    }
}

impl<V: View> Index<V> for ByLabel {
    fn update(&mut self, old: Option<&Arc<V>>, new: Option<&Arc<V>>) {
        let [old, new] = [old, new].map(|object| object.map(|it| it.meta()));
        if old.map(|it| &it.labels) != new.map(|it| &it.labels) {
            old.into_iter().for_each(|meta| self.remove(meta));
            new.into_iter().for_each(|meta| self.add(meta));
        }
    }
}

pub(super) fn in_namespace(namespace: &Text, labels: &Labels) -> impl Iterator<Item = [Text; 3]> {
    labels.iter().map(move |(key, value)| [namespace, key, value].map(Text::clone))
}

impl<'a, V: View> Lister<'a, V> {
    /// The objects in one namespace that have all of these labels.
    pub fn labelled(self, namespace: &Text, wanted: &Labels) -> Vec<&'a Arc<V>> {
        let Some(index) = (!wanted.is_empty()).then(|| self.index::<ByLabel>()).flatten() else {
            return self.in_namespace(namespace).collect();
        };
        let candidates = in_namespace(namespace, wanted).map(|label| index.sets.get(&label));
        let fewest = candidates.min_by_key(|sets| sets.map(HashSet::len)).flatten();
        let sets = fewest.into_iter().flatten().filter(|labels| labels.includes(wanted));
        let names = sets.filter_map(|labels| index.names.get(&(namespace.clone(), labels.clone())));
        let mut names: Vec<_> = names.flatten().collect();
        names.sort_unstable();
        names.into_iter().filter_map(|name| self.get(&Key::new(namespace, name))).collect()
    }
}
