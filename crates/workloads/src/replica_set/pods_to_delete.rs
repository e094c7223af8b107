//! Which pods go when a set shrinks: the victims are those whose loss matters least.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};
use std::time::Duration;

use rollcall_engine::Context;
use rollcall_objects::pod::{PODS, Pod, PodPhase};
use rollcall_objects::{Key, LabelSelector, ObjectMeta, Text, Time};

use crate::common::Owner;
use crate::common::tallies::pods_on;

/// The active pods of a set that is shrinking, in the order in which they go. Only a pod that has
/// changed, or has aged enough to matter, is ranked again.
pub(super) struct Ranking {
    selector: LabelSelector,
    min_ready_seconds: u32,
    as_of: Time,
    /// The pods of a node are equally crowded, so these ranks leave that out.
    by_node: HashMap<Option<Text>, BTreeSet<(DeletionRank, Key)>>,
    /// Each pod's node and rank, and until when that holds.
    entries: HashMap<Key, (Option<Text>, DeletionRank, Time)>,
    expiries: BTreeSet<(Time, Key)>,
    changed: BTreeSet<Key>,
}

impl Ranking {
    /// Brings it up to date, ranking every pod only if there is none or its rules have changed.
    pub(super) fn refresh<'a>(
        kept: &'a mut Option<Self>,
        owner: Owner<'_>,
        min_ready_seconds: u32,
        context: &Context<'_>,
    ) -> &'a Self {
        let (pods, now) = (context.cluster.objects(PODS), context.now);
        kept.take_if(|it| {
            (&it.selector, it.min_ready_seconds) != (owner.selector, min_ready_seconds)
                || it.as_of > now
        });
        let ranking = kept.get_or_insert_with(|| {
            let mut ranking = Self::new(owner.selector.clone(), min_ready_seconds);
            ranking.changed =
                pods.controlled_by(owner.meta).map(|pod| pod.meta.key.clone()).collect();
            ranking
        });
        ranking.rank(
            |key| {
                pods.get(key).map(|pod| &**pod).filter(|it| it.is_active() && owner.keeps(&it.meta))
            },
            now,
        );
        ranking
    }

    pub(super) fn touch(&mut self, pod: &Key) {
        self.changed.insert(pod.clone());
    }

    /// The `count` pods to delete first. `related` are the sets of its Deployment.
    pub(super) fn pods_to_delete<'a>(
        &self,
        count: usize,
        related: &[&ObjectMeta],
        context: &Context<'a>,
    ) -> Vec<&'a Pod> {
        let keys = self.first(count, |node| pods_on(context.cluster, related, node));
        keys.into_iter()
            .filter_map(|key| context.cluster.objects(PODS).get(key))
            .map(|pod| &**pod)
            .collect()
    }

    fn new(selector: LabelSelector, min_ready_seconds: u32) -> Self {
        let (as_of, by_node, entries, expiries, changed) = Default::default();
        Self { selector, min_ready_seconds, as_of, by_node, entries, expiries, changed }
    }

    fn rank<'a>(&mut self, find: impl Fn(&Key) -> Option<&'a Pod>, now: Time) {
        let expired = self.expiries.iter().take_while(|(time, _)| *time <= now);
        self.changed.extend(expired.map(|(_, key)| key.clone()));
        for key in std::mem::take(&mut self.changed) {
            if let Some((node, rank, expiry)) = self.entries.remove(&key) {
                self.expiries.remove(&(expiry, key.clone()));
                if self
                    .by_node
                    .get_mut(&node)
                    .is_some_and(|it| it.remove(&(rank, key.clone())) && it.is_empty())
                {
                    self.by_node.remove(&node);
                }
            }
            let Some(pod) = find(&key) else { continue };
            let rank = DeletionRank::of(pod, 0, self.min_ready_seconds, now);
            let expiry = DeletionRank::expiry(pod, self.min_ready_seconds, now);
            self.by_node.entry(pod.node.clone()).or_default().insert((rank.clone(), key.clone()));
            self.expiries.insert((expiry, key.clone()));
            self.entries.insert(key, (pod.node.clone(), rank, expiry));
        }
        self.as_of = now;
    }

    /// Merges the nodes' lists.
    fn first(&self, count: usize, crowd: impl Fn(&Text) -> u32) -> Vec<&Key> {
        let lists =
            self.by_node.iter().map(|(node, pods)| (node.as_ref().map_or(0, &crowd), pods.iter()));
        let mut lists: Vec<_> = lists.collect();
        let places = 0..lists.len();
        let mut next_of = |place: usize| {
            let (crowd, pods) = &mut lists[place];
            let (rank, key) = pods.next()?;
            Some(Reverse((
                DeletionRank { related_pods_on_node: Reverse(*crowd), ..rank.clone() },
                key,
                place,
            )))
        };
        let mut heads: BinaryHeap<_> = places.filter_map(&mut next_of).collect();
        let in_order = std::iter::from_fn(|| {
            let Reverse((_, key, place)) = heads.pop()?;
            heads.extend(next_of(place));
            Some(key)
        });
        in_order.take(count).collect()
    }
}

/// Upstream's `ActivePodsWithRanks`. The least goes first, and each field only breaks the ties of
/// those above it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct DeletionRank {
    is_bound: bool,
    has_started: bool,
    is_running: bool,
    is_ready: bool,
    deletion_cost: i32,
    is_available: bool,
    related_pods_on_node: Reverse<u32>,
    ready_for: Option<u32>,
    restarts: Reverse<(u32, u32)>,
    age: Option<u32>,
    uid: Text,
}

impl DeletionRank {
    fn of(pod: &Pod, related_pods_on_node: u32, min_ready_seconds: u32, now: Time) -> Self {
        // Ages within a factor of two count as equal. Otherwise the youngest would always go, and
        // with them whatever spread a zone's recovery had just restored.
        let magnitude = |since| now.since(since).as_nanos().checked_ilog2();
        Self {
            is_bound: pod.is_bound,
            has_started: pod.phase != PodPhase::Pending,
            is_running: pod.phase == PodPhase::Running,
            is_ready: pod.is_ready,
            deletion_cost: pod.deletion_cost,
            is_available: pod.is_available(min_ready_seconds, now),
            related_pods_on_node: Reverse(related_pods_on_node),
            ready_for: pod.ready_since.and_then(magnitude),
            restarts: Reverse((pod.restarts, pod.sidecar_restarts)),
            age: magnitude(pod.meta.created),
            uid: pod.meta.uid.clone(),
        }
    }

    /// When time alone next changes a pod's rank.
    fn expiry(pod: &Pod, min_ready_seconds: u32, now: Time) -> Time {
        let next_magnitude = |since: Time| {
            let nanos = (now.since(since).as_nanos() + 1).next_power_of_two();
            since + Duration::from_millis(nanos.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX))
        };
        let available = pod.available_from(min_ready_seconds).filter(|time| *time > now);
        let others = pod.ready_since.map(next_magnitude).into_iter().chain(available);
        others.fold(next_magnitude(pod.meta.created), Time::min)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_ranking_that_followed_every_change_gives_what_sorting_does() {
        let (mut rng, mut now) = (Rng::with_seed(0), Time::default());
        let (mut pods, mut ranking) = (HashMap::new(), Ranking::new(LabelSelector::default(), 3));
        for _ in 0..3000 {
            let mut pod = Pod {
                node: Some(rng.u8(..4).to_string().into()),
                is_ready: true,
                ..Pod::default()
            };
            let key = Key::cluster_scoped(rng.u8(..30).to_string());
            pod.ready_since = Some(Time::from_unix_ms(now.unix_ms() + rng.i64(-4000..500)));
            (pod.meta.created, pod.meta.uid, pod.meta.key) = (now, key.name.clone(), key.clone());
            ranking.touch(&key);
            drop(if rng.u8(..4) == 0 { pods.remove(&key) } else { pods.insert(key, pod) });
            now = now + Duration::from_millis(rng.u64(..400));
            ranking.rank(|key| pods.get(key), now);
            let crowd = |node: &Text| u32::from(*node == "0");
            let mut sorted: Vec<_> = pods.values().collect();
            sorted.sort_by_key(|pod| {
                DeletionRank::of(pod, crowd(pod.node.as_ref().unwrap()), 3, now)
            });
            assert!(sorted.iter().map(|pod| &pod.meta.key).take(20).eq(ranking.first(20, crowd)));
        }
    }

    #[test]
    fn each_rule_outranks_all_those_after_it() {
        let now = Time::default().plus_seconds(1000);
        // Each step takes one thing from a pod, from the least important on.
        let steps: [fn(&mut Pod, &mut u32); 11] = [
            |pod, _| pod.meta.created = Time::default().plus_seconds(900),
            |pod, _| pod.sidecar_restarts = 9,
            |pod, _| pod.restarts = 1,
            |pod, _| pod.ready_since = Some(Time::default().plus_seconds(990)),
            |_, related_pods_on_node| *related_pods_on_node = 2,
            |pod, _| pod.ready_since = Some(Time::default().plus_seconds(999)),
            |pod, _| pod.deletion_cost = -1,
            |pod, _| pod.is_ready = false,
            |pod, _| pod.phase = PodPhase::Unknown,
            |pod, _| pod.phase = PodPhase::Pending,
            |pod, _| pod.is_bound = false,
        ];
        let ready_since = Some(Time::default());
        let best = Pod {
            is_bound: true,
            phase: PodPhase::Running,
            is_ready: true,
            ready_since,
            ..Pod::default()
        };
        let (mut lacks_the_lesser, mut lesser_crowd) = (best.clone(), 1);
        for (index, step) in steps.into_iter().enumerate() {
            let (mut lacks_this, mut related_pods_on_node) = (best.clone(), 1);
            step(&mut lacks_this, &mut related_pods_on_node);
            let is_less = DeletionRank::of(&lacks_this, related_pods_on_node, 5, now)
                < DeletionRank::of(&lacks_the_lesser, lesser_crowd, 5, now);
            assert!(is_less, "step {index}");
            step(&mut lacks_the_lesser, &mut lesser_crowd);
        }
    }
}
