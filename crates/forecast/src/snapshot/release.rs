//! What a snapshot holds of the controller `rollout` and its releases.

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, ObjectMeta};
use rollcall_workloads::rollout::{HELD, Release, Subject, is_guarded, is_recorded};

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
}

impl AnyWorkload {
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
