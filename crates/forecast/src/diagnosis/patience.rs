//! How long a cause is worth waiting out, for whoever follows a rollout to its end.

use std::time::Duration;

use rollcall_objects::Kind;
use rollcall_objects::pod::PodFailure;
use rollcall_objects::status::AdmissionError;

use super::{Cause, Diagnosis};
use crate::snapshot::TypedWorkload;

/// For the kinds that have no `progressDeadlineSeconds`. It is that field's default.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);
/// The `progressDeadlineSeconds` that stands for none.
const NO_DEADLINE: u32 = i32::MAX.unsigned_abs();
/// Time for an autoscaler to notice a pod, or for the rest of a release to be created.
const GRACE: Duration = Duration::from_secs(20);

/// Whether more waiting may change what is said of a workload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Outlook {
    /// It is as its cause says.
    #[default]
    Settled,
    /// Its cause has only just appeared, and is of a kind that often goes again at once.
    Fresh,
    /// Its cause may pass by itself, and the deadline has not come.
    MayPass,
    /// Its cause may pass by itself, and it has no deadline but the default, which has passed.
    PastDefaultDeadline,
    /// It has gone without progress for longer than its own deadline.
    PastDeadline,
}

impl Diagnosis<'_> {
    pub(crate) fn outlook(&self, cause: &Cause<'_>) -> Outlook {
        let idle = self.snapshot.now.since(self.last_change());
        if self.is_paused_by_user() {
            Outlook::Settled
        } else if self.history.workload.is_past_its_deadline() {
            Outlook::PastDeadline
        } else if self.may_pass(cause) {
            // The controller keeps the deadline only during a rollout, and not while it scales.
            match self.deadline() {
                Some(deadline) if idle > deadline => Outlook::PastDeadline,
                None if idle > DEFAULT_DEADLINE => Outlook::PastDefaultDeadline,
                _ => Outlook::MayPass,
            }
        } else if idle < GRACE && is_often_brief(cause) {
            Outlook::Fresh
        } else {
            Outlook::Settled
        }
    }

    /// Whether something other than the user is working on it, however slowly.
    fn may_pass(&self, cause: &Cause<'_>) -> bool {
        match cause {
            Cause::NotReady(..) | Cause::Unbound(..) | Cause::SchedulingGated(_) => true,
            Cause::PodFailed(_, failure) => failure.is_transient(),
            Cause::Unschedulable(pod, _) => {
                cause.is_lack_of_room() && self.joining_node(pod).is_some()
            }
            // The node may come back. If it does not, a ReplicaSet's pod is evicted and replaced.
            Cause::DeadNode(pod, _) => {
                let kind = self.history.workload.name.kind;
                let is_replaced = !matches!(kind, Kind::DAEMON_SET | Kind::STATEFUL_SET);
                !pod.pod.meta.deleting && (is_replaced || self.joining_node(pod).is_some())
            }
            _ => false,
        }
    }

    fn deadline(&self) -> Option<Duration> {
        let TypedWorkload::Deployment(deployment) = &self.history.workload.kind else {
            return None;
        };
        let seconds = deployment.spec.progress_deadline_seconds.filter(|it| *it != NO_DEADLINE)?;
        Some(Duration::from_secs(seconds.into()))
    }
}

fn is_often_brief(cause: &Cause<'_>) -> bool {
    match cause {
        Cause::Missing(_) | Cause::Refused(_, Some(AdmissionError::WebhookFailed(_))) => true,
        Cause::Unschedulable(..) => !cause.is_volume_in_use(),
        Cause::PodFailed(pod, PodFailure::CrashLoop { .. }) => pod.pod.restarts < 2,
        _ => false,
    }
}
