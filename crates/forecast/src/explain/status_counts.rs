//! What a workload's own status says, for when its pods or its revisions cannot be seen.

use rollcall_objects::{ConditionStatus, Kind};
use serde::Deserialize;

use crate::diagnosis::{Cause, Diagnosis};
use crate::snapshot::AnyWorkload;

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithStatus {
    status: StatusCounts,
}

/// A DaemonSet has other names for them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StatusCounts {
    #[serde(rename = "replicas", alias = "currentNumberScheduled")]
    pods: u32,
    #[serde(rename = "updatedReplicas", alias = "updatedNumberScheduled")]
    updated: u32,
    #[serde(rename = "availableReplicas", alias = "numberAvailable")]
    available: u32,
}

impl StatusCounts {
    /// None if the snapshot has all that the workload's controller goes by.
    pub(super) fn if_blind(diagnosis: &Diagnosis<'_>) -> Result<Option<Self>, serde_json::Error> {
        let Diagnosis { snapshot, history, .. } = *diagnosis;
        let workload = &history.workload;
        let lacks_revisions = || workload.is_observed && history.revisions().next().is_none();
        let is_blind = match workload.name.kind {
            Kind::JOB => false,
            _ if snapshot.simulated.contains(&workload.name) => false,
            _ if snapshot.unlisted_kinds.contains(&Kind::POD) => true,
            Kind::DEPLOYMENT => snapshot.unlisted_kinds.contains(&Kind::REPLICA_SET),
            Kind::DAEMON_SET => snapshot.nodes.is_empty() || lacks_revisions(),
            Kind::STATEFUL_SET => lacks_revisions(),
            _ => false,
        };
        let read = || serde_json::from_str(&workload.json).map(|WithStatus { status }| status);
        is_blind.then(read).transpose()
    }

    pub(super) fn standing(&self, workload: &AnyWorkload) -> String {
        format!("{} of {} pods available, by its status", self.available, workload.wanted)
    }

    pub(super) fn is_whole(&self, workload: &AnyWorkload) -> bool {
        let is_updated = workload.as_replica_set().is_some()
            || self.updated.saturating_add(workload.partition()) >= workload.wanted;
        is_updated && self.pods == workload.wanted && self.available == workload.wanted
    }

    /// A controller that sees nothing has a step to take, which the real one does not.
    pub(super) fn correct<'a>(&self, cause: Cause<'a>, diagnosis: &Diagnosis<'_>) -> Cause<'a> {
        let workload = &diagnosis.history.workload;
        let availability = workload.conditions.get("Available").map(|condition| &condition.status);
        let is_late = workload.is_past_its_deadline()
            || availability == Some(&ConditionStatus::False)
            || self.pods > 0 && diagnosis.is_overdue(diagnosis.last_change());
        match cause {
            Cause::NoController | Cause::Working if workload.is_observed && is_late => {
                Cause::Unseen
            }
            Cause::NoController if workload.is_observed => Cause::Working,
            cause => cause,
        }
    }
}
