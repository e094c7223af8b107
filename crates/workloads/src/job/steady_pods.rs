//! The pods of a Job that are simply running, or waiting to. Most decisions need only their sums.

use std::collections::HashMap;

use rollcall_objects::batch::{CompletionIndexes, Job, JobPod};
use rollcall_objects::{Key, Text};

/// Pods that are active, have the finalizer, and share their index with no other of them.
#[derive(Default)]
pub(super) struct SteadyPods {
    by_uid: HashMap<Text, Key>,
    pub(super) ready: u32,
    pub(super) restarts: u64,
    pub(super) indexes: CompletionIndexes,
}

impl SteadyPods {
    /// Takes a pod, if it is such a one.
    pub(super) fn add(&mut self, job: &Job, pod: &JobPod) -> bool {
        let is_steady = pod.run.pod.is_active()
            && pod.is_tracked()
            && job.spec.selector.matches(&pod.meta.labels)
            && (!job.spec.is_indexed()
                || pod.run.index.is_some_and(|it| self.indexes.0.insert(it)));
        if is_steady {
            self.by_uid.insert(pod.meta.uid.clone(), pod.meta.key.clone());
            self.ready += u32::from(pod.run.pod.is_ready);
            self.restarts += u64::from(pod.run.restarts);
        }
        is_steady
    }

    pub(super) fn remove(&mut self, pod: &JobPod) {
        if self.by_uid.remove(&pod.meta.uid).is_some() {
            self.ready -= u32::from(pod.run.pod.is_ready);
            self.restarts -= u64::from(pod.run.restarts);
            pod.run.index.map(|index| self.indexes.0.remove(index));
        }
    }

    pub(super) fn count(&self) -> u32 {
        self.by_uid.len().try_into().unwrap_or(u32::MAX)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.by_uid.values()
    }

    /// Whether the Job, as it is stored, has nothing to say about any one of them.
    pub(super) fn are_left_alone_by(&self, job: &Job) -> bool {
        let mut listed = job
            .status
            .uncounted_terminated_pods
            .iter()
            .flat_map(|it| it.succeeded.iter().chain(&it.failed));
        !job.meta.deleting
            && self.indexes.0.last().is_none_or(|last| Some(last) < job.spec.completions)
            && !listed.any(|uid| self.by_uid.contains_key(uid))
    }
}
