//! Why a workload is waiting. The controller says what for; its pods say why that does not come.

mod advice;
mod refusal;
mod remedies;
mod stock_faults;
mod words;

use std::time::Duration;

use rollcall_objects::{Kind, Text, Time};
use rollcall_workloads::Waiting;

use self::refusal::Refusal;
pub(crate) use self::remedies::Search;
pub(crate) use self::stock_faults::stock_faults;
pub use self::words::{count, span};
use crate::play::{OVERDUE, has_failed, timing};
use crate::survey::{Breed, Lineage, Resident, Trouble, Vintage};
use crate::{Options, Snapshot};

/// A refusal is retried at least this often, so an older event is about something else.
const EVENT_LIFE: Duration = Duration::from_secs(1200);
/// The reasons of the events that say why a pod on a node is not ready.
const POD_COMPLAINTS: [&str; 4] =
    ["FailedAttachVolume", "FailedMount", "FailedCreatePodSandBox", "Unhealthy"];
/// The reasons of the events with which Cluster Autoscaler and Karpenter promise a pod a node.
pub const NODE_NEWS: [&str; 2] = ["TriggeredScaleUp", "Nominated"];
/// Cluster Autoscaler gives up on a new node after this long.
const NODE_WAIT: Duration = Duration::from_secs(15 * 60);

/// One workload that is not as it should be.
pub(crate) struct Case<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) lineage: &'a Lineage,
    /// Oldest first.
    pub(crate) pods: Vec<(&'a Resident, Vintage)>,
    pub(crate) options: &'a Options,
}

/// The root of a wait.
pub(crate) enum Cause<'a> {
    Paused,
    Suspended,
    /// With the Job's own words.
    Failed(Text),
    /// An old pod of an ordered StatefulSet, which must be ready before it is replaced.
    Blocking(&'a Resident),
    Occupied(Kind, Text),
    OnDelete(u32),
    Invalid(String),
    Refused(Refusal),
    Troubled(&'a Resident, &'a Trouble),
    /// With what its node last said of it.
    Overdue(&'a Resident, Option<&'a str>),
    DeadNode(&'a Resident, &'a Text),
    /// It should have been gone long ago.
    Lingering(&'a Resident),
    /// No scheduler has looked at it.
    Unscheduled(&'a Resident),
    PodsFail,
    NoController,
    // The rest pass by themselves.
    Starting(usize),
    /// What a Job's controller says of it.
    Running(String),
    NodeComing,
    Maturing(Time),
    Ending(usize),
    Working,
}

impl<'a> Case<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, lineage: &'a Lineage, options: &'a Options) -> Self {
        let mut pods: Vec<_> = snapshot.pods_of(lineage).collect();
        pods.sort_by_key(|(it, _)| it.pod.meta.created);
        Self { snapshot, lineage, pods, options }
    }

    pub(crate) fn cause(&self, waiting: &Waiting) -> Cause<'a> {
        match waiting {
            Waiting::Paused => return Cause::Paused,
            Waiting::ManualDeletion(old) => return Cause::OnDelete(*old),
            Waiting::Invalid(cause) => return Cause::Invalid(cause.clone()),
            Waiting::Suspended => return Cause::Suspended,
            Waiting::Failed(message) => return Cause::Failed(message.clone()),
            Waiting::OtherManager(_) => return Cause::Running(waiting.to_string()),
            Waiting::Occupied(kind, name) => return Cause::Occupied(*kind, name.clone()),
            Waiting::Turn(pod) => {
                if let Some(Cause::Troubled(it, _) | Cause::Overdue(it, _)) = self.failed_pod(false)
                    && it.pod.meta.key.name == *pod
                {
                    return Cause::Blocking(it);
                }
            }
            _ => {}
        }
        // A pod that finds no room may yet, for as long as others are coming or going.
        let found =
            self.dead_node(waiting).or_else(|| self.failed_pod(true)).or_else(|| self.movement());
        let found = found
            .or_else(|| self.refusal(waiting).map(Cause::Refused))
            .or_else(|| self.homeless_pod());
        let found = found.or_else(|| self.lingering_pod());
        let workload = &self.lineage.workload;
        found.unwrap_or_else(|| match waiting {
            _ if !workload.is_observed && self.is_long_ago(workload.edited) => Cause::NoController,
            // A Job gives up by itself, if it must.
            Waiting::Completions { .. } | Waiting::BackingOff(_)
                if workload.breed == Breed::Job =>
            {
                Cause::Running(waiting.to_string())
            }
            Waiting::BackingOff(_) => Cause::PodsFail,
            Waiting::Writing | Waiting::ReplicaSetStatus
                if self.is_long_ago(self.last_change()) =>
            {
                Cause::NoController
            }
            Waiting::Writing | Waiting::ReplicaSetStatus => Cause::Working,
            _ => self.failed_pod(false).unwrap_or(Cause::Working),
        })
    }

    /// The pods that are not being deleted, of the present template or of the others.
    pub(crate) fn staying(&self, is_current: bool) -> impl Iterator<Item = &'a Resident> {
        let matching = self
            .pods
            .iter()
            .filter(move |(it, vintage)| vintage.is_current == is_current && !it.pod.meta.deleting);
        matching.map(|(it, _)| *it)
    }

    pub(crate) fn is_long_ago(&self, time: Time) -> bool {
        self.snapshot.now.since(time) > OVERDUE
    }

    /// When the workload, its sets or its pods were last seen to change.
    pub(crate) fn last_change(&self) -> Time {
        let sets = self.lineage.sets.values().map(|set| set.edited);
        let pods = self.pods.iter().map(|(it, _)| it.last_change());
        sets.chain(pods).fold(self.lineage.workload.last_change(), Ord::max)
    }

    fn dead_host(&self, it: &'a Resident) -> Option<&'a Text> {
        let is_dead = |name: &&Text| self.snapshot.nodes.get(*name).is_some_and(|it| !it.is_alive);
        it.pod.node.as_ref().filter(is_dead)
    }

    fn dead_node(&self, waiting: &Waiting) -> Option<Cause<'a>> {
        // A ReplicaSet replaces a pod without waiting for its end.
        let awaits_ends = *waiting == Waiting::OldPodsEnding
            || matches!(self.lineage.workload.breed, Breed::DaemonSet | Breed::StatefulSet);
        let is_in_the_way = |(it, vintage): &&(&Resident, Vintage)| match it.pod.meta.deleting {
            true => awaits_ends,
            false => !it.pod.is_ready && vintage.is_current,
        };
        let found = self
            .pods
            .iter()
            .filter(is_in_the_way)
            .find_map(|(it, _)| Some(Cause::DeadNode(it, self.dead_host(it)?)));
        // A DaemonSet goes on around a dead node for as long as its budget allows.
        found.filter(|_| self.movement().is_none())
    }

    fn failed_pod(&self, is_current: bool) -> Option<Cause<'a>> {
        let timing = timing(self.snapshot, self.lineage, self.options);
        let has_failed = |it: &&Resident| {
            !it.pod.is_ready
                && self.dead_host(it).is_none()
                && has_failed(it, &timing, self.snapshot.now)
        };
        let it =
            self.staying(is_current).filter(has_failed).min_by_key(|it| it.trouble.is_none())?;
        let complaint = POD_COMPLAINTS
            .iter()
            .filter_map(|reason| self.snapshot.complaint(&it.pod.meta.uid, reason));
        let complaint = complaint.max_by_key(|it| it.last_timestamp).map(|it| it.message.as_str());
        Some(
            it.trouble
                .as_ref()
                .map_or(Cause::Overdue(it, complaint), |trouble| Cause::Troubled(it, trouble)),
        )
    }

    fn movement(&self) -> Option<Cause<'a>> {
        let (now, delay) = (self.snapshot.now, self.lineage.workload.min_ready_seconds);
        let is_starting = |it: &&Resident| {
            let is_placed = it.pod.is_bound || !self.is_long_ago(it.pod.meta.created);
            !it.pod.is_ready
                && is_placed
                && !it.has_lasting_trouble()
                && self.dead_host(it).is_none()
        };
        let is_ending = |it: &&Resident| {
            it.grace_ends.is_some_and(|end| !self.is_long_ago(end)) && self.dead_host(it).is_none()
        };
        let maturing = self
            .staying(true)
            .filter_map(|it| it.pod.available_from(delay))
            .filter(|from| *from > now);
        match (
            self.staying(true).filter(is_starting).count(),
            self.pods.iter().map(|it| it.0).filter(is_ending).count(),
        ) {
            (0, ending) => maturing
                .min()
                .map(Cause::Maturing)
                .or((ending > 0).then_some(Cause::Ending(ending))),
            (starting, _) => Some(Cause::Starting(starting)),
        }
    }

    /// Our own engine knows of a refusal only if it sent the write. Else the cluster must tell.
    fn refusal(&self, waiting: &Waiting) -> Option<Refusal> {
        let workload = &self.lineage.workload;
        let uncreated = workload
            .conditions
            .get("Progressing")
            .filter(|it| it.reason == "ReplicaSetCreateError");
        let condition = workload.conditions.get("ReplicaFailure").or(uncreated);
        let is_recent =
            |time| time >= workload.edited && self.snapshot.now.since(time) < EVENT_LIFE;
        let event = self.snapshot.complaint(&workload.meta.uid, "FailedCreate");
        let event = event.filter(|it| it.last_timestamp.is_some_and(is_recent));
        match waiting {
            Waiting::Refused(message) => Some(Refusal::read(message)),
            Waiting::Writing => {
                condition.map(|it| &*it.message).or(event.map(|it| &*it.message)).map(Refusal::read)
            }
            _ => None,
        }
    }

    fn homeless_pod(&self) -> Option<Cause<'a>> {
        let it = self.staying(true).find(|it| !it.pod.is_bound)?;
        let mut news =
            NODE_NEWS.iter().filter_map(|news| self.snapshot.complaint(&it.pod.meta.uid, news));
        if news
            .any(|it| it.last_timestamp.is_some_and(|at| self.snapshot.now.since(at) < NODE_WAIT))
        {
            return Some(Cause::NodeComing);
        }
        Some(
            it.trouble
                .as_ref()
                .map_or(Cause::Unscheduled(it), |trouble| Cause::Troubled(it, trouble)),
        )
    }

    fn lingering_pod(&self) -> Option<Cause<'a>> {
        let is_lingering = |it: &&Resident| it.grace_ends.is_some_and(|end| self.is_long_ago(end));
        self.pods.iter().map(|it| it.0).find(is_lingering).map(Cause::Lingering)
    }
}

impl Cause<'_> {
    /// Its kind, in one word.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Paused => "Paused",
            Self::Suspended => "Suspended",
            Self::Failed(_) => "Failed",
            Self::Blocking(_) => "OldPodNotReady",
            Self::Occupied(..) => "NameTaken",
            Self::Running(_) => "Running",
            Self::OnDelete(_) => "OnDelete",
            Self::Invalid(_) => "Invalid",
            Self::Refused(Refusal::Quota(..)) => "Quota",
            Self::Refused(Refusal::Webhook(..)) => "Webhook",
            Self::Refused(Refusal::Other(_)) => "Refused",
            Self::Troubled(_, Trouble::Unschedulable(_) | Trouble::Gated)
            | Self::Unscheduled(_) => "Unschedulable",
            Self::Troubled(_, Trouble::ImagePull { .. }) => "ImagePull",
            Self::Troubled(_, Trouble::CrashLoop { .. }) | Self::PodsFail => "CrashLoop",
            Self::Troubled(_, Trouble::Configuration { .. }) => "Configuration",
            Self::Overdue(..) => "NotReady",
            Self::DeadNode(..) => "DeadNode",
            Self::Lingering(_) => "Terminating",
            Self::NoController => "NoController",
            Self::Starting(_) => "Starting",
            Self::NodeComing => "NodeComing",
            Self::Maturing(_) => "MinReadySeconds",
            Self::Ending(_) => "Ending",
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
                | Self::Maturing(_)
                | Self::Ending(_)
                | Self::Working
        )
    }

    /// Whether a pod has no room, on the nodes or in a quota, for causes that a forecast can play.
    pub(crate) fn is_lack_of_room(&self) -> bool {
        match self {
            Self::Refused(Refusal::Quota(..)) => true,
            Self::Troubled(_, Trouble::Unschedulable(message)) => {
                ["olume", "claim"].iter().all(|word| !message.contains(word))
            }
            _ => false,
        }
    }
}
