//! What a Job remembers, so that a decision costs only what has changed among its pods.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_engine::{Backoff, Context};
use rollcall_objects::batch::{JOB_PODS, JOBS, Job, JobPod};
use rollcall_objects::pod::PodPhase;
use rollcall_objects::{Key, Kind, Text, Time};

use super::job_pod::JOB_UID_LABEL;
use super::steady_pods::SteadyPods;
use super::tracking::has_failed;

/// Between a failure and the next pod.
pub(super) const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(10), cap: Duration::from_secs(600) };
/// By then the back-off has reached its cap.
const MOST_FAILURES: usize = 8;

#[derive(Default)]
pub(super) struct PodRecord {
    pub(super) steady: SteadyPods,
    /// The other pods that have not finished, or are not yet counted. Only the cache has their versions.
    open: BTreeSet<Key>,
    /// The pods that it selected, and another Job controlled, when it was first decided.
    foreign_pods: Vec<Key>,
    /// When its latest pod succeeded.
    pub(super) last_success: Time,
    /// When the latest pods failed, by UID.
    failures: BTreeMap<Text, Time>,
}

impl PodRecord {
    pub(super) fn read(job: &Job, context: &Context<'_>) -> Self {
        let mut record = Self::default();
        for pod in context.cluster.objects(JOB_PODS).controlled_by(&job.meta) {
            record.add(job, pod);
            if !pod.meta.deleting {
                record.note(job, pod, context.now);
            }
        }
        if job.spec.selector.match_labels.get(JOB_UID_LABEL) != Some(&job.meta.uid) {
            let pods = context
                .cluster
                .objects(JOB_PODS)
                .labelled(&job.meta.key.namespace, &job.spec.selector.match_labels);
            let foreign_pods = pods.into_iter().filter(|pod| {
                job.spec.selector.matches(&pod.meta.labels) && !pod.meta.is_controlled_by(&job.meta)
            });
            record.foreign_pods = foreign_pods.map(|pod| pod.meta.key.clone()).collect();
        }
        record
    }

    /// A pod that it selects and whose Job is gone. That pod may be an orphan by now, with its work
    /// done or under way, while the watch of pods is late to say so.
    pub(super) fn predecessors_pod(&self, job: &Job, context: &Context<'_>) -> Option<&Key> {
        let (pods, jobs) = (context.cluster.objects(JOB_PODS), context.cluster.objects(JOBS));
        self.foreign_pods.iter().find(|key| {
            pods.get(key).is_some_and(|pod| {
                pod.meta.controller().is_some_and(|owner| owner.kind == Kind::JOB.name())
                    && jobs.controller_of(&pod.meta).is_none_or(|owner| owner.meta.deleting)
                    && job.spec.selector.matches(&pod.meta.labels)
                    && !pod.meta.deleting
            })
        })
    }

    pub(super) fn add(&mut self, job: &Job, pod: &JobPod) {
        if !self.steady.add(job, pod) && (pod.is_tracked() || !pod.run.pod.is_finished()) {
            self.open.insert(pod.meta.key.clone());
        }
    }

    pub(super) fn remove(&mut self, pod: &JobPod) {
        self.steady.remove(pod);
        self.open.remove(&pod.meta.key);
    }

    /// The open pods, once it has taken note of those that have ended.
    pub(super) fn review<'a>(&mut self, job: &Job, context: &Context<'a>) -> Vec<&'a JobPod> {
        let all = context.cluster.objects(JOB_PODS);
        let open: Vec<_> =
            self.open.iter().filter_map(|key| all.get(key)).map(|pod| &**pod).collect();
        open.iter().filter(|pod| pod.is_tracked()).for_each(|pod| self.note(job, pod, context.now));
        open
    }

    /// The open pods and the steady ones, in the order of their names.
    pub(super) fn all<'a>(&self, context: &Context<'a>) -> Vec<&'a JobPod> {
        let mut keys: Vec<_> = self.open.iter().chain(self.steady.keys()).collect();
        keys.sort_unstable();
        keys.into_iter()
            .filter_map(|key| context.cluster.objects(JOB_PODS).get(key))
            .map(|pod| &**pod)
            .collect()
    }

    /// When a pod failed. Its node's clock may be ahead, so that is no later than we first saw it.
    pub(super) fn failed_at(&self, pod: &JobPod) -> Time {
        self.failures.get(&pod.meta.uid).copied().unwrap_or(pod.run.ended)
    }

    /// When the next pod may come, after all the failures since the last success.
    pub(super) fn backoff_end(&self) -> Option<Time> {
        let recent = self.failures.values().filter(|time| **time >= self.last_success);
        Some(*recent.clone().max()? + BACKOFF.after(recent.map(|_| 1).sum()))
    }

    fn note(&mut self, job: &Job, pod: &JobPod, now: Time) {
        let ended = pod.run.ended.min(now);
        if pod.run.pod.phase == PodPhase::Succeeded {
            self.last_success = self.last_success.max(ended);
        } else if has_failed(job, pod) {
            self.failures.entry(pod.meta.uid.clone()).or_insert(ended);
        }
        if self.failures.len() > MOST_FAILURES + self.open.len() + self.steady.count() as usize
            && let Some((oldest, _)) = self.failures.iter().min_by_key(|(_, time)| **time)
        {
            self.failures.remove(&oldest.clone());
        }
    }
}
