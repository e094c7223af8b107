//! One node as a DaemonSet sees it: what it has, what it lacks, and what must go.

use std::cmp::Reverse;
use std::sync::Arc;

use rollcall_objects::apps::DaemonSet;
use rollcall_objects::node::{Node, Scheduling, TaintEffect};
use rollcall_objects::pod::{NodeConstraints, Pod, PodTemplate};
use rollcall_objects::{LabelSelector, Text, Time};

use super::canary::Canary;
use crate::invalid::Invalid;
use crate::limits::RollingLimits;
use crate::revisions::CurrentRevision;

/// The parts of a DaemonSet that say how a node is judged.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct NodeRules {
    pub(super) selector: LabelSelector,
    pub(super) template: PodTemplate,
    /// What the RuntimeClass of the template adds to it.
    pub(super) scheduling: Scheduling,
    pub(super) current: CurrentRevision,
    pub(super) min_ready_seconds: u32,
    /// Whether a new pod may run beside the old one that it replaces.
    pub(super) surges: bool,
    /// During a step, the nodes that these rules are for, and the rules for the others.
    pub(super) canary: Option<Box<Canary>>,
}

/// What a node's name, labels and taints allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ShouldRun {
    Wanted,
    /// No pod may come, but one that is there may stay.
    Closed,
    /// The RuntimeClass does not select it. A pod that runs there was admitted before, and stays.
    NoRuntime,
    Excluded,
    /// The node does not exist.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Health {
    Unready,
    /// Ready, but not yet for `minReadySeconds`.
    Ready,
    Available,
}

/// Where a node stands in an update. Pods that are being deleted do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Empty,
    /// One old pod, on a node that is wanted.
    Old(Health),
    /// One old pod, on a node where no new one may come.
    Stranded(Health),
    /// An old pod of this health, and a new one.
    Overlapping(Health),
    /// One new pod.
    New(Health),
    /// Several old pods or several new ones.
    Crowded,
}

/// Counts of nodes for the status. A single node's are each 0 or 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct NodeCounts {
    pub(super) desired: u32,
    pub(super) scheduled: u32,
    pub(super) updated: u32,
    pub(super) ready: u32,
    pub(super) available: u32,
    pub(super) misscheduled: u32,
}

/// The judgement of one node.
#[derive(Debug, Default, PartialEq)]
pub(super) struct NodeState {
    pub(super) counts: NodeCounts,
    /// None if updates pass the node by.
    pub(super) stage: Option<Stage>,
    /// The pod that an update replaces.
    pub(super) old_pod: Option<Arc<Pod>>,
    /// Pods to delete, whatever the budget.
    pub(super) unwanted: Vec<Arc<Pod>>,
    /// Whether to create a pod, whatever the budget.
    pub(super) is_vacant: bool,
    /// Until when failures keep the next pod away.
    pub(super) held_until: Option<Time>,
    /// When time alone changes the judgement.
    pub(super) revisit: Option<Time>,
}

impl NodeRules {
    pub(super) fn of(
        set: &DaemonSet,
        current: CurrentRevision,
        scheduling: Scheduling,
    ) -> Result<Self, Invalid> {
        Ok(Self {
            selector: set.spec.selector.clone(),
            template: set.spec.template.clone(),
            scheduling,
            current,
            min_ready_seconds: set.spec.min_ready_seconds,
            surges: RollingLimits::of_daemon_set(&set.spec.update_strategy, 1)?
                .is_some_and(|it| it.max_surge > 0),
            canary: None,
        })
    }

    /// Those of the stable revision, if the node is to stay on that.
    pub(super) fn stable_for(&self, node: &Text) -> Option<&Self> {
        self.canary
            .as_ref()
            .filter(|canary| !canary.nodes.contains(node))
            .map(|canary| &canary.stable)
    }

    fn is_new(&self, pod: &Pod) -> bool {
        self.current.has(&pod.meta)
    }

    fn health(&self, pod: &Pod, now: Time) -> Health {
        match (pod.is_available(self.min_ready_seconds, now), pod.is_ready) {
            (true, _) => Health::Available,
            (false, true) => Health::Ready,
            (false, false) => Health::Unready,
        }
    }
}

impl ShouldRun {
    pub(super) fn of(node: Option<&Node>, constraints: &NodeConstraints) -> Self {
        match node {
            None => Self::Absent,
            Some(node) if !constraints.selects(node) => Self::Excluded,
            Some(node) if constraints.has_untolerated_taint(node, TaintEffect::NoExecute) => {
                Self::Excluded
            }
            Some(node) if !constraints.has_runtime(node) => Self::NoRuntime,
            Some(node) if constraints.has_untolerated_taint(node, TaintEffect::NoSchedule) => {
                Self::Closed
            }
            Some(_) => Self::Wanted,
        }
    }
}

impl NodeState {
    /// Judges a node with these pods of the DaemonSet.
    pub(super) fn judge(
        rules: &NodeRules,
        fit: ShouldRun,
        pods: &[Arc<Pod>],
        held_until: Option<Time>,
        now: Time,
    ) -> Self {
        // A finished pod that is being deleted has left the node, whatever its finalizers do.
        let mut pods: Vec<_> =
            pods.iter().filter(|pod| !(pod.is_finished() && pod.meta.deleting)).collect();
        pods.sort_by_key(|pod| (!pod.is_bound, pod.meta.created, &pod.meta.key));
        let staying: Vec<_> = pods.iter().copied().filter(|pod| !pod.meta.deleting).collect();

        let maturing = pods.iter().filter_map(|pod| pod.available_from(rules.min_ready_seconds));
        let mut state = Self {
            counts: NodeCounts::of_node(rules, fit, pods.first().map(|pod| &***pod), now),
            revisit: maturing.filter(|time| *time > now).chain(held_until).min(),
            held_until,
            ..Self::default()
        };
        match fit {
            // Bound pods are for the pod garbage collector, which waits for the node to return.
            ShouldRun::Absent => {
                state.unwanted = staying.into_iter().filter(|it| !it.is_bound).cloned().collect()
            }
            ShouldRun::Excluded => state.unwanted = staying.into_iter().cloned().collect(),
            ShouldRun::NoRuntime if !staying.iter().any(|pod| pod.is_bound) => {
                state.unwanted = staying.into_iter().cloned().collect()
            }
            ShouldRun::Closed if pods.is_empty() => {}
            ShouldRun::Closed | ShouldRun::NoRuntime | ShouldRun::Wanted => {
                // Without a surge, the last pod must be gone: it may hold a host port.
                let is_free = if rules.surges { staying.is_empty() } else { pods.is_empty() };
                state.is_vacant = is_free && fit == ShouldRun::Wanted && held_until.is_none();
                state.find_stage(rules, fit, &staying, now);
                state.find_unwanted(rules, &staying, now);
            }
        }
        state
    }

    fn find_stage(&mut self, rules: &NodeRules, fit: ShouldRun, staying: &[&Arc<Pod>], now: Time) {
        let (new, old): (Vec<&Arc<Pod>>, Vec<_>) =
            staying.iter().partition(|pod| rules.is_new(pod));
        self.old_pod = old.first().copied().cloned();
        self.stage = Some(match (&*old, &*new) {
            ([], []) => Stage::Empty,
            ([old], []) if fit == ShouldRun::Wanted => Stage::Old(rules.health(old, now)),
            ([old], []) => Stage::Stranded(rules.health(old, now)),
            ([old], [_]) => Stage::Overlapping(rules.health(old, now)),
            ([], [new]) => Stage::New(rules.health(new, now)),
            _ => Stage::Crowded,
        });
    }

    fn find_unwanted(&mut self, rules: &NodeRules, staying: &[&Arc<Pod>], now: Time) {
        let (finished, mut running): (Vec<&Arc<Pod>>, Vec<_>) =
            staying.iter().partition(|pod| pod.is_finished());
        // A failed pod stays through the back-off, where people can look at it.
        if self.held_until.is_none() {
            self.unwanted.extend(finished.into_iter().cloned());
        }

        // Of duplicates the oldest stays, unless a younger one is in better health.
        running.sort_by_key(|pod| Reverse(rules.health(pod, now)));
        let first = |is_new| running.iter().copied().find(|pod| rules.is_new(pod) == is_new);
        let kept = match (first(false), first(true)) {
            (Some(old), Some(new)) if rules.surges => {
                let is_relieved = !old.is_ready || rules.health(new, now) == Health::Available;
                [Some(new), Some(old).filter(|_| !is_relieved)]
            }
            _ => [running.first().copied(), None],
        };
        let is_kept = |pod: &Arc<Pod>| kept.iter().flatten().any(|kept| Arc::ptr_eq(kept, pod));
        self.unwanted.extend(running.iter().copied().filter(|pod| !is_kept(pod)).cloned());
    }
}

impl NodeCounts {
    /// The oldest pod speaks for its node.
    fn of_node(rules: &NodeRules, fit: ShouldRun, oldest: Option<&Pod>, now: Time) -> Self {
        let count = |test: &dyn Fn(&Pod) -> bool| u32::from(oldest.is_some_and(test));
        match fit {
            ShouldRun::Absent => Self::default(),
            ShouldRun::Closed | ShouldRun::NoRuntime | ShouldRun::Excluded => {
                Self { misscheduled: count(&|_| true), ..Self::default() }
            }
            ShouldRun::Wanted => Self {
                desired: 1,
                scheduled: count(&|_| true),
                updated: count(&|pod| rules.is_new(pod)),
                ready: count(&|pod| pod.is_ready),
                available: count(&|pod| pod.is_available(rules.min_ready_seconds, now)),
                misscheduled: 0,
            },
        }
    }

    /// Combines two censuses, count by count.
    pub(super) fn combine(self, other: Self, combine: fn(u32, u32) -> u32) -> Self {
        Self {
            desired: combine(self.desired, other.desired),
            scheduled: combine(self.scheduled, other.scheduled),
            updated: combine(self.updated, other.updated),
            ready: combine(self.ready, other.ready),
            available: combine(self.available, other.available),
            misscheduled: combine(self.misscheduled, other.misscheduled),
        }
    }
}
