//! The causes of a wait.

use rollcall_objects::pod::PodFailure;
use rollcall_objects::status::{AdmissionError, ExceededQuota, StatusError};
use rollcall_objects::{Kind, Text, Time};
use rollcall_scheduler::UnschedulableReason::{ResourceClaim, Volume};
use rollcall_scheduler::{FitError, VolumeReason};
use rollcall_workloads::StockFault;

use super::pod_report::{Holdup, Probe};
use crate::object::ObjectRef;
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
    StockFault(StockFault),
    Quota(ExceededQuota),
    /// The API server refuses a write for another cause, which is typed if admission gave it.
    Refused(StatusError, Option<AdmissionError>),
    Missing(Missing),
    Unschedulable(&'a SnapshotPod, &'a FitError),
    Unbound(&'a SnapshotPod, UnboundClaim),
    SchedulingGated(&'a SnapshotPod),
    PodFailed(&'a SnapshotPod, &'a PodFailure),
    KilledByProbe(&'a SnapshotPod, ProbeKill<'a>),
    MultiAttach(&'a SnapshotPod, MultiAttach<'a>),
    /// With what its node last said of that.
    NotReady(&'a SnapshotPod, Holdup, Option<&'a str>),
    DeadNode(&'a SnapshotPod, &'a Text),
    /// It should have been gone long ago.
    StuckTerminating(&'a SnapshotPod),
    /// No scheduler has looked at it.
    Unscheduled(&'a SnapshotPod),
    PodsFail,
    NoController,
    /// Its status says that it lacks pods, and these cannot be seen.
    Unseen,
    // The rest pass by themselves.
    /// How many pods, and what the first of them waits for.
    Starting(usize, Holdup),
    /// What a Job's controller says of it.
    Running(String),
    NodeComing,
    ClaimBinding(UnboundClaim),
    /// The scheduler is evicting pods from this node, to make room.
    Preempting(Text),
    /// It exists now, and whoever missed it has yet to try again.
    Arrived(Missing),
    MinReady(Time),
    PodsTerminating(usize),
    Working,
}

/// An object that the pods refer to and that does not exist, or lacks a key.
pub(crate) struct Missing {
    pub(crate) object: ObjectRef,
    pub(crate) key: Option<Text>,
    /// The words of whoever missed it.
    pub(crate) evidence: String,
}

/// A claim that has no volume.
pub(crate) struct UnboundClaim {
    /// None if the pod has several, and they cannot be seen.
    pub(crate) name: Option<Text>,
    pub(crate) supply: Supply,
    pub(crate) evidence: Option<String>,
}

/// Where a claim's volume is to come from.
#[derive(PartialEq)]
pub(crate) enum Supply {
    /// The provisioner of this class.
    Class(Text),
    /// This class, which does not exist.
    MissingClass(Text),
    /// A PersistentVolume that someone must make.
    Static,
    Unseen,
}

/// A container that its kubelet keeps restarting, because it fails a probe.
pub(crate) struct ProbeKill<'a> {
    pub(crate) container: Text,
    pub(crate) probe: Probe,
    /// The probe's output. Without it, the probe is only inferred from how the container ended.
    pub(crate) evidence: Option<&'a str>,
}

/// A ReadWriteOnce volume that a pod on another node has attached.
pub(crate) struct MultiAttach<'a> {
    pub(crate) claim: Option<&'a Text>,
    pub(crate) holder: &'a SnapshotPod,
    pub(crate) evidence: Option<&'a str>,
}

impl<'a> Cause<'a> {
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
            Self::StockFault(_) => "StockFault",
            Self::Quota(_) => "Quota",
            Self::Refused(
                _,
                Some(AdmissionError::WebhookDenied { .. } | AdmissionError::WebhookFailed(_)),
            ) => "Webhook",
            Self::Refused(..) => "Refused",
            Self::Missing(missing) => match missing.object.kind {
                Kind::CONFIG_MAP | Kind::SECRET => "Configuration",
                Kind::PERSISTENT_VOLUME_CLAIM => "Unschedulable",
                _ => "Refused",
            },
            Self::Unschedulable(..) | Self::Unbound(..) => "Unschedulable",
            Self::SchedulingGated(_) | Self::Unscheduled(_) => "Unschedulable",
            Self::PodFailed(_, PodFailure::ImagePull { .. }) => "ImagePull",
            Self::PodFailed(_, PodFailure::CrashLoop { .. }) => "CrashLoop",
            Self::KilledByProbe(..) | Self::PodsFail => "CrashLoop",
            Self::PodFailed(_, PodFailure::Configuration { .. }) => "Configuration",
            Self::MultiAttach(..) => "MultiAttach",
            Self::NotReady(..) | Self::Unseen => "NotReady",
            Self::DeadNode(..) => "DeadNode",
            Self::StuckTerminating(_) => "Terminating",
            Self::NoController => "NoController",
            Self::Starting(..) => "Starting",
            Self::NodeComing => "NodeComing",
            Self::ClaimBinding(_) => "ClaimBinding",
            Self::Preempting(_) => "Preempting",
            Self::MinReady(_) => "MinReadySeconds",
            Self::PodsTerminating(_) => "Ending",
            Self::Working | Self::Arrived(_) => "Working",
        }
    }

    /// Whether time alone ends it.
    pub(crate) fn passes(&self) -> bool {
        matches!(
            self,
            Self::Starting(..)
                | Self::Running(_)
                | Self::NodeComing
                | Self::ClaimBinding(_)
                | Self::Preempting(_)
                | Self::Arrived(_)
                | Self::MinReady(_)
                | Self::PodsTerminating(_)
                | Self::Working
        )
    }

    /// Whether a pod has no room, on the nodes or in a quota, for causes that a forecast can play.
    pub(crate) fn is_lack_of_room(&self) -> bool {
        match self {
            Self::Quota(_) => true,
            Self::Unschedulable(_, error) => error.reasons().all(|reason| match reason {
                Volume(_) => VolumeReason::of(reason) == Some(VolumeReason::OutOfReach),
                other => !matches!(other, ResourceClaim(_)),
            }),
            _ => false,
        }
    }

    /// Whether a pod waits for a volume that another pod must first give up.
    pub(crate) fn is_volume_in_use(&self) -> bool {
        match self {
            Self::MultiAttach(..) => true,
            Self::Unschedulable(_, error) => has_volume_reason(error, &VolumeReason::InUse),
            _ => false,
        }
    }

    /// The pod that shows it, if one pod does.
    pub(crate) fn pod(&self) -> Option<&'a SnapshotPod> {
        match *self {
            Self::OldPodNotReady(pod)
            | Self::Unschedulable(pod, _)
            | Self::Unbound(pod, _)
            | Self::SchedulingGated(pod)
            | Self::PodFailed(pod, _)
            | Self::KilledByProbe(pod, _)
            | Self::MultiAttach(pod, _)
            | Self::NotReady(pod, ..)
            | Self::DeadNode(pod, _)
            | Self::StuckTerminating(pod)
            | Self::Unscheduled(pod) => Some(pod),
            _ => None,
        }
    }

    /// What Kubernetes itself said, where the description does not quote it.
    pub(crate) fn evidence(&self) -> Option<String> {
        let said = match self {
            Self::Unschedulable(_, error) => error.to_string(),
            Self::PodFailed(_, PodFailure::ImagePull { message, .. }) => message.clone(),
            Self::Refused(error, Some(AdmissionError::WebhookFailed(_))) => error.message.clone(),
            Self::Missing(missing) => missing.evidence.clone(),
            Self::Unbound(_, claim) | Self::ClaimBinding(claim) => claim.evidence.clone()?,
            Self::KilledByProbe(_, kill) => kill.evidence?.to_owned(),
            Self::MultiAttach(_, conflict) => conflict.evidence?.to_owned(),
            Self::NotReady(_, _, last_event) => (*last_event)?.to_owned(),
            _ => return None,
        };
        Some(said).filter(|words| !words.is_empty())
    }
}

pub(super) fn has_volume_reason(error: &FitError, wanted: &VolumeReason) -> bool {
    error.reasons().filter_map(VolumeReason::of).any(|reason| reason == *wanted)
}
