//! Why a workload is waiting. The controller says what for; its pods say why that does not come.
//!
//! To add a cause: give it a [`Cause`] with a `reason`, find it in [`Diagnosis::cause`], and
//! the compiler asks for its sentence in `description.rs` and its fix in `advice.rs`.

mod advice;
mod cause;
mod description;
mod fix;
mod fixes;
mod kubectl;
mod overlap;
mod ownership;
mod stock_faults;

use std::time::Duration;

use rollcall_objects::apps::DeploymentStatus;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Text, Time};
use rollcall_workloads::Waiting;

use crate::options::Options;
use crate::simulation::{OVERDUE, has_failed, timing};
use crate::snapshot::{PodRevision, Snapshot, SnapshotPod, WorkloadHistory};

pub(crate) use self::cause::Cause;
pub use self::fix::Fix;
pub(crate) use self::fixes::{FixSearch, WORK_FOR_FIXES};
pub(crate) use self::kubectl::kubectl;
pub(crate) use self::overlap::overlaps;
pub(crate) use self::ownership::Owner;
pub(crate) use self::stock_faults::stock_faults;

/// A refusal is retried at least this often, so an older event is about something else.
const EVENT_LIFE: Duration = Duration::from_secs(1200);
/// The reasons of the events that say why a pod on a node is not ready.
const POD_EVENTS: [&str; 4] =
    ["FailedAttachVolume", "FailedMount", "FailedCreatePodSandBox", "Unhealthy"];
/// The reasons of the events with which Cluster Autoscaler and Karpenter promise a pod a node.
pub const SCALE_UP_EVENTS: [&str; 2] = ["TriggeredScaleUp", "Nominated"];
/// Cluster Autoscaler gives up on a new node after this long.
const NODE_WAIT: Duration = Duration::from_secs(15 * 60);

/// One workload that is not as it should be.
pub(crate) struct Diagnosis<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) history: &'a WorkloadHistory,
    /// Oldest first.
    pub(crate) pods: Vec<(&'a SnapshotPod, PodRevision)>,
    pub(crate) options: &'a Options,
}

impl<'a> Diagnosis<'a> {
    pub(crate) fn new(
        snapshot: &'a Snapshot,
        history: &'a WorkloadHistory,
        options: &'a Options,
    ) -> Self {
        let mut pods: Vec<_> = snapshot.pods_of(history).collect();
        pods.sort_by_key(|(it, _)| it.pod.meta.created);
        Self { snapshot, history, pods, options }
    }

    pub(crate) fn cause(&self, waiting: &Waiting) -> Cause<'a> {
        match waiting {
            Waiting::Paused => return Cause::Paused,
            Waiting::ManualDeletion(old) => return Cause::OnDelete(*old),
            Waiting::Invalid(cause) => return Cause::Invalid(cause.clone()),
            Waiting::Suspended => return Cause::Suspended,
            Waiting::Failed(message) => return Cause::Failed(message.clone()),
            Waiting::OtherManager(_) => return Cause::Running(waiting.to_string()),
            Waiting::Occupied(kind, name) => return Cause::NameTaken(*kind, name.clone()),
            Waiting::OrderedPod(pod) => {
                if let Some(Cause::PodFailed(it, _) | Cause::NotReady(it, _)) =
                    self.failed_pod(false)
                    && it.pod.meta.key.name == *pod
                {
                    return Cause::OldPodNotReady(it);
                }
            }
            _ => {}
        }
        // A pod that finds no room may yet, for as long as others are coming or going.
        let found =
            self.dead_node(waiting).or_else(|| self.failed_pod(true)).or_else(|| self.movement());
        let found = found
            .or_else(|| self.refusal(waiting).map(Cause::of_refusal))
            .or_else(|| self.unscheduled_pod());
        let found = found.or_else(|| self.stuck_terminating_pod());
        let workload = &self.history.workload;
        found.unwrap_or_else(|| match waiting {
            _ if !workload.is_observed && self.is_overdue(workload.edited) => Cause::NoController,
            // A Job gives up by itself, if it must.
            Waiting::Completions { .. } | Waiting::BackingOff(_) if workload.is(Kind::JOB) => {
                Cause::Running(waiting.to_string())
            }
            Waiting::BackingOff(_) => Cause::PodsFail,
            Waiting::Writing | Waiting::ReplicaSetStatus if self.is_overdue(self.last_change()) => {
                Cause::NoController
            }
            Waiting::Writing | Waiting::ReplicaSetStatus => Cause::Working,
            _ => self.failed_pod(false).unwrap_or(Cause::Working),
        })
    }

    /// The pods that are not being deleted, of the present template or of the others.
    pub(crate) fn staying(&self, is_current: bool) -> impl Iterator<Item = &'a SnapshotPod> {
        let matching = self.pods.iter().filter(move |(it, revision)| {
            revision.is_current == is_current && !it.pod.meta.deleting
        });
        matching.map(|(it, _)| *it)
    }

    pub(crate) fn is_overdue(&self, time: Time) -> bool {
        self.snapshot.now.since(time) > OVERDUE
    }

    /// When the workload, its sets or its pods were last seen to change.
    pub(crate) fn last_change(&self) -> Time {
        let sets = self.history.sets.values().map(|set| set.edited);
        let pods = self.pods.iter().map(|(it, _)| it.last_change());
        sets.chain(pods).fold(self.history.workload.last_change(), Ord::max)
    }

    fn dead_node_of(&self, it: &'a SnapshotPod) -> Option<&'a Text> {
        let is_dead =
            |name: &&Text| self.snapshot.nodes.get(*name).is_some_and(|it| it.info.is_not_ready);
        it.pod.node.as_ref().filter(is_dead)
    }

    fn dead_node(&self, waiting: &Waiting) -> Option<Cause<'a>> {
        // A ReplicaSet replaces a pod without waiting for its end.
        let awaits_ends = *waiting == Waiting::OldPodsEnding
            || matches!(self.history.workload.name.kind, Kind::DAEMON_SET | Kind::STATEFUL_SET);
        let is_in_the_way =
            |(it, revision): &&(&SnapshotPod, PodRevision)| match it.pod.meta.deleting {
                true => awaits_ends,
                false => !it.pod.is_ready && revision.is_current,
            };
        let found = self
            .pods
            .iter()
            .filter(is_in_the_way)
            .find_map(|(it, _)| Some(Cause::DeadNode(it, self.dead_node_of(it)?)));
        // A DaemonSet goes on around a dead node for as long as its budget allows.
        found.filter(|_| self.movement().is_none())
    }

    fn failed_pod(&self, is_current: bool) -> Option<Cause<'a>> {
        let timing = timing(self.snapshot, self.history, self.options);
        let has_failed = |it: &&SnapshotPod| {
            !it.pod.is_ready
                && self.dead_node_of(it).is_none()
                && has_failed(it, &timing, self.snapshot.now)
        };
        let it =
            self.staying(is_current).filter(has_failed).min_by_key(|it| it.failure.is_none())?;
        let last_event = POD_EVENTS
            .iter()
            .filter_map(|reason| self.snapshot.last_event(&it.pod.meta.uid, reason));
        let last_event =
            last_event.max_by_key(|it| it.last_timestamp).map(|it| it.message.as_str());
        Some(
            it.failure
                .as_ref()
                .map_or(Cause::NotReady(it, last_event), |failure| Cause::PodFailed(it, failure)),
        )
    }

    fn movement(&self) -> Option<Cause<'a>> {
        let (now, delay) = (self.snapshot.now, self.history.workload.min_ready_seconds);
        let is_starting = |it: &&SnapshotPod| {
            let is_placed = it.pod.is_bound || !self.is_overdue(it.pod.meta.created);
            !it.pod.is_ready
                && is_placed
                && !it.has_lasting_failure()
                && self.dead_node_of(it).is_none()
        };
        let is_ending = |it: &&SnapshotPod| {
            it.grace_ends.is_some_and(|end| !self.is_overdue(end))
                && self.dead_node_of(it).is_none()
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
                .map(Cause::MinReady)
                .or((ending > 0).then_some(Cause::PodsTerminating(ending))),
            (starting, _) => Some(Cause::Starting(starting)),
        }
    }

    /// Our own engine knows of a refusal only if it sent the write. Else the cluster must tell.
    fn refusal(&self, waiting: &Waiting) -> Option<StatusError> {
        let workload = &self.history.workload;
        let uncreated = workload
            .conditions
            .get("Progressing")
            .filter(|it| it.reason == DeploymentStatus::REPLICA_SET_CREATE_ERROR);
        let condition = workload.conditions.get("ReplicaFailure").or(uncreated);
        let is_recent =
            |time| time >= workload.edited && self.snapshot.now.since(time) < EVENT_LIFE;
        let event = self.snapshot.last_event(&workload.meta.uid, "FailedCreate");
        let event = event.filter(|it| it.last_timestamp.is_some_and(is_recent));
        match waiting {
            Waiting::Refused(error) => Some(error.clone()),
            Waiting::Writing => {
                condition.map(|it| &*it.message).or(event.map(|it| &*it.message)).map(|message| {
                    StatusError::unanswered(message.trim_start_matches("Error creating: "))
                })
            }
            _ => None,
        }
    }

    fn unscheduled_pod(&self) -> Option<Cause<'a>> {
        let it = self.staying(true).find(|it| !it.pod.is_bound)?;
        let mut news = SCALE_UP_EVENTS
            .iter()
            .filter_map(|news| self.snapshot.last_event(&it.pod.meta.uid, news));
        if news
            .any(|it| it.last_timestamp.is_some_and(|at| self.snapshot.now.since(at) < NODE_WAIT))
        {
            return Some(Cause::NodeComing);
        }
        Some(match &it.fit_error {
            Some(error) => Cause::Unschedulable(it, error),
            None if it.spec.is_gated => Cause::SchedulingGated(it),
            None => Cause::Unscheduled(it),
        })
    }

    fn stuck_terminating_pod(&self) -> Option<Cause<'a>> {
        let is_lingering =
            |it: &&SnapshotPod| it.grace_ends.is_some_and(|end| self.is_overdue(end));
        self.pods.iter().map(|it| it.0).find(is_lingering).map(Cause::StuckTerminating)
    }
}
