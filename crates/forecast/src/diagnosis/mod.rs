//! Why a workload is waiting. The controller says what for; its pods say why that does not come.
//!
//! ```text
//!  unready, unscheduled, refusals ──> Cause ──┬──> description, fit, volumes    one sentence
//!  (pod_report and kubelet_messages           ├──> remedy, undo ──> advice
//!   read what a kubelet says)                 ├──> fixes               proved by a forecast
//!                                             └──> patience            how long --watch waits
//! ```
//!
//! To add a cause: give it a [`Cause`] with a `reason`, find it in [`Diagnosis::cause`], and
//! the compiler asks for its sentence in `description.rs` and its fix in `remedy.rs`.

mod advice;
mod cause;
mod description;
mod fit;
mod fix;
mod fixes;
mod kubectl;
mod kubelet_messages;
mod overlap;
mod ownership;
mod patience;
mod pod_report;
mod remedy;
mod restarts;
mod stock_faults;
mod undo;
mod unready;
mod unscheduled;
mod volumes;

use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::apps::DeploymentStatus;
use rollcall_objects::pod::PodPhase;
use rollcall_objects::status::{AdmissionError, StatusError};
use rollcall_objects::{Kind, Text, Time};
use rollcall_workloads::Waiting;

use crate::object::ObjectRef;
use crate::options::Options;
use crate::simulation::OVERDUE;
use crate::snapshot::{PodRevision, Snapshot, SnapshotPod, WorkloadHistory, data_keys};

pub(crate) use self::cause::{Cause, Missing, Supply, UnboundClaim};
pub use self::fix::Fix;
pub(crate) use self::fixes::{FixSearch, Memo, Stalls};
pub(crate) use self::kubectl::{kubectl, rollcall};
pub(crate) use self::overlap::overlaps;
pub(crate) use self::ownership::Owner;
pub(crate) use self::patience::Outlook;
use self::pod_report::PodReport;
pub(crate) use self::pod_report::{Holdup, OOM_KILLED, Probe};
pub(crate) use self::stock_faults::stock_faults;
pub(crate) use self::undo::essence;
pub use self::unscheduled::SCALE_UP_EVENTS;

/// A refusal is retried at least this often, so an older event is about something else.
const EVENT_LIFE: Duration = Duration::from_secs(1200);
/// So many pods that fail soon after they are made are no accident.
const REPEATED_FAILURES: usize = 3;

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
            Waiting::StockFault(fault) => return Cause::StockFault(fault.clone()),
            Waiting::Paused => return self.failure_behind_pause().unwrap_or(Cause::Paused),
            Waiting::ManualDeletion(old) => return Cause::OnDelete(*old),
            Waiting::Invalid(cause) => return Cause::Invalid(cause.clone()),
            Waiting::Suspended => return Cause::Suspended,
            Waiting::Failed(message) => return Cause::Failed(message.clone()),
            Waiting::OtherManager(_) => return Cause::Running(waiting.to_string()),
            Waiting::Occupied(kind, name) => return Cause::NameTaken(*kind, name.clone()),
            Waiting::OrderedPod(name) => {
                let old = self.staying(false).find(|old| old.pod.meta.key.name == *name);
                if let Some(old) = old.filter(|old| self.will_not_be_ready(old)) {
                    return Cause::OldPodNotReady(old);
                }
            }
            _ => {}
        }
        // A pod that finds no room may yet, for as long as others are coming or going.
        let found = (self.dead_node(waiting))
            .or_else(|| self.failed_pod(true))
            .or_else(|| self.do_pods_keep_failing(waiting).then_some(Cause::PodsFail))
            .or_else(|| self.movement())
            .or_else(|| self.refusal(waiting).map(|error| self.cause_of_refusal(error)))
            .or_else(|| {
                self.unscheduled_pod(self.staying(true).find(|it| !it.pod.is_bound)?).into()
            })
            .or_else(|| self.stuck_terminating_pod());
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

    /// Our own engine knows of a refusal only if it sent the write. Else the cluster must tell.
    pub(crate) fn refusal(&self, waiting: &Waiting) -> Option<StatusError> {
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

    /// The object of this kind and name that the workload's pods would mean.
    pub(crate) fn sibling(&self, kind: Kind, name: &str) -> ObjectRef {
        ObjectRef::new(kind, &self.history.workload.name.key.namespace, name)
    }

    fn cause_of_refusal(&self, error: StatusError) -> Cause<'a> {
        match error.admission() {
            Some(AdmissionError::ExceededQuota(quota)) => Cause::Quota(quota),
            Some(AdmissionError::Missing(kind, name)) => {
                let object = self.sibling(kind, &name);
                self.missing(Missing { object, key: None, evidence: error.message })
            }
            admission => Cause::Refused(error, admission),
        }
    }

    /// A complaint outlasts its cause until the next try, which may be minutes away.
    fn missing(&self, missing: Missing) -> Cause<'a> {
        let has_key = |json: &str, key| data_keys(json).is_ok_and(|keys| keys.contains(key));
        let json = self.snapshot.others.get(&missing.object);
        match json.is_some_and(|json| missing.key.as_ref().is_none_or(|key| has_key(json, key))) {
            true => Cause::Arrived(missing),
            false => Cause::Missing(missing),
        }
    }

    fn do_pods_keep_failing(&self, waiting: &Waiting) -> bool {
        let workload = &self.history.workload;
        let has_just_failed = |it: &&Arc<SnapshotPod>| {
            it.pod.phase == PodPhase::Failed
                && self.snapshot.now.since(it.pod.meta.created) < EVENT_LIFE
                && self.history.revision(&it.pod).is_some_and(|revision| revision.is_current)
        };
        let mut failed = self.snapshot.pods_near(self.history).filter(has_just_failed);
        !workload.is(Kind::JOB)
            && self.staying(true).all(|it| !it.pod.is_ready)
            && (matches!(waiting, Waiting::BackingOff(_))
                || failed.nth(REPEATED_FAILURES - 1).is_some())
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

    fn movement(&self) -> Option<Cause<'a>> {
        let (now, delay) = (self.snapshot.now, self.history.workload.min_ready_seconds);
        let is_starting = |it: &&SnapshotPod| {
            let is_placed = it.pod.is_bound
                || !self.is_overdue(it.pod.meta.created) && self.unbound_claim(it).is_none();
            !it.pod.is_ready
                && is_placed
                && !it.has_lasting_failure()
                && self.dead_node_of(it).is_none()
        };
        let is_ending = |it: &&SnapshotPod| {
            it.grace_ends.is_some_and(|end| !self.is_overdue(end))
                && self.dead_node_of(it).is_none()
        };
        let mut starting = self.staying(true).filter(is_starting);
        if let Some(first) = starting.next() {
            return Some(Cause::Starting(1 + starting.count(), PodReport::of(first).holdup()));
        }
        let available = self.staying(true).filter_map(|it| it.pod.available_from(delay));
        let ending = self.pods.iter().map(|it| it.0).filter(is_ending).count();
        let maturing = available.filter(|from| *from > now).min().map(Cause::MinReady);
        maturing.or((ending > 0).then_some(Cause::PodsTerminating(ending)))
    }

    fn stuck_terminating_pod(&self) -> Option<Cause<'a>> {
        let is_lingering =
            |it: &&SnapshotPod| it.grace_ends.is_some_and(|end| self.is_overdue(end));
        // A StatefulSet needs the name of a pod, so it waits for one that has finished too.
        let workload = &self.history.workload;
        let named = self.snapshot.pods_near(self.history).map(|it| &**it);
        let named =
            named.filter(|it| workload.is(Kind::STATEFUL_SET) && workload.claims(&it.pod.meta));
        self.pods.iter().map(|it| it.0).chain(named).find(is_lingering).map(Cause::StuckTerminating)
    }
}
