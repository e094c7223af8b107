//! Counts a workload's pods after every write.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rollcall_objects::pod::{Pod, PodResources, PodSchedulingSpec};
use rollcall_objects::{Annotations, Conditions, Kind, Quantity, Text, Time, WireMeta};
use serde::Deserialize;

use super::{Moment, Requests, Scenario};
use crate::error::Error;
use crate::snapshot::{AnyWorkload, WorkloadHistory, exceeds_deadline};

pub(crate) struct Meter {
    pub(crate) history: WorkloadHistory,
    /// At most one for each instant, so a peak within an instant may be missing from it.
    pub(crate) timeline: Vec<Moment>,
    pub(crate) min_available: u32,
    pub(crate) peak_pods: u32,
    pub(crate) peak_terminating: u32,
    pub(crate) peak_requests: Requests,
    /// What the pods asked for that ever fitted nowhere.
    pub(crate) crowded: Vec<Arc<PodSchedulingSpec>>,
    /// How many pods its controller has created.
    pub(crate) created: u32,
    /// What the first pod that each of its controllers created asks for, by that controller's UID.
    pub(super) specs: BTreeMap<Text, Arc<PodSchedulingSpec>>,
    /// The UIDs of the pods that were evicted, preempted or lost.
    pub(crate) evicted: BTreeSet<Text>,
    /// Those of them that were preempted.
    pub(crate) preempted: BTreeSet<Text>,
    /// Whether a quota ever refused one.
    pub(crate) was_refused: bool,
    pub(crate) missed_its_deadline: bool,
    began: Time,
    pub(super) pods: HashMap<Text, Counted>,
    /// Ready pods, by when they become available.
    maturing: BTreeSet<(Time, Text)>,
    counts: Moment,
    requests: Requests,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Counted {
    is_current: bool,
    is_terminating: bool,
    is_bound: bool,
    available_from: Option<Time>,
    pub(super) requests: Requests,
}

/// What a meter needs of every change of a Deployment or a ReplicaSet.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ChangedWorkload {
    pub(super) metadata: WireMeta<Annotations>,
    status: ChangedStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ChangedStatus {
    observed_generation: i64,
    conditions: Conditions,
}

impl Meter {
    pub(super) fn new(history: WorkloadHistory, scenario: &Scenario) -> Self {
        let (timeline, pods, maturing, counts, requests, peak_requests) = Default::default();
        let mut meter = Self {
            history,
            timeline,
            min_available: 0,
            peak_pods: 0,
            peak_terminating: 0,
            peak_requests,
            crowded: Vec::new(),
            created: 0,
            specs: BTreeMap::new(),
            evicted: BTreeSet::new(),
            preempted: BTreeSet::new(),
            was_refused: false,
            missed_its_deadline: false,
            began: scenario.now,
            pods,
            maturing,
            counts,
            requests,
        };
        let history = meter.history.clone();
        for (pod, _) in scenario.snapshot.pods_of(&history) {
            meter.count_pod(&pod.pod, requests_of(&pod.spec.resources), false, scenario.now);
        }
        // The start stands apart from what happens at that same instant.
        (meter.timeline, meter.min_available) = (vec![meter.counts; 2], meter.counts.available);
        meter
    }

    /// The pods before the change.
    pub(crate) fn start(&self) -> Moment {
        self.timeline.first().copied().unwrap_or_default()
    }

    /// The pods at the end, with the time of their last change.
    pub(crate) fn end(&self) -> Moment {
        self.timeline.last().copied().unwrap_or_default()
    }

    /// Whether it ends with this many pods, all current and available.
    pub(super) fn is_whole(&self, wanted: u32) -> bool {
        let Moment { old, new, available, .. } = self.end();
        old == 0 && [new, available] == [wanted; 2]
    }

    /// Whether a pod of it has no node.
    pub(super) fn has_pending_pod(&self) -> bool {
        self.pods.values().any(|pod| !pod.is_bound && !pod.is_terminating)
    }

    pub(super) fn note_crowding(&mut self, spec: Arc<PodSchedulingSpec>) {
        if self.crowded.last() != Some(&spec) {
            self.crowded.push(spec);
        }
    }

    /// Counts the pods that have become available by now.
    pub(super) fn advance(&mut self, now: Time) {
        while let Some(&(time, _)) = self.maturing.first().filter(|(time, _)| *time <= now) {
            self.maturing.pop_first();
            self.counts.available += 1;
            self.record(time);
        }
    }

    /// Takes in a change of a Deployment or a ReplicaSet. Most are of its status, and need little read.
    pub(super) fn update_workload(
        &mut self,
        kind: Kind,
        changed: &ChangedWorkload,
        json: &str,
    ) -> Result<(), Error> {
        let (meta, conditions) = (changed.metadata.meta(), &changed.status.conditions);
        let is_known = self.history.sets.get(&meta.uid).is_some_and(|set| {
            (set.meta.generation, &set.meta.labels, &set.annotations)
                == (meta.generation, &meta.labels, &changed.metadata.annotations)
        });
        if kind == Kind::REPLICA_SET && !is_known {
            self.history.add_set(&Arc::new(AnyWorkload::read(kind, json)?))?;
        }
        let own = &self.history.workload.name;
        if (kind, &meta.key) == (own.kind, &own.key) || self.history.sets.contains_key(&meta.uid) {
            self.missed_its_deadline |= changed.status.observed_generation >= meta.generation
                && exceeds_deadline(conditions);
            self.was_refused |= conditions.get("ReplicaFailure").is_some();
        }
        Ok(())
    }

    pub(super) fn count_pod(
        &mut self,
        pod: &Pod,
        requests: Requests,
        is_gone: bool,
        now: Time,
    ) -> bool {
        let Some(revision) = self.history.revision(pod) else { return false };
        // An old set keeps the delay that it had.
        let keeper = self.history.set_of(pod).filter(|_| !revision.is_current);
        let delay = keeper.unwrap_or(&self.history.workload).min_ready_seconds;
        let new = (!is_gone && !pod.is_finished()).then(|| Counted {
            is_current: revision.is_current,
            is_terminating: pod.meta.deleting,
            is_bound: pod.is_bound,
            available_from: pod.available_from(delay).filter(|_| !pod.meta.deleting),
            requests,
        });
        let uid = &pod.meta.uid;
        if self.pods.get(uid) == new.as_ref() {
            return false;
        }
        self.advance(now);
        if let Some(old) = self.pods.remove(uid) {
            *self.count_of(old) -= 1;
            let was_available = |from| !self.maturing.remove(&(from, uid.clone()));
            self.counts.available -= u32::from(old.available_from.is_some_and(was_available));
            self.requests = combine(self.requests, old.requests, |all, its| all - its);
        }
        if let Some(new) = new {
            *self.count_of(new) += 1;
            match new.available_from {
                Some(from) if from > now => self.maturing.extend([(from, uid.clone())]),
                from => self.counts.available += u32::from(from.is_some()),
            }
            self.requests = combine(self.requests, new.requests, |all, its| all + its);
            self.pods.insert(uid.clone(), new);
        }
        self.record(now);
        true
    }

    fn count_of(&mut self, pod: Counted) -> &mut u32 {
        match pod {
            Counted { is_terminating: true, .. } => &mut self.counts.terminating,
            Counted { is_current: true, .. } => &mut self.counts.new,
            _ => &mut self.counts.old,
        }
    }

    fn record(&mut self, now: Time) {
        let moment = Moment { seconds: now.since(self.began).as_secs_f64(), ..self.counts };
        self.min_available = self.min_available.min(moment.available);
        self.peak_pods = self.peak_pods.max(moment.old + moment.new);
        self.peak_terminating = self.peak_terminating.max(moment.terminating);
        self.peak_requests = combine(self.peak_requests, self.requests, Ord::max);
        self.timeline.pop_if(|last| last.seconds == moment.seconds);
        self.timeline.push(moment);
    }
}

pub(super) fn requests_of(resources: &PodResources) -> Requests {
    let [cpu, memory] = ["cpu", "memory"].map(|name| resources.usage(name).unwrap_or_default());
    Requests { cpu, memory }
}

fn combine(one: Requests, other: Requests, how: fn(Quantity, Quantity) -> Quantity) -> Requests {
    Requests { cpu: how(one.cpu, other.cpu), memory: how(one.memory, other.memory) }
}
