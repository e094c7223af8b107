//! What is known of a story just before one of its writes.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use crate::api::{Fields, Kind};
use crate::compare::faults::object::{Object, active_pods, count};
use crate::compare::faults::script::Script;
use crate::compare::mirror::{Change, Objects};

/// The generations of the workloads that have had one kind and name.
#[derive(Default)]
struct Generations {
    all: Vec<Rc<Value>>,
    /// The place in `all` of the newest that a status has named.
    observed: usize,
}

/// A pod's first owner by kind and name, and how much of it the manager had observed.
struct PodOrigin {
    owner: (String, String),
    observed_at_birth: usize,
    observed_at_deletion: Option<usize>,
}

pub(super) struct Timeline<'a> {
    pub(super) script: &'a Script,
    /// The UIDs of the pods that the story deletes or fails.
    pub(super) disrupted: &'a HashSet<String>,
    pub(super) objects: Objects,
    /// The pods that have succeeded.
    pub(super) successes: Vec<Rc<Value>>,
    /// The UIDs of workloads whose dependents were to be orphaned.
    pub(super) orphaners: HashSet<String>,
    /// The UIDs of objects that were orphaned, and then got that owner again. Any adoption may
    /// cross the owner's deletion, but this one began after it.
    pub(super) taken_back: HashSet<String>,
    /// The nodes that have at some time not suited the DaemonSet.
    pub(super) unsuitable_nodes: HashSet<String>,
    /// The most pods that have been ready at once.
    pub(super) most_ready: i64,
    /// Every owner that an object has had, both by UID.
    ownerships: HashSet<(String, String)>,
    generations: HashMap<(String, String), Generations>,
    lives: HashMap<String, PodOrigin>,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(script: &'a Script, disrupted: &'a HashSet<String>) -> Self {
        Self {
            script,
            disrupted,
            objects: Objects::new(),
            successes: Vec::new(),
            orphaners: HashSet::new(),
            taken_back: HashSet::new(),
            unsuitable_nodes: HashSet::new(),
            most_ready: 0,
            ownerships: HashSet::new(),
            generations: HashMap::new(),
            lives: HashMap::new(),
        }
    }

    /// The changed object as it was, unless the change creates it.
    pub(super) fn before(&self, change: &Change) -> Option<&Value> {
        self.objects.get(&(change.kind, change.object.name().to_owned())).map(|it| &**it)
    }

    pub(super) fn is_deletion(&self, change: &Change) -> bool {
        (change.is_removal || change.object.is_terminating())
            && self.before(change).is_some_and(|before| !before.is_terminating())
    }

    pub(super) fn is_success(&self, change: &Change) -> bool {
        change.object.phase() == "Succeeded"
            && self.before(change).is_some_and(|before| !before.has_ended())
    }

    /// Whether the garbage collector has a reason to delete `object`.
    pub(super) fn is_garbage(&self, object: &Value) -> bool {
        let owner = object.owner("uid");
        !owner.is_empty()
            && !self.objects.values().any(|it| it.uid() == owner && !it.is_terminating())
    }

    pub(super) fn ready_pods(&self) -> i64 {
        count(active_pods(&self.objects).filter(|pod| pod.phase() == "Running"))
    }

    /// The other active pods of this pod's owner.
    pub(super) fn siblings<'p>(&'p self, pod: &'p Value) -> impl Iterator<Item = &'p Value> {
        active_pods(&self.objects)
            .filter(|other| other.owner("uid") == pod.owner("uid") && other.uid() != pod.uid())
    }

    /// Every generation so far of the owner of `object`, oldest first.
    pub(super) fn owner_generations(&self, object: &Value) -> &[Rc<Value>] {
        self.generations_from(&owner_key(object), 0)
    }

    /// The generations of its owner that the manager may have gone by since this pod was made.
    pub(super) fn generations_since_birth(&self, pod: &str) -> &[Rc<Value>] {
        let life = self.lives.get(pod);
        life.map_or(&[], |life| self.generations_from(&life.owner, life.observed_at_birth))
    }

    /// Likewise, since it was deleted.
    pub(super) fn generations_since_deletion(&self, pod: &str) -> &[Rc<Value>] {
        let Some(life) = self.lives.get(pod) else { return &[] };
        self.generations_from(&life.owner, life.observed_at_deletion.unwrap_or(0))
    }

    pub(super) fn apply(&mut self, change: &Change) {
        let object = &change.object;
        if object.items("/metadata/finalizers").iter().any(|finalizer| finalizer == "orphan") {
            self.orphaners.insert(object.uid().to_owned());
        }
        let owner = object.owner("uid");
        let is_first = self.ownerships.insert((object.uid().to_owned(), owner.to_owned()));
        if !is_first
            && self.orphaners.contains(owner)
            && self.before(change).is_some_and(|before| before.owner("uid") != owner)
        {
            self.taken_back.insert(object.uid().to_owned());
        }
        match change.kind {
            Kind::Pod => self.apply_to_pod(change),
            Kind::Node if !object.is_in_pool() => {
                self.unsuitable_nodes.insert(object.name().to_owned());
            }
            _ => self.apply_to_workload(change),
        }
        change.apply_to(&mut self.objects);
        self.most_ready = self.most_ready.max(self.ready_pods());
    }

    fn apply_to_pod(&mut self, change: &Change) {
        let pod = &change.object;
        if self.is_success(change) {
            self.successes.push(pod.clone());
        }
        let is_deletion = self.is_deletion(change);
        // Its adoption crossed its owner's deletion, so no later Job can know of its work.
        if is_deletion
            && self.orphaners.contains(pod.owner("uid"))
            && !self.taken_back.contains(pod.uid())
        {
            self.successes.retain(|success| success.uid() != pod.uid());
        }
        let observed =
            |owner: &_| self.generations.get(owner).map_or(0, |generations| generations.observed);
        let life = self.lives.entry(pod.uid().to_owned()).or_insert_with(|| {
            let owner = owner_key(pod);
            PodOrigin { observed_at_birth: observed(&owner), owner, observed_at_deletion: None }
        });
        if is_deletion && !self.disrupted.contains(pod.uid()) {
            life.observed_at_deletion = Some(observed(&life.owner));
        }
    }

    fn apply_to_workload(&mut self, Change { kind, object, .. }: &Change) {
        let known =
            self.generations.entry((kind.to_string(), object.name().to_owned())).or_default();
        let place = |all: &[Rc<Value>], generation| {
            let mut all = all.iter();
            all.position(|stored| {
                stored.uid() == object.uid() && stored.number("/metadata/generation") == generation
            })
        };
        if place(&known.all, object.number("/metadata/generation")).is_none() {
            known.all.push(object.clone());
        }
        let observed = place(&known.all, object.number("/status/observedGeneration"));
        known.observed = observed.unwrap_or(known.observed);
    }

    fn generations_from(&self, workload: &(String, String), first: usize) -> &[Rc<Value>] {
        self.generations.get(workload).map_or(&[], |known| &known.all[first..])
    }
}

fn owner_key(object: &Value) -> (String, String) {
    (object.owner("kind").to_owned(), object.owner("name").to_owned())
}

/// How many pods a ReplicaSet, a ReplicationController, a StatefulSet or a Job wants at once.
pub(super) fn wanted(workload: &Value) -> i64 {
    match workload["spec"]["suspend"] == true {
        true => 0,
        false => workload.number("/spec/replicas") + workload.number("/spec/parallelism"),
    }
}
