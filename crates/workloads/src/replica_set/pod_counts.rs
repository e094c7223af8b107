//! Counts a set's pods as they change, so that one pod's change costs the same in any set.

use std::collections::BTreeMap;

use rollcall_engine::Context;
use rollcall_objects::apps::{ReplicaSet, ReplicaSetStatus};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::{LabelSelector, Labels, Time};

#[derive(Debug, PartialEq)]
pub(super) struct PodCounts {
    rules: CountRules,
    active: u32,
    fully_labeled: u32,
    ready: u32,
    available: u32,
    terminating: u32,
    /// The time as of which `available` is counted.
    as_of: Time,
    /// How many more pods become available at each later time.
    maturing: BTreeMap<Time, u32>,
}

/// The parts of the spec that say how a pod counts.
#[derive(Debug, PartialEq)]
struct CountRules {
    selector: LabelSelector,
    labels: Labels,
    min_ready_seconds: u32,
}

impl PodCounts {
    /// Brings the counts up to date, counting afresh only if there is none or its rules have changed.
    pub(super) fn refresh<'a>(
        kept: &'a mut Option<Self>,
        set: &ReplicaSet,
        context: &Context<'_>,
    ) -> &'a Self {
        let rules = CountRules::of(set);
        kept.take_if(|counts| counts.rules != rules || counts.as_of > context.now);
        let counts = kept.get_or_insert_with(|| {
            let mut counts = Self::empty(rules, context.now);
            context.cluster.objects(PODS).controlled_by(&set.meta).for_each(|pod| counts.add(pod));
            counts
        });
        counts.advance(context.now);
        counts
    }

    pub(super) fn add(&mut self, pod: &Pod) {
        self.count(pod, |count| *count += 1);
    }

    pub(super) fn remove(&mut self, pod: &Pod) {
        self.count(pod, |count| *count -= 1);
    }

    /// Pods that are neither finished nor being deleted.
    pub(super) fn active(&self) -> u32 {
        self.active
    }

    /// Pods that are being deleted and have not finished.
    pub(super) fn terminating(&self) -> u32 {
        self.terminating
    }

    /// A status with the counts of active pods alone.
    pub(super) fn counts(&self) -> ReplicaSetStatus {
        ReplicaSetStatus {
            replicas: self.active,
            fully_labeled_replicas: self.fully_labeled,
            ready_replicas: self.ready,
            available_replicas: self.available,
            ..ReplicaSetStatus::default()
        }
    }

    /// When the next pod becomes available.
    pub(super) fn next_available(&self) -> Option<Time> {
        self.maturing.keys().next().copied()
    }

    fn empty(rules: CountRules, as_of: Time) -> Self {
        let (active, fully_labeled, ready, available, terminating, maturing) = Default::default();
        Self { rules, active, fully_labeled, ready, available, terminating, as_of, maturing }
    }

    fn advance(&mut self, now: Time) {
        while let Some(due) = self.maturing.first_entry().filter(|entry| *entry.key() <= now) {
            self.available += due.remove();
        }
        self.as_of = now;
    }

    fn count(&mut self, pod: &Pod, step: fn(&mut u32)) {
        if pod.is_finished() || !self.rules.selector.matches(&pod.meta.labels) {
            return;
        }
        if pod.meta.deleting {
            return step(&mut self.terminating);
        }
        step(&mut self.active);
        if pod.meta.labels.includes(&self.rules.labels) {
            step(&mut self.fully_labeled);
        }
        if pod.is_ready {
            step(&mut self.ready);
        }
        match pod.available_from(self.rules.min_ready_seconds) {
            Some(from) if from <= self.as_of => step(&mut self.available),
            Some(from) => {
                let count = self.maturing.entry(from).or_default();
                step(count);
                if *count == 0 {
                    self.maturing.remove(&from);
                }
            }
            None => {}
        }
    }
}

impl CountRules {
    fn of(set: &ReplicaSet) -> Self {
        Self {
            selector: set.spec.selector.clone(),
            labels: set.spec.template.labels().clone(),
            min_ready_seconds: set.spec.min_ready_seconds,
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use rollcall_objects::ObjectMeta;
    use rollcall_objects::pod::PodPhase;

    use super::*;

    fn labels(pairs: &[(&str, &str)]) -> Labels {
        pairs.iter().copied().collect()
    }

    fn rules() -> CountRules {
        let (selector, labels) = (labels(&[("app", "web")]).into(), labels(&[("tier", "front")]));
        CountRules { selector, labels, min_ready_seconds: 5 }
    }

    fn random_pod(rng: &mut Rng, now: Time) -> Pod {
        let app = if rng.u8(..5) == 0 { "other" } else { "web" };
        let labels = labels(&[("app", app), ("tier", if rng.bool() { "front" } else { "back" })]);
        let is_ready = rng.bool();
        Pod {
            meta: ObjectMeta { labels, deleting: rng.u8(..5) == 0, ..ObjectMeta::default() },
            phase: if rng.u8(..5) == 0 { PodPhase::Failed } else { PodPhase::Running },
            is_ready,
            ready_since: is_ready
                .then(|| Time::from_unix_ms(now.unix_ms() - 1000 * rng.i64(-2..8))),
            ..Pod::default()
        }
    }

    #[test]
    fn a_tally_that_followed_every_change_equals_a_fresh_count() {
        for seed in 0..20 {
            let (mut rng, mut now) = (Rng::with_seed(seed), Time::default());
            let mut pods: Vec<_> = (0..10).map(|_| random_pod(&mut rng, now)).collect();
            let count = |pods: &[Pod], now| {
                let mut counts = PodCounts::empty(rules(), now);
                pods.iter().for_each(|pod| counts.add(pod));
                counts
            };
            let mut followed = count(&pods, now);
            for _ in 0..100 {
                let pod = &mut pods[rng.usize(..10)];
                followed.remove(pod);
                *pod = random_pod(&mut rng, now);
                followed.add(pod);
                now = now.plus_seconds(rng.u32(..3));
                followed.advance(now);
                assert_eq!(followed, count(&pods, now), "seed {seed}");
            }
        }
    }
}
