//! Which pods wait for which objects.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_engine::{Controller, IndexFunc, Wake};
use rollcall_objects::Key;

/// Pods by the key of an object that they wait for. Objects of several kinds may share a key,
/// which costs only a needless decision.
#[derive(Default)]
pub(crate) struct Waiters(BTreeMap<Key, BTreeSet<Key>>);

impl Waiters {
    pub(crate) fn add(&mut self, object: Key, pod: &Key) {
        self.0.entry(object).or_default().insert(pod.clone());
    }

    pub(crate) fn remove(&mut self, object: &Key, pod: &Key) {
        if self.0.get_mut(object).is_some_and(|pods| pods.remove(pod) && pods.is_empty()) {
            self.0.remove(object);
        }
    }

    pub(crate) fn take(&mut self, object: &Key) -> BTreeSet<Key> {
        self.0.remove(object).unwrap_or_default()
    }

    pub(crate) fn take_all(&mut self) -> BTreeSet<Key> {
        std::mem::take(&mut self.0).into_values().flatten().collect()
    }
}

/// Has the subjects decided again to which `F` gives this term.
pub(crate) fn wake_by<F: IndexFunc<C::Subject>, C: Controller>(wake: &mut Wake<'_, C>, term: Key) {
    for subject in wake.subjects.by::<F>(term) {
        wake.subject(subject);
    }
}

/// Has those of these subjects that still exist decided again.
pub(crate) fn wake_all<C: Controller>(wake: &mut Wake<'_, C>, keys: impl IntoIterator<Item = Key>) {
    let subjects = wake.subjects;
    for subject in keys.into_iter().filter_map(|key| subjects.get(&key)) {
        wake.subject(subject);
    }
}
