//! Which pods wait for a change, and which go first.
//!
//! Pods that fit nowhere for the same reasons wait as a class. After a change only the first of them
//! is tried, as their scout, and the next only if that one gets further. So a change costs one try
//! for each class, however many pods wait.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rollcall_objects::pod::{PodInfo, PodSchedulingSpec};
use rollcall_objects::{Key, Labels, Text, Time};
use rollcall_scheduler::FitError;

/// The least goes first: the highest priority, and then the pod that has waited longest.
type Rank = (Reverse<i32>, Time);
type Entry = (Rank, Key);

/// The outcome of a try that found no node.
#[derive(PartialEq)]
pub(super) struct Failure {
    pub(super) error: FitError,
    pub(super) message: String,
    pub(super) nominated_node: Option<Text>,
    /// Whether a pod with other labels might have done better.
    pub(super) hinges_on_labels: bool,
}

/// All that a failure rests on.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Class {
    /// A pod with claims or a nominated node is like no other.
    Alone(Key),
    Alike {
        namespace: Text,
        spec: Arc<PodSchedulingSpec>,
        labels: Option<Labels>,
    },
}

struct Waiting {
    failure: Arc<Failure>,
    pods: BTreeSet<Entry>,
}

#[derive(Default)]
pub(super) struct SchedulingQueue {
    /// Pods that fit nowhere, until something changes that might help.
    unschedulable: HashMap<Class, Waiting>,
    places: HashMap<Key, (Class, Rank)>,
    /// The classes for which nothing has changed since their last try.
    settled: HashSet<Class>,
    /// The pods that are to be tried on behalf of each of the others.
    scouts: HashMap<Key, Class>,
    /// Pods that are new, or for which room may have come free, and have not been tried since.
    active: BTreeSet<Entry>,
}

impl SchedulingQueue {
    pub(super) fn activate(&mut self, pod: &PodInfo) {
        self.active.insert(entry(pod));
    }

    pub(super) fn deactivate(&mut self, pod: &PodInfo) {
        self.active.remove(&entry(pod));
    }

    /// Whether a pod of an earlier rank has yet to be tried.
    pub(super) fn has_any_ahead_of(&self, pod: &PodInfo) -> bool {
        self.active.first().is_some_and(|(first, _)| *first < entry(pod).0)
    }

    pub(super) fn is_parked(&self, pod: &Key) -> bool {
        self.places.contains_key(pod)
    }

    /// How a try of this pod would end, if one like it has been tried since the last change.
    pub(super) fn known_failure(&self, pod: &PodInfo) -> Option<Arc<Failure>> {
        let classes =
            (!self.settled.is_empty()).then(|| [false, true].map(|it| Class::of(pod, it)))?;
        let class = classes.iter().find(|class| self.settled.contains(class))?;
        self.unschedulable.get(class).map(|waiting| Arc::clone(&waiting.failure))
    }

    /// Leaves a pod until something changes. Gives the others that are now to be tried.
    pub(super) fn park(&mut self, pod: &PodInfo, failure: &Arc<Failure>) -> Vec<Key> {
        let key = &pod.meta.key;
        let class = match failure.nominated_node {
            Some(_) => Class::Alone(key.clone()),
            None => Class::of(pod, failure.hinges_on_labels),
        };
        if self.scouts.get(key) == Some(&class) {
            self.scouts.remove(key);
        }
        let mut others = Vec::from_iter(self.remove(key));
        // Each must say the new reasons.
        if self.unschedulable.get(&class).is_some_and(|waiting| waiting.failure != *failure) {
            others.extend(std::iter::from_fn(|| self.take_first(&class)).map(|(_, key)| key));
        }
        let fresh = || Waiting { failure: Arc::clone(failure), pods: BTreeSet::new() };
        self.unschedulable.entry(class.clone()).or_insert_with(fresh).pods.insert(entry(pod));
        self.places.insert(key.clone(), (class.clone(), entry(pod).0));
        self.settled.insert(class);
        others
    }

    /// A pod no longer waits with its class. If it was their scout, this gives the next.
    pub(super) fn remove(&mut self, pod: &Key) -> Option<Key> {
        self.unpark(pod);
        let class = self.scouts.remove(pod)?;
        self.send_scout(class, true).map(|(_, key)| key)
    }

    /// Gives the pods that are to be tried after a change, those that rank first first.
    pub(super) fn unsettle(&mut self, may_have_more_room: bool) -> Vec<Key> {
        let classes = std::mem::take(&mut self.settled).into_iter();
        let scouts: BTreeSet<_> =
            classes.filter_map(|it| self.send_scout(it, may_have_more_room)).collect();
        scouts.into_iter().map(|(_, key)| key).collect()
    }

    fn send_scout(&mut self, class: Class, goes_first: bool) -> Option<Entry> {
        let scout = self.take_first(&class)?;
        self.active.extend(goes_first.then(|| scout.clone()));
        self.scouts.insert(scout.1.clone(), class);
        Some(scout)
    }

    fn take_first(&mut self, class: &Class) -> Option<Entry> {
        let first = self.unschedulable.get(class)?.pods.first()?.clone();
        self.unpark(&first.1);
        Some(first)
    }

    fn unpark(&mut self, pod: &Key) {
        let Some((class, rank)) = self.places.remove(pod) else { return };
        let Some(Waiting { pods, .. }) = self.unschedulable.get_mut(&class) else { return };
        pods.remove(&(rank, pod.clone()));
        if pods.is_empty() {
            self.unschedulable.remove(&class);
            self.settled.remove(&class);
        }
    }
}

impl Class {
    fn of(PodInfo { meta, spec, nominated_node, .. }: &PodInfo, by_labels: bool) -> Self {
        if nominated_node.is_some() || spec.claim_keys(&meta.key).next().is_some() {
            return Self::Alone(meta.key.clone());
        }
        let labels = by_labels.then(|| meta.labels.clone());
        Self::Alike { namespace: meta.key.namespace.clone(), spec: Arc::clone(spec), labels }
    }
}

fn entry(pod: &PodInfo) -> Entry {
    ((Reverse(pod.spec.priority), pod.meta.created), pod.meta.key.clone())
}
