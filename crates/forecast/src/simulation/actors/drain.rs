//! `kubectl drain --ignore-daemonsets --delete-emptydir-data`: it cordons every node, and then
//! evicts the pods of each, asking again for as long as a budget refuses.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_api::{Api, Patch, Subresource, WriteOptions};
use rollcall_objects::codec::Decoder;
use rollcall_objects::pod::Pod;
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, ResourceVersion, Text, Time, View};
use rollcall_world::World;
use serde_json::json;

use super::views;
use crate::error::Error;
use crate::object::ObjectRef;
use crate::simulation::meters::Meters;
use crate::snapshot::belongs_to_its_node;

/// kubectl's pauses: after an eviction that a budget refuses, and between looks at an evicted pod.
const RETRY_SECONDS: u32 = 5;
const POLL_SECONDS: u32 = 1;

#[derive(Default)]
pub(crate) struct Drain {
    pub(crate) nodes: Vec<NodeDrain>,
    pub(crate) began: Time,
    /// When a node was first given up on, which is where a real drain would stay.
    pub(crate) last_step: Time,
    /// The first pod of each workload that holds a node up in the end, and the place of that node.
    blockers: BTreeMap<ObjectRef, (usize, Key)>,
    /// The places of the nodes that are being drained.
    active: Vec<usize>,
    parallel: usize,
    due: Option<Time>,
    is_held_up: bool,
    /// The pods that each queued node has had.
    queued: BTreeMap<Text, BTreeSet<Key>>,
    /// The cluster's last write, and when that was.
    seen: (ResourceVersion, Time),
}

pub(crate) struct NodeDrain {
    pub(crate) name: Text,
    pub(crate) emptied: Option<Time>,
    pub(crate) evictions: u32,
    /// The pods that have yet to go.
    pub(crate) pods: BTreeMap<Key, DrainedPod>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Queued,
    Active,
    Over,
}

pub(crate) struct DrainedPod {
    /// None if it has no controller.
    pub(crate) workload: Option<ObjectRef>,
    /// None if it is only another pod that keeps kubectl from the node.
    pub(crate) blocker: Option<Blocker>,
    uid: Text,
    next_try: Time,
}

/// Why a pod is still on its node.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Blocker {
    /// kubectl leaves the whole node alone, as nothing would replace the pod.
    Unmanaged,
    /// Its budget has no pod to spare.
    Budget(StatusError),
    /// The eviction fails for good, as when two budgets select the pod.
    Refused(StatusError),
    /// It has been evicted, and does not end.
    Terminating,
}

impl Drain {
    pub(in crate::simulation) fn begin(
        names: &[Text],
        parallel: u32,
        world: &mut World,
    ) -> Result<Self, Error> {
        let cordon = Patch::Merge(json!({"spec": {"unschedulable": true}}));
        let mut nodes = Vec::new();
        for name in names {
            let key = Key::cluster_scoped(name);
            if world.api().get(Kind::NODE, &key).is_none() {
                continue;
            }
            world.act(|api, now| {
                api.patch(
                    Kind::NODE,
                    &key,
                    Subresource::None,
                    &cordon,
                    WriteOptions::default(),
                    now,
                )
            })?;
            let (name, pods) = (name.clone(), BTreeMap::new());
            nodes.push(NodeDrain { name, emptied: None, evictions: 0, pods, state: State::Queued });
        }
        let (now, parallel) = (world.now(), parallel.max(1) as usize);
        let mut drain = Self {
            queued: nodes.iter().map(|node| (node.name.clone(), BTreeSet::new())).collect(),
            nodes,
            began: now,
            last_step: now,
            blockers: BTreeMap::new(),
            active: Vec::new(),
            parallel,
            due: Some(now),
            is_held_up: false,
            seen: (world.api().version(), now),
        };
        views::<Pod>(world.api(), Kind::POD)?.into_iter().for_each(|pod| drain.note(pod));
        Ok(drain)
    }

    fn note(&mut self, pod: Pod) {
        if let Some(pods) = pod.node.and_then(|node| self.queued.get_mut(&node)) {
            pods.insert(pod.meta.key);
        }
    }

    /// Takes in every change since the last call. Any of them may let a pod go.
    pub(in crate::simulation) fn follow(&mut self, api: &Api, now: Time) -> Result<(), Error> {
        if self.nodes.is_empty() || self.seen.0 == api.version() {
            return Ok(());
        }
        let (seen, _) = std::mem::replace(&mut self.seen, (api.version(), now));
        // A pod that tolerates a cordon may still arrive.
        for change in api.changes_since(Kind::POD, seen)?.filter(|change| !change.is_deletion) {
            self.note(Pod::decode(&Decoder::new(&change.object.json), None)?);
        }
        if self.due.is_none() && !self.active.is_empty() {
            self.due = Some(now.plus_seconds(POLL_SECONDS));
        }
        Ok(())
    }

    pub(in crate::simulation) fn due(&self) -> Option<Time> {
        self.due
    }

    /// Says whether it got any further.
    pub(in crate::simulation) fn act(
        &mut self,
        world: &mut World,
        meters: &Meters,
    ) -> Result<bool, Error> {
        let (now, mut has_progressed) = (world.now(), false);
        let queued = self.nodes.len() - self.queued.len()..self.nodes.len();
        for place in std::mem::take(&mut self.active).into_iter().chain(queued) {
            let node = &mut self.nodes[place];
            if node.state == State::Queued {
                if self.active.len() == self.parallel {
                    break;
                }
                let keys = self.queued.remove(&node.name).unwrap_or_default();
                let pods = keys.iter().filter_map(|key| world.api().get(Kind::POD, key));
                let pods = pods.map(|pod| Pod::decode(&Decoder::new(&pod.json), None));
                node.begin(&pods.collect::<Result<Vec<_>, _>>()?, meters, now);
                has_progressed = true;
            }
            if node.state == State::Active {
                has_progressed |= world.act(|api, now| node.evict(api, now))?;
            }
            self.active.extend((node.state == State::Active).then_some(place));
        }
        if has_progressed && !self.is_held_up {
            self.last_step = now;
        }
        // Once every pod has been tried on a cluster at rest, asking again changes nothing.
        let is_at_rest = !has_progressed && now > self.seen.1.plus_seconds(RETRY_SECONDS);
        self.due = (!self.active.is_empty() && !is_at_rest).then(|| now.plus_seconds(POLL_SECONDS));
        Ok(has_progressed)
    }

    /// Leaves the nodes that are held up, so that those after them show what else is in the way.
    /// Says whether there was any.
    pub(in crate::simulation) fn give_up(&mut self, now: Time) -> bool {
        let has_any = !self.active.is_empty();
        self.active.drain(..).for_each(|place| self.nodes[place].state = State::Over);
        (self.is_held_up, self.due) = (self.is_held_up || has_any, has_any.then_some(now));
        has_any
    }

    /// Notes who holds a node up, once nothing more will happen.
    pub(in crate::simulation) fn finish(&mut self) {
        for (place, node) in self.nodes.iter().enumerate() {
            let blocking = node.pods.iter().filter(|(_, pod)| pod.blocker.is_some());
            for (key, workload) in
                blocking.filter_map(|(key, pod)| Some((key, pod.workload.clone()?)))
            {
                self.blockers.entry(workload).or_insert_with(|| (place, key.clone()));
            }
        }
    }

    /// The first pod of a workload that holds a node up, after that node.
    pub(crate) fn blocker_of(&self, workload: &ObjectRef) -> Option<(&Text, &Key, &Blocker)> {
        let (place, key) = self.blockers.get(workload)?;
        let node = self.nodes.get(*place)?;
        Some((&node.name, key, node.pods.get(key)?.blocker.as_ref()?))
    }

    /// Whether every node is empty.
    pub(crate) fn is_complete(&self) -> bool {
        self.nodes.iter().all(|node| node.emptied.is_some())
    }

    /// Each pod that holds a node up, with that node.
    pub(crate) fn blockers(&self) -> impl Iterator<Item = (&Text, &Key, &DrainedPod, &Blocker)> {
        self.nodes.iter().flat_map(|node| {
            node.pods
                .iter()
                .filter_map(|(key, pod)| Some((&node.name, key, pod, pod.blocker.as_ref()?)))
        })
    }
}

impl NodeDrain {
    fn begin(&mut self, pods: &[Pod], meters: &Meters, now: Time) {
        self.state = State::Active;
        for pod in pods.iter().filter(|pod| {
            pod.is_bound && !pod.is_finished() && pod.node.as_ref() == Some(&self.name)
        }) {
            let owner = pod.meta.controller();
            if belongs_to_its_node(pod) {
                continue;
            }
            if owner.is_none() {
                self.state = State::Over;
            }
            let drained = DrainedPod {
                workload: meters.workload_of(pod),
                blocker: owner.is_none().then_some(Blocker::Unmanaged),
                uid: pod.meta.uid.clone(),
                next_try: now,
            };
            self.pods.insert(pod.meta.key.clone(), drained);
        }
    }

    fn evict(&mut self, api: &mut Api, now: Time) -> Result<bool, Error> {
        let (before, mut gone) = (self.evictions, Vec::new());
        for (key, pod) in &mut self.pods {
            let stored = api.get(Kind::POD, key).filter(|stored| stored.identity().uid == pod.uid);
            let Some(stored) = stored else {
                gone.push(key.clone());
                continue;
            };
            if matches!(pod.blocker, Some(Blocker::Terminating | Blocker::Refused(_)))
                || pod.next_try > now
            {
                continue;
            }
            let was_ending = Pod::decode(&Decoder::new(&stored.json), None)?.meta.deleting;
            let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": key.name}});
            let evicted = match was_ending {
                true => Ok(()),
                false => api
                    .evict(key, eviction, &DeleteOptions::default(), WriteOptions::default(), now)
                    .map(drop),
            };
            self.evictions += u32::from(evicted.is_ok() && !was_ending);
            pod.next_try = now.plus_seconds(RETRY_SECONDS);
            pod.blocker = Some(match evicted {
                Ok(()) => Blocker::Terminating,
                Err(refusal) if refusal.is_throttling() => Blocker::Budget(refusal),
                Err(refusal) => Blocker::Refused(refusal),
            });
        }
        gone.iter().for_each(|key| drop(self.pods.remove(key)));
        if self.pods.values().all(|pod| matches!(pod.blocker, Some(Blocker::Refused(_)))) {
            (self.state, self.emptied) = (State::Over, self.pods.is_empty().then_some(now));
        }
        Ok(self.evictions > before || !gone.is_empty())
    }
}
