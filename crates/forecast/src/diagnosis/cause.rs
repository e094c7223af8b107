//! The causes of a wait.

use rollcall_objects::pod::PodFailure;
use rollcall_objects::status::{AdmissionError, ExceededQuota, StatusError};
use rollcall_objects::{Kind, Text, Time};
use rollcall_scheduler::FitError;
use rollcall_scheduler::UnschedulableReason::{ResourceClaim, Volume};

use crate::snapshot::SnapshotPod;

/// The root of a wait.
pub(crate) enum Cause<'a> {
    Paused,
    Suspended,
    /// With the Job's own words.
    Failed(Text),
    /// An old pod of an ordered StatefulSet, which must be ready before it is replaced.
    OldPodNotReady(&'a SnapshotPod),
    NameTaken(Kind, Text),
    OnDelete(u32),
    Invalid(String),
    Quota(ExceededQuota),
    /// The API server refuses a write for another cause, which is typed if admission gave it.
    Refused(StatusError, Option<AdmissionError>),
    Unschedulable(&'a SnapshotPod, &'a FitError),
    SchedulingGated(&'a SnapshotPod),
    PodFailed(&'a SnapshotPod, &'a PodFailure),
    /// With what its node last said of it.
    NotReady(&'a SnapshotPod, Option<&'a str>),
    DeadNode(&'a SnapshotPod, &'a Text),
    /// It should have been gone long ago.
    StuckTerminating(&'a SnapshotPod),
    /// No scheduler has looked at it.
    Unscheduled(&'a SnapshotPod),
    PodsFail,
    NoController,
    // The rest pass by themselves.
    Starting(usize),
    /// What a Job's controller says of it.
    Running(String),
    NodeComing,
    MinReady(Time),
    PodsTerminating(usize),
    Working,
}

impl Cause<'_> {
    /// Its kind, in one word.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Paused => "Paused",
            Self::Suspended => "Suspended",
            Self::Failed(_) => "Failed",
            Self::OldPodNotReady(_) => "OldPodNotReady",
            Self::NameTaken(..) => "NameTaken",
            Self::Running(_) => "Running",
            Self::OnDelete(_) => "OnDelete",
            Self::Invalid(_) => "Invalid",
            Self::Quota(_) => "Quota",
            Self::Refused(
                _,
                Some(AdmissionError::WebhookDenied { .. } | AdmissionError::WebhookFailed(_)),
            ) => "Webhook",
            Self::Refused(..) => "Refused",
            Self::Unschedulable(..) | Self::SchedulingGated(_) | Self::Unscheduled(_) => {
                "Unschedulable"
            }
            Self::PodFailed(_, PodFailure::ImagePull { .. }) => "ImagePull",
            Self::PodFailed(_, PodFailure::CrashLoop { .. }) | Self::PodsFail => "CrashLoop",
            Self::PodFailed(_, PodFailure::Configuration { .. }) => "Configuration",
            Self::NotReady(..) => "NotReady",
            Self::DeadNode(..) => "DeadNode",
            Self::StuckTerminating(_) => "Terminating",
            Self::NoController => "NoController",
            Self::Starting(_) => "Starting",
            Self::NodeComing => "NodeComing",
            Self::MinReady(_) => "MinReadySeconds",
            Self::PodsTerminating(_) => "Ending",
            Self::Working => "Working",
        }
    }

    /// Whether time alone ends it.
    pub(crate) fn passes(&self) -> bool {
        matches!(
            self,
            Self::Starting(_)
                | Self::Running(_)
                | Self::NodeComing
                | Self::MinReady(_)
                | Self::PodsTerminating(_)
                | Self::Working
        )
    }

    /// Whether a pod has no room, on the nodes or in a quota, for causes that a forecast can play.
    pub(crate) fn is_lack_of_room(&self) -> bool {
        match self {
            Self::Quota(_) => true,
            Self::Unschedulable(_, error) => {
                !error.reasons().any(|reason| matches!(reason, Volume(_) | ResourceClaim(_)))
            }
            _ => false,
        }
    }

    /// Whether a pod waits for a volume that another holds.
    pub(crate) fn is_volume_in_use(&self) -> bool {
        matches!(self, Self::Unschedulable(pod, _) | Self::NotReady(pod, _) if !pod.spec.claims.is_empty())
    }

    pub(crate) fn of_refusal(error: StatusError) -> Self {
        match error.admission() {
            Some(AdmissionError::ExceededQuota(quota)) => Self::Quota(quota),
            admission => Self::Refused(error, admission),
        }
    }
}
