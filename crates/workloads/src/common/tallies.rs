//! Each owner's active pods, counted as they change. So asking costs the same for any number.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rollcall_engine::{Cluster, Index};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::{Key, Kind, Labels, ObjectMeta, Text, Time};

use crate::revisions::HASH_LABEL;

/// What one owner's pods are told apart by.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Group {
    /// A ReplicaSet's, by all their labels.
    Labelled(Labels),
    /// Any other's, by their [`HASH_LABEL`], as each has labels of its own.
    OfRevision(Text),
}

/// Some pods that have not ended and are not being deleted.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) active: u32,
    pub(crate) ready: u32,
    /// How many of those turned ready at each time that their nodes have told.
    ready_since: BTreeMap<Time, u32>,
    /// How many have been told.
    timed: u32,
    /// Those that are not ready, or have restarted.
    pub(crate) troubled: BTreeMap<Key, Arc<Pod>>,
}

/// By the owner's namespace and UID.
#[derive(Default)]
struct Tallies(HashMap<Key, HashMap<Group, Tally>>);

/// How many active pods an owner has on each node, by that owner's UID and the node's name.
#[derive(Default)]
struct Crowds(HashMap<(Text, Text), u32>);

/// The tallies of the pods that an object controls, in no order.
pub(crate) fn tallies<'a>(
    cluster: &'a Cluster,
    owner: &ObjectMeta,
) -> impl Iterator<Item = (&'a Group, &'a Tally)> + use<'a> {
    let index = cluster.objects(PODS).index::<Tallies>();
    index.and_then(|index| index.0.get(&owner.key.sibling(&owner.uid))).into_iter().flatten()
}

/// How many active pods these objects have on a node.
pub(crate) fn pods_on(cluster: &Cluster, owners: &[&ObjectMeta], node: &Text) -> u32 {
    let count = |owner: &&ObjectMeta| {
        cluster.objects(PODS).index::<Crowds>()?.0.get(&(owner.uid.clone(), node.clone()))
    };
    owners.iter().filter_map(count).sum()
}

impl Tally {
    pub(crate) fn available(&self, min_ready_seconds: u32, now: Time) -> u32 {
        match min_ready_seconds {
            0 => self.ready,
            _ => {
                self.timed
                    - self.maturing(min_ready_seconds, now).map(|(_, count)| count).sum::<u32>()
            }
        }
    }

    /// When time alone next makes a pod available.
    pub(crate) fn next_available(&self, min_ready_seconds: u32, now: Time) -> Option<Time> {
        let (time, _) =
            self.maturing(min_ready_seconds, now).last().filter(|_| min_ready_seconds > 0)?;
        Some(time)
    }

    /// The times after now at which pods become available, the latest first.
    fn maturing(&self, min_ready_seconds: u32, now: Time) -> impl Iterator<Item = (Time, u32)> {
        let times = self.ready_since.iter().rev();
        let times =
            times.map(move |(since, count)| (since.plus_seconds(min_ready_seconds), *count));
        times.take_while(move |(time, _)| *time > now)
    }

    fn count(&mut self, pod: &Arc<Pod>, change: i32) {
        let step = |count: &mut u32| *count = count.saturating_add_signed(change);
        step(&mut self.active);
        if pod.is_ready {
            step(&mut self.ready);
        }
        if let Some(since) = pod.ready_since {
            step(&mut self.timed);
            let mut count = self.ready_since.remove(&since).unwrap_or(0);
            step(&mut count);
            self.ready_since.extend((count > 0).then_some((since, count)));
        }
        if change < 0 {
            self.troubled.remove(&pod.meta.key);
        } else if !pod.is_ready || pod.restarts.max(pod.sidecar_restarts) > 0 {
            self.troubled.insert(pod.meta.key.clone(), Arc::clone(pod));
        }
    }
}

/// The active states, each with what it does to a count.
fn steps<'a>(
    old: Option<&'a Arc<Pod>>,
    new: Option<&'a Arc<Pod>>,
) -> impl Iterator<Item = (&'a Arc<Pod>, i32)> {
    [(old, -1), (new, 1)]
        .into_iter()
        .filter_map(|(pod, change)| Some((pod.filter(|it| it.is_active())?, change)))
}

impl Index<Pod> for Tallies {
    fn update(&mut self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>) {
        for (pod, change) in steps(old, new) {
            let Some(controller) = pod.meta.controller() else { continue };
            let (owner, labels) = (pod.meta.key.sibling(&controller.uid), &pod.meta.labels);
            let group = match controller.kind == Kind::REPLICA_SET.name() {
                true => Group::Labelled(labels.clone()),
                false => Group::OfRevision(labels.get(HASH_LABEL).cloned().unwrap_or_default()),
            };
            let groups = self.0.entry(owner.clone()).or_default();
            let mut tally = groups.remove(&group).unwrap_or_default();
            tally.count(pod, change);
            groups.extend((tally.active > 0).then_some((group, tally)));
            if groups.is_empty() {
                self.0.remove(&owner);
            }
        }
    }
}

impl Index<Pod> for Crowds {
    fn update(&mut self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>) {
        for (pod, change) in steps(old, new).filter(|(pod, _)| pod.is_bound) {
            let Some((owner, node)) = pod.meta.controller().zip(pod.node.clone()) else { continue };
            let place = (owner.uid.clone(), node);
            let count = self.0.remove(&place).unwrap_or(0).saturating_add_signed(change);
            self.0.extend((count > 0).then_some((place, count)));
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_tally_that_followed_every_change_agrees_with_its_pods() {
        let (mut rng, mut tally) = (Rng::with_seed(0), Tally::default());
        let at = |seconds| Time::default().plus_seconds(seconds);
        let mut pods = BTreeMap::new();
        for _ in 0..2000 {
            let (mut pod, name) = (Pod { is_ready: rng.bool(), ..Pod::default() }, rng.u8(..10));
            pod.meta.key.name = name.to_string().into();
            pod.ready_since = (pod.is_ready && rng.u8(..5) > 0).then(|| at(rng.u32(..10)));
            let pod = Arc::new(pod);
            pods.insert(name, Arc::clone(&pod)).iter().for_each(|old| tally.count(old, -1));
            tally.count(&pod, 1);
            let (delay, now) = (rng.u32(..4), at(rng.u32(..12)));
            let available = pods.values().filter(|pod| pod.is_available(delay, now));
            assert_eq!(tally.available(delay, now) as usize, available.count());
            let times = pods.values().filter_map(|pod| pod.available_from(delay));
            assert_eq!(tally.next_available(delay, now), times.filter(|it| *it > now).min());
            assert_eq!(tally.troubled.len(), pods.values().filter(|pod| !pod.is_ready).count());
        }
    }
}
