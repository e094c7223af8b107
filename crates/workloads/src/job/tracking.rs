//! Counts a Job's pods. A finalizer goes only when the stored status accounts for its pod.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::Text;
use rollcall_objects::batch::{
    CompletionIndexes, Job, JobPod, JobStatus, PodFailureAction, UncountedTerminatedPods,
};
use rollcall_objects::pod::PodPhase;

use super::steady_pods::SteadyPods;
use super::{conditions, failure_policy};

/// Keeps the status under 20 kB. The other pods wait for a later decision.
const MOST_UNCOUNTED: usize = 500;

pub(super) struct TrackedPods<'a> {
    /// Active pods that are in neither of the next two lists.
    pub(super) steady: &'a SteadyPods,
    /// The pods that have not finished, or still have the finalizer.
    pub(super) pods: Vec<&'a JobPod>,
    pub(super) active: Vec<&'a JobPod>,
    /// The stored status, with the counts as they should be.
    pub(super) status: JobStatus,
    /// Pods or indexes, whether the status has them yet or not.
    pub(super) succeeded: u32,
    pub(super) failed: u32,
    /// The pods whose finalizer may go.
    pub(super) counted: Vec<&'a JobPod>,
    /// The last failed pod of each index that is to be tried again. It stays until the next pod
    /// has taken over its count of failures.
    pub(super) retries: BTreeMap<u32, &'a JobPod>,
}

pub(super) fn has_failed(job: &Job, pod: &JobPod) -> bool {
    match pod.run.pod.phase {
        PodPhase::Failed => true,
        PodPhase::Succeeded => false,
        _ => pod.meta.deleting && !job.spec.waits_for_ending_pods(),
    }
}

/// Its index, if the Job has that one.
pub(super) fn index_of(job: &Job, pod: &JobPod) -> Option<u32> {
    pod.run.index.filter(|index| job.spec.is_indexed() && Some(*index) < job.spec.completions)
}

impl<'a> TrackedPods<'a> {
    pub(super) fn of(job: &Job, pods: Vec<&'a JobPod>, steady: &'a SteadyPods) -> Self {
        let count =
            |test: fn(&JobPod) -> bool| pods.iter().map(|pod| u32::from(test(pod))).sum::<u32>();
        let status = JobStatus {
            active: steady.count() + count(|it| it.run.pod.is_active()),
            ready: Some(steady.ready + count(|it| it.run.pod.is_active() && it.run.pod.is_ready)),
            terminating: Some(count(|it| it.meta.deleting && !it.run.pod.is_finished())),
            ..job.status.clone()
        };
        let active = pods.iter().copied().filter(|pod| pod.run.pod.is_active()).collect();
        let (succeeded, failed, counted, retries) = Default::default();
        let mut tracked =
            Self { steady, pods, active, status, succeeded, failed, counted, retries };
        if job.spec.is_indexed() {
            tracked.count_indexes(job);
        }
        tracked.count_pods(job);
        tracked
    }

    /// The indexes that need no further pod.
    pub(super) fn settled_indexes(&self) -> CompletionIndexes {
        self.status.completed_indexes.union(&self.status.failed_indexes.clone().unwrap_or_default())
    }

    fn tracked(&self) -> impl Iterator<Item = &'a JobPod> {
        self.pods.iter().copied().filter(|pod| pod.is_tracked())
    }

    fn count_indexes(&mut self, job: &Job) {
        let end = job.spec.completions.unwrap_or(0);
        let tracked: Vec<_> =
            self.tracked().filter_map(|pod| Some((index_of(job, pod)?, pod))).collect();
        let given_up = job.status.failed_indexes.clone().unwrap_or_default().below(end);
        let successes = tracked.iter().filter(|(index, pod)| {
            pod.run.pod.phase == PodPhase::Succeeded && !given_up.contains(*index)
        });
        let completed =
            job.status.completed_indexes.below(end).with(successes.map(|(index, _)| *index));
        if let Some(limit) = job.spec.backoff_limit_per_index {
            let failures = tracked
                .iter()
                .filter(|(index, pod)| has_failed(job, pod) && !completed.contains(*index));
            let is_final = |pod: &JobPod| match failure_policy::action(job, pod) {
                PodFailureAction::FailIndex => true,
                action => action != PodFailureAction::Ignore && pod.run.earlier_failures >= limit,
            };
            let given_up = given_up
                .with(failures.clone().filter(|(_, pod)| is_final(pod)).map(|(index, _)| *index));
            let attempt = |pod: &JobPod| {
                pod.run.earlier_failures.saturating_add(pod.run.earlier_ignored_failures)
            };
            let mut failures: Vec<_> =
                failures.filter(|(index, _)| !given_up.contains(*index)).copied().collect();
            failures.sort_by_key(|(_, pod)| (attempt(pod), pod.run.ended));
            failures.retain(|(index, _)| !self.steady.indexes.contains(*index));
            self.retries = failures.into_iter().collect();
            for index in self.active.iter().filter_map(|pod| index_of(job, pod)) {
                self.retries.remove(&index);
            }
            self.status.failed_indexes = Some(given_up);
        }
        self.status.succeeded = completed.count();
        self.status.completed_indexes = completed;
    }

    fn count_pods(&mut self, job: &Job) {
        let tracked: BTreeSet<_> = self.tracked().map(|pod| &pod.meta.uid).collect();
        let UncountedTerminatedPods { mut succeeded, mut failed } =
            job.status.uncounted_terminated_pods.clone().unwrap_or_default();
        let listed: BTreeSet<Text> = succeeded.iter().chain(&failed).cloned().collect();
        for (uids, count) in
            [(&mut succeeded, &mut self.status.succeeded), (&mut failed, &mut self.status.failed)]
        {
            *count = uids
                .extract_if(.., |uid| !tracked.contains(uid))
                .fold(*count, |sum, _| sum.saturating_add(1));
        }
        let total =
            |count: u32, uids: &[Text]| uids.iter().fold(count, |sum, _| sum.saturating_add(1));
        self.succeeded = total(self.status.succeeded, &succeeded);
        self.failed = total(self.status.failed, &failed);

        for pod in self.tracked().collect::<Vec<_>>() {
            let (list, total) = match self.entry(job, pod) {
                _ if listed.contains(&pod.meta.uid) => (None, None),
                Entry::None => (None, None),
                Entry::NotYet => continue,
                Entry::Success => (Some(&mut succeeded), Some(&mut self.succeeded)),
                Entry::Failure => (Some(&mut failed), Some(&mut self.failed)),
                Entry::HeldFailure => (None, Some(&mut self.failed)),
            };
            match total {
                Some(total) => *total = total.saturating_add(1),
                None => self.counted.push(pod),
            }
            if let Some(list) = list.filter(|list| list.len() < MOST_UNCOUNTED) {
                list.push(pod.meta.uid.clone());
            }
        }
        self.status.uncounted_terminated_pods = Some(UncountedTerminatedPods { succeeded, failed });
    }

    fn entry(&self, job: &Job, pod: &JobPod) -> Entry {
        let (verdict, index) = (conditions::reached(&job.status), index_of(job, pod));
        if pod.run.pod.phase == PodPhase::Succeeded {
            let is_news = |index| {
                self.status.completed_indexes.contains(index)
                    && !job.status.completed_indexes.contains(index)
            };
            return match index {
                _ if !job.spec.is_indexed() => Entry::Success,
                Some(index) if is_news(index) => Entry::NotYet,
                _ => Entry::None,
            };
        }
        let is_over = verdict.is_some() || job.meta.deleting;
        // A pod that is stopped because the Job has failed is one more failure.
        if !has_failed(job, pod) && verdict.is_none_or(|it| it.r#type != conditions::FAILURE_TARGET)
        {
            return if is_over { Entry::None } else { Entry::NotYet };
        }
        let last = index.and_then(|index| self.retries.get(&index));
        let is_held = !is_over && last.is_some_and(|last| last.meta.uid == pod.meta.uid);
        let counts = (index.is_some() || !job.spec.is_indexed())
            && failure_policy::action(job, pod) != PodFailureAction::Ignore;
        match (counts, is_held) {
            (true, false) => Entry::Failure,
            (true, true) => Entry::HeldFailure,
            (false, false) => Entry::None,
            (false, true) => Entry::NotYet,
        }
    }
}

/// What the status must say of a pod before its finalizer may go.
enum Entry {
    None,
    NotYet,
    Success,
    Failure,
    /// A failure that is listed only once its index has another pod.
    HeldFailure,
}
