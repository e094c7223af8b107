//! A set's pods as sets of ordinals, kept up to date as they change. Neighbours are mostly alike, so
//! a decision works on a few ranges, however many pods there are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use range_set_blaze::RangeSetBlaze;
use rollcall_engine::Context;
use rollcall_objects::apps::{StatefulSet, StatefulSetSpec};
use rollcall_objects::pod::{PODS, Pod, PodPhase};
use rollcall_objects::{ObjectMeta, Text, Time};

use crate::revisions::HASH_LABEL;

pub(super) type Ordinals = RangeSetBlaze<u32>;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Roster {
    /// The spec that it was made for.
    spec: StatefulSetSpec,
    pub(super) present: Ordinals,
    pub(super) deleting: Ordinals,
    pub(super) finished: Ordinals,
    pub(super) ready: Ordinals,
    pub(super) running: Ordinals,
    /// Those that are running, and have been ready for long enough at `as_of`.
    pub(super) available: Ordinals,
    as_of: Time,
    maturing: BTreeSet<(Time, u32)>,
    by_revision: BTreeMap<Text, Ordinals>,
    /// Those whose pod or claims may need a write of their own.
    pub(super) unchecked: Ordinals,
}

/// `web-12` is 12 of `web`. `web-012` is nobody's.
pub(super) fn split_name(name: &str) -> Option<(&str, u32)> {
    let (stem, digits) = name.rsplit_once('-')?;
    let is_plain = digits == "0" || digits.starts_with(|it| matches!(it, '1'..='9'));
    Some((stem, digits.parse().ok().filter(|_| is_plain)?))
}

pub(crate) fn ordinal_of(set: &StatefulSet, pod: &ObjectMeta) -> Option<u32> {
    split_name(&pod.key.name)
        .filter(|(stem, _)| set.meta.key.name == *stem)
        .map(|(_, ordinal)| ordinal)
}

pub(super) fn span(range: Range<u32>) -> Ordinals {
    range.end.checked_sub(1).map(|last| range.start..=last).into_iter().collect()
}

pub(super) fn count(ordinals: &Ordinals) -> u32 {
    ordinals.len().try_into().unwrap_or(u32::MAX)
}

/// At most so many, from the highest down.
pub(super) fn highest(ordinals: &Ordinals, mut most: u32) -> Ordinals {
    let ranges = ordinals.ranges().rev().map_while(|range| {
        let below = most.checked_sub(1)?.min(range.end() - range.start());
        most -= below + 1;
        Some(range.end() - below..=*range.end())
    });
    ranges.collect()
}

impl Roster {
    /// Brings it up to date, reading every pod only if there is none or the spec has changed.
    pub(super) fn refresh<'a>(
        kept: &'a mut Option<Self>,
        set: &StatefulSet,
        context: &Context<'_>,
    ) -> &'a mut Self {
        kept.take_if(|roster| roster.spec != set.spec || roster.as_of > context.now);
        let roster = kept.get_or_insert_with(|| {
            let mut roster = Self { spec: set.spec.clone(), ..Self::default() };
            for pod in context.cluster.objects(PODS).controlled_by(&set.meta) {
                ordinal_of(set, &pod.meta).into_iter().for_each(|ordinal| roster.add(ordinal, pod));
            }
            roster
        });
        roster.advance(context.now);
        roster
    }

    pub(super) fn add(&mut self, ordinal: u32, pod: &Pod) {
        if !self.spec.selector.matches(&pod.meta.labels) {
            return;
        }
        let facts = [
            true,
            true,
            pod.meta.deleting,
            pod.is_finished(),
            pod.is_ready,
            pod.phase == PodPhase::Running,
        ];
        for (ordinals, _) in self.sets().into_iter().zip(facts).filter(|(_, holds)| *holds) {
            ordinals.insert(ordinal);
        }
        if let Some(revision) = pod.meta.labels.get(HASH_LABEL) {
            self.by_revision.entry(revision.clone()).or_default().insert(ordinal);
        }
        self.maturing.extend(self.available_from(pod).map(|time| (time, ordinal)));
    }

    pub(super) fn remove(&mut self, ordinal: u32, pod: &Pod) {
        self.sets().into_iter().for_each(|ordinals| _ = ordinals.remove(ordinal));
        self.available.remove(ordinal);
        self.available_from(pod).map(|time| self.maturing.remove(&(time, ordinal)));
        if let Some(revision) = pod.meta.labels.get(HASH_LABEL)
            && self
                .by_revision
                .get_mut(revision)
                .is_some_and(|it| it.remove(ordinal) && it.is_empty())
        {
            self.by_revision.remove(revision);
        }
    }

    /// One of a pod's claims has changed.
    pub(super) fn touch(&mut self, ordinal: u32) {
        self.unchecked.extend(self.present.contains(ordinal).then_some(ordinal));
    }

    pub(super) fn of_revision(&self, name: &str) -> Ordinals {
        self.by_revision.get(name).cloned().unwrap_or_default()
    }

    /// One pod of each revision.
    pub(super) fn samples(&self) -> impl Iterator<Item = u32> {
        self.by_revision.values().filter_map(Ordinals::first)
    }

    /// When the next pod becomes available.
    pub(super) fn next_available(&self) -> Option<Time> {
        self.maturing.first().map(|(time, _)| *time)
    }

    fn advance(&mut self, now: Time) {
        while self.next_available().is_some_and(|time| time <= now) {
            self.available.extend(self.maturing.pop_first().map(|(_, ordinal)| ordinal));
        }
        self.as_of = now;
    }

    fn sets(&mut self) -> [&mut Ordinals; 6] {
        let Self { present, unchecked, deleting, finished, ready, running, .. } = self;
        [present, unchecked, deleting, finished, ready, running]
    }

    fn available_from(&self, pod: &Pod) -> Option<Time> {
        pod.available_from(self.spec.min_ready_seconds).filter(|_| pod.phase == PodPhase::Running)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_roster_that_followed_every_change_equals_a_fresh_one() {
        let empty = || {
            let mut roster = Roster::default();
            roster.spec.min_ready_seconds = 3;
            roster
        };
        let (mut rng, mut now, mut pods, mut followed) =
            (Rng::with_seed(0), Time::default(), BTreeMap::new(), empty());
        for _ in 0..2000 {
            let (ordinal, is_ready) = (rng.u32(..12), rng.bool());
            let phase =
                rng.choice([PodPhase::Pending, PodPhase::Running, PodPhase::Failed]).unwrap();
            let mut pod =
                Pod { phase, is_ready, ready_since: is_ready.then_some(now), ..Pod::default() };
            pod.meta.deleting = rng.bool();
            pod.meta.labels = [(HASH_LABEL, rng.u8(..3).to_string())].into_iter().collect();
            pods.remove(&ordinal).iter().for_each(|old| followed.remove(ordinal, old));
            if rng.u8(..4) > 0 {
                followed.add(ordinal, pods.entry(ordinal).or_insert(pod));
            }
            now = now.plus_seconds(rng.u32(..2));
            let mut fresh = empty();
            pods.iter().for_each(|(ordinal, pod)| fresh.add(*ordinal, pod));
            [&mut fresh, &mut followed].into_iter().for_each(|roster| roster.advance(now));
            assert_eq!(followed, fresh);
            let most = rng.u32(..8);
            assert!(
                highest(&fresh.present, most).iter().rev().eq(pods
                    .keys()
                    .rev()
                    .copied()
                    .take(most as usize))
            );
        }
    }
}
