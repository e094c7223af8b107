//! Which pods of lower priority must go, so that a pod fits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::{Key, Text, Time};

use crate::PendingPod;
use crate::cache::{Cache, NodeUsage, PlacedPod};
use crate::filter::CycleState;
use crate::fit_error::{FitError, UnschedulableReason};

/// The search ends once this many nodes are found where no budget is broken.
const ENOUGH_CANDIDATES: usize = 100;
const NOT_HELPFUL: &str = "Preemption is not helpful for scheduling";
const NO_VICTIMS: &str = "No preemption victims found for incoming pod";

/// What preemption needs to know beyond the [`Cache`].
pub trait VictimLister {
    /// When a pod started. One that has not counts as starting now.
    fn start_time(&self, pod: &Key) -> Time;
    /// Whether a pod is on its way out because it was preempted.
    fn is_preempted(&self, pod: &Key) -> bool;
    /// The budgets of a namespace.
    fn budgets(&self, namespace: &Text) -> impl Iterator<Item = &PodDisruptionBudget>;
}

/// A node on which the pod fits once some pods have gone.
#[derive(Debug)]
pub struct Candidate {
    /// The node's name.
    pub node: Text,
    /// The pods that must go.
    pub victims: Vec<Key>,
    cost: Cost,
}

/// kube-scheduler's criteria, in their order. The least is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    broken_budgets: usize,
    highest_priority: Option<i32>,
    /// Counted from the lowest priority that there is, so that each victim adds to it.
    priority_sum: u64,
    victims: usize,
    /// Of the victim that has run longest among those of the highest priority.
    start_time: Reverse<Option<Time>>,
}

/// Why nobody is preempted. It displays as the end of kube-scheduler's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PreemptionError {
    /// The pod's `preemptionPolicy` is Never.
    Never,
    /// Its victims have yet to go.
    UnderWay,
    /// It would fit nowhere, for these reasons.
    NoCandidate(FitError),
}

impl fmt::Display for PreemptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("preemption: ")?;
        match self {
            Self::Never => f.write_str("not eligible due to preemptionPolicy=Never."),
            Self::UnderWay => {
                f.write_str("not eligible due to a terminating pod on the nominated node.")
            }
            Self::NoCandidate(error) => error.fmt(f),
        }
    }
}

/// The node on which making room for a pod does the least harm. The cache ends as it was.
pub fn preempt(
    pod: &PendingPod<'_>,
    cache: &mut Cache,
    lister: &impl VictimLister,
) -> Result<Candidate, PreemptionError> {
    if pod.spec.never_preempts {
        return Err(PreemptionError::Never);
    }
    let (cycle, mut reasons, mut hopeful) = (CycleState::new(pod, cache), BTreeMap::new(), vec![]);
    for (info, usage) in cache.nodes() {
        let name = &info.node.meta.key.name;
        let mut lower = cache.pods_below(usage, pod.spec.priority).peekable();
        let failed = cycle.filter(info, usage).err().unwrap_or_default();
        if !failed.iter().all(|reason| cycle.can_preemption_end(reason, info)) {
            *reasons.entry(other(NOT_HELPFUL)).or_default() += 1;
        } else if lower.peek().is_none() {
            *reasons.entry(other(NO_VICTIMS)).or_default() += 1;
        } else if pod.nominated_node == Some(name) && lower.any(|it| lister.is_preempted(&it.key)) {
            return Err(PreemptionError::UnderWay);
        } else {
            hopeful.push(name.clone());
        }
    }
    let (mut candidates, mut harmless) = (Vec::new(), 0);
    for node in hopeful {
        match select_victims(pod, node, cache, lister) {
            Ok(candidate) => {
                harmless += usize::from(candidate.cost.broken_budgets == 0);
                candidates.push(candidate);
            }
            Err(failed) => failed.into_iter().for_each(|it| *reasons.entry(it).or_default() += 1),
        }
        if harmless == ENOUGH_CANDIDATES {
            break;
        }
    }
    let best = candidates.into_iter().min_by_key(|candidate| candidate.cost);
    best.ok_or_else(|| PreemptionError::NoCandidate(FitError::new(cache.node_count(), reasons)))
}

/// Takes every pod of lower priority off the node, and puts back each that leaves the room.
fn select_victims(
    pod: &PendingPod<'_>,
    node: Text,
    cache: &mut Cache,
    lister: &impl VictimLister,
) -> Result<Candidate, Vec<UnschedulableReason>> {
    let Some((_, usage)) = cache.node(&node) else { return Err(Vec::new()) };
    let mut lower: Vec<_> = cache.pods_below(usage, pod.spec.priority).cloned().collect();
    let usage = usage.with_nominees(&pod.meta.uid, pod.spec.priority);
    let mut trial = Trial { pod, node: &node, usage, cache };
    lower.iter().for_each(|other| trial.take_off(other));
    if let Err(reasons) = trial.filter() {
        lower.iter().for_each(|other| trial.put_back(other));
        return Err(reasons);
    }
    let importance = |it: &PlacedPod| (Reverse(it.spec.priority), lister.start_time(&it.key));
    lower.sort_by_cached_key(|it| importance(it));
    let mut victims = Vec::new();
    for (breaks_budget, other) in guarded_first(lower, lister) {
        trial.put_back(&other);
        if trial.filter().is_err() {
            trial.take_off(&other);
            victims.push((breaks_budget, other));
        }
    }
    let pods = || victims.iter().map(|(_, victim)| victim);
    pods().for_each(|victim| trial.put_back(victim));
    let most_important = pods().map(|victim| importance(victim)).min();
    let cost = Cost {
        broken_budgets: victims.iter().filter(|(breaks_budget, _)| *breaks_budget).count(),
        highest_priority: most_important.map(|(Reverse(priority), _)| priority),
        priority_sum: pods().map(|it| u64::from(it.spec.priority.abs_diff(i32::MIN))).sum(),
        victims: victims.len(),
        start_time: Reverse(most_important.map(|(_, start_time)| start_time)),
    };
    Ok(Candidate { node, victims: pods().map(|victim| victim.key.clone()).collect(), cost })
}

/// One node, without some of its pods.
struct Trial<'a> {
    pod: &'a PendingPod<'a>,
    node: &'a Text,
    usage: NodeUsage,
    cache: &'a mut Cache,
}

impl Trial<'_> {
    fn take_off(&mut self, other: &PlacedPod) {
        self.usage.subtract(&other.spec.resources);
        if self.matters_beyond_room(other) {
            self.cache.remove_pod(&other.uid);
        }
    }

    fn put_back(&mut self, other: &Arc<PlacedPod>) {
        self.usage.add(&other.spec.resources);
        if self.matters_beyond_room(other) {
            self.cache.place(Arc::clone(other));
        }
    }

    /// Most pods only take room. It is far quicker to leave those in the cache.
    fn matters_beyond_room(&self, PlacedPod { group, spec, .. }: &PlacedPod) -> bool {
        !group.anti_affinity.is_empty()
            || spec.claims.iter().any(|claim| self.pod.spec.claims.contains(claim))
            || self.pod.spec.terms().any(|term| term.selects(&group.labels))
    }

    fn filter(&self) -> Result<(), Vec<UnschedulableReason>> {
        let Some((info, _)) = self.cache.node(self.node) else { return Err(Vec::new()) };
        CycleState::new(self.pod, self.cache).filter(info, &self.usage)
    }
}

/// Says of each pod whether it breaks a budget to lose it after those before it. Such pods come
/// first, so that they are the first to be spared.
fn guarded_first(
    pods: Vec<Arc<PlacedPod>>,
    lister: &impl VictimLister,
) -> Vec<(bool, Arc<PlacedPod>)> {
    let mut spent = HashMap::<_, u32>::new();
    let mut breaks_budget = |pod: &PlacedPod| {
        let mut is_broken = false;
        for budget in lister.budgets(&pod.key.namespace) {
            let selector = budget.spec.selector.as_ref().filter(|selector| !selector.is_empty());
            if selector.is_some_and(|selector| selector.matches(&pod.group.labels))
                && !budget.status.disrupted_pods.contains_key(&pod.key.name)
            {
                let spent = spent.entry(&budget.meta.uid).or_default();
                *spent += 1;
                is_broken |= *spent > budget.status.disruptions_allowed;
            }
        }
        is_broken
    };
    let mut pods: Vec<_> = pods.into_iter().map(|pod| (breaks_budget(&pod), pod)).collect();
    pods.sort_by_key(|(breaks_budget, _)| !breaks_budget);
    pods
}

fn other(words: &str) -> UnschedulableReason {
    UnschedulableReason::Other(words.into())
}
