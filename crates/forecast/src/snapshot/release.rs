//! What a snapshot holds of the controller `rollout` and its releases.

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, ObjectMeta};
use rollcall_workloads::rollout::{
    HELD, ON_FAILURE, Phase, Release, STEPS, Subject, is_guarded, is_recorded, misspelt,
};

use super::{AnyWorkload, Snapshot, TypedWorkload, WorkloadHistory};

impl Snapshot {
    /// Whether the controller is known to run here, by the records that it has left.
    pub(crate) fn has_rollout_controller(&self) -> bool {
        let mut revisions = self.all_of(Kind::CONTROLLER_REVISION);
        let is_of_it = |json: &str| {
            Encoded::json(json).metadata::<ObjectMeta>().is_ok_and(|meta| is_recorded(&meta))
        };
        self.workloads.values().any(|workload| is_recorded(&workload.meta))
            || self.workloads.values().any(|workload| workload.is_guarded())
                && revisions.any(|(_, json)| is_of_it(json))
    }

    /// Whether a release of this kind is kept back with no edit of its spec, which only rollcall's
    /// own controller does.
    pub(super) fn obeys_rollout_controller(&self, kind: Kind) -> bool {
        let workloads = self.workloads.values().filter(|workload| workload.is(kind));
        let mut unheld = workloads.filter(|workload| workload.is_guarded() && !workload.is_held());
        unheld.any(|workload| {
            let history = WorkloadHistory::of(workload, self);
            let progress = history.ok().and_then(|history| history.release()?.progress());
            progress
                .is_some_and(|at| matches!(at.phase, Phase::Step | Phase::Aborted | Phase::Stopped))
        })
    }
}

impl AnyWorkload {
    /// An annotation that was meant to guard it, and does not.
    pub(crate) fn idle_policy(&self) -> Option<String> {
        let on_template = [STEPS, ON_FAILURE]
            .into_iter()
            .find(|name| self.pod.metadata.annotations.contains_key(*name));
        match (misspelt(&self.annotations), on_template) {
            _ if self.is_guarded() || self.subject().is_none() => None,
            (Some((wrong, right)), _) => {
                Some(format!("its annotation {wrong} does nothing; {right} is meant"))
            }
            (None, name) => name.map(|name| {
                format!("{name} does nothing on its pod template; move it to the workload")
            }),
        }
    }

    /// Whether the controller has a say in its releases, or has yet to let go of it.
    pub(crate) fn is_guarded(&self) -> bool {
        self.subject().is_some() && (is_guarded(&self.annotations) || self.is_held())
    }

    /// Whether the controller holds it beside kube-controller-manager.
    pub(crate) fn is_held(&self) -> bool {
        self.annotations.contains_key(HELD)
    }

    fn subject(&self) -> Option<Subject<'_>> {
        match &self.kind {
            TypedWorkload::Deployment(deployment) => Some(Subject::Deployment(deployment)),
            TypedWorkload::DaemonSet(set) => Some(Subject::DaemonSet(set)),
            TypedWorkload::StatefulSet(set) => Some(Subject::StatefulSet(set)),
            TypedWorkload::ReplicaSet(_) | TypedWorkload::Job(_) => None,
        }
    }
}

impl WorkloadHistory {
    /// None unless the workload is guarded.
    pub(crate) fn release(&self) -> Option<Release<'_>> {
        let subject = self.workload.subject().filter(|_| self.workload.is_guarded())?;
        let sets = self.sets.values().filter_map(|set| set.as_replica_set());
        Some(Release::among(subject, sets, self.controller_revisions.values()))
    }
}
