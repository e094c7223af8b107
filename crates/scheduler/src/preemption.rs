//! Which pods of lower priority must go, so that a pod fits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::{Key, Text, Time};

use crate::PendingPod;
use crate::cache::{Cache, PlacedPod};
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
    /// Whether a pod is terminating because it was preempted.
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
    let fits = |cache: &Cache| match cache.node(&node) {
        Some((info, usage)) => CycleState::new(pod, cache).filter(info, usage),
        None => Err(Vec::new()),
    };
    let lower = cache.node(&node).map(|(_, usage)| cache.pods_below(usage, pod.spec.priority));
    let mut lower: Vec<_> = lower.into_iter().flatten().cloned().collect();
    lower.iter().for_each(|it| cache.remove_pod(&it.uid));
    if let Err(reasons) = fits(cache) {
        lower.into_iter().for_each(|it| cache.place(it));
        return Err(reasons);
    }
    let importance = |it: &PlacedPod| (Reverse(it.spec.priority), lister.start_time(&it.key));
    lower.sort_by_cached_key(|it| importance(it));
    let mut victims = Vec::new();
    for (breaks_budget, other) in guarded_first(lower, lister) {
        cache.place(Arc::clone(&other));
        if fits(cache).is_err() {
            cache.remove_pod(&other.uid);
            victims.push((breaks_budget, other));
        }
    }
    let pods = || victims.iter().map(|(_, victim)| victim);
    pods().for_each(|victim| cache.place(Arc::clone(victim)));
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
