//! What a Deployment reports: its counts, and whether it is available and making progress.
//!
//! Reasons and messages are those of kube-controller-manager, because clients match on them.

use rollcall_engine::Write;
use rollcall_objects::apps::{DeploymentStatus, ReplicaSet};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Condition, ConditionStatus, Kind, Text, Time};

use super::annotations::REVISION_HISTORY;
use super::writes::CREATE_ERROR;
use super::{Rollout, writes};
use crate::common::pods::with_terminating;
use crate::limits::LARGEST_COUNT;
use crate::release::Allowance;
use crate::replica_set::REPLICA_FAILURE;
use crate::revisions::REVISION;

const AVAILABLE: &str = "Available";
const PROGRESSING: &str = "Progressing";

/// The `progressDeadlineSeconds` that stands for no deadline, and so for no Progressing condition.
const NO_DEADLINE: u32 = i32::MAX.unsigned_abs();

/// The reasons of the Progressing condition.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Created,
    Found,
    Advanced,
    Complete,
    TimedOut,
    Paused,
    Resumed,
    /// The controller `rollout` keeps the deadline.
    Held,
}

pub(super) struct Report {
    pub(super) status: DeploymentStatus,
    /// Whether all wanted pods are current and available, and no old one is left.
    pub(super) is_complete: bool,
    /// When the rollout times out unless it makes progress.
    pub(super) deadline: Option<Time>,
}

pub(super) fn report(rollout: &Rollout<'_>) -> Report {
    let Rollout { deployment, limits, sets, .. } = rollout;
    let available = sets.sum(|set| set.status.available_replicas);
    let mut status = DeploymentStatus {
        observed_generation: deployment.meta.generation,
        replicas: sets.sum(|set| set.status.replicas),
        updated_replicas: sets.current.map_or(0, |set| set.status.replicas),
        ready_replicas: sets.sum(|set| set.status.ready_replicas),
        available_replicas: available,
        unavailable_replicas: sets
            .sum(|set| set.spec.replicas)
            .saturating_sub(available)
            .min(LARGEST_COUNT),
        ..deployment.status.clone()
    };
    let is_complete = [status.replicas, status.updated_replicas, available] == [limits.replicas; 3];

    let (truth, reason, message) = if available >= limits.min_available() {
        (ConditionStatus::True, "MinimumReplicasAvailable", "Deployment has minimum availability.")
    } else {
        (
            ConditionStatus::False,
            "MinimumReplicasUnavailable",
            "Deployment does not have minimum availability.",
        )
    };
    status.conditions.set(condition(rollout, AVAILABLE, truth, reason, message));

    let mut report = Report { status, is_complete, deadline: None };
    if !deployment.meta.deleting {
        report.follow_progress(rollout);
        report.relay_replica_failure(rollout);
    }
    let terminating = sets.sum(|set| set.status.terminating_replicas.unwrap_or(0));
    let status = with_terminating(report.status, &deployment.status, terminating, |status| {
        &mut status.terminating_replicas
    });
    Report { status, ..report }
}

/// Whether a pod has turned ready or available, or stopped being so.
pub(super) fn has_readiness_changed(before: &DeploymentStatus, after: &DeploymentStatus) -> bool {
    before.ready_replicas != after.ready_replicas
        || before.available_replicas != after.available_replicas
}

/// The stored status, with the news that the current set cannot be created.
pub(super) fn creation_refused(rollout: &Rollout<'_>, failure: &StatusError) -> Option<Write> {
    let deployment = rollout.deployment;
    deadline_seconds(rollout).filter(|_| !failure.is_namespace_terminating())?;
    let message =
        writes::creation_failure_prefix(&writes::key_for_current(rollout)) + &failure.message;
    let mut status = deployment.status.clone();
    status.conditions.set(condition(
        rollout,
        PROGRESSING,
        ConditionStatus::False,
        CREATE_ERROR,
        &message,
    ));
    Write::status(Kind::DEPLOYMENT, &deployment.meta, &deployment.status, &status)
}

/// The status that stock has stored, if it is wrong about whether the release has failed.
pub(super) fn while_paused(rollout: &Rollout<'_>, has_failed: bool) -> Option<Write> {
    let (deployment, timed_out) = (rollout.deployment, Progress::TimedOut);
    // Without a deadline, stock would remove the condition again.
    deadline_seconds(rollout)?;
    let mut status = deployment.status.clone();
    let says_so =
        status.conditions.get(PROGRESSING).is_some_and(|told| told.reason == timed_out.reason());
    if says_so != has_failed {
        status
            .conditions
            .set(if has_failed { timed_out } else { Progress::Paused }.condition(rollout));
    }
    Write::status(Kind::DEPLOYMENT, &deployment.meta, &deployment.status, &status)
}

impl Report {
    /// Why a ReplicaSet cannot create or delete its pods.
    pub(super) fn replica_failure(&self) -> Option<&Text> {
        self.status.conditions.get(REPLICA_FAILURE).map(|condition| &condition.message)
    }

    fn relay_replica_failure(&mut self, rollout: &Rollout<'_>) {
        match rollout.sets.all().find_map(|set| set.status.conditions.get(REPLICA_FAILURE)) {
            Some(failure) => {
                let last_update_time = failure.last_transition_time;
                self.status.conditions.set(Condition { last_update_time, ..failure.clone() });
            }
            None => self.status.conditions.remove(REPLICA_FAILURE),
        }
    }

    fn follow_progress(&mut self, rollout: &Rollout<'_>) {
        match &rollout.allowance {
            Allowance::Only(limit) if limit.has_failed => {
                return self.status.conditions.set(Progress::TimedOut.condition(rollout));
            }
            Allowance::Undecided | Allowance::Only(_) if !rollout.deployment.spec.paused => {
                return self.status.conditions.set(Progress::Held.condition(rollout));
            }
            _ => {}
        }
        let Some(seconds) = deadline_seconds(rollout) else {
            return self.status.conditions.remove(PROGRESSING);
        };
        if rollout.deployment.spec.paused {
            // A pause does not hide that the rollout had already failed.
            if !self.is(Progress::TimedOut) {
                self.status.conditions.set(Progress::Paused.condition(rollout));
            }
            return;
        }
        if self.is(Progress::Paused) || self.is(Progress::Held) {
            self.status.conditions.set(Progress::Resumed.condition(rollout));
        }

        let mut before = rollout.deployment.status.clone();
        if let Some(start) = self.start_of_rollout(rollout) {
            self.status.conditions.refresh(start.condition(rollout));
            // The pods that were counted as updated are old now.
            before.updated_replicas = 0;
        }
        if self.is(Progress::Complete) && self.status.replicas == self.status.updated_replicas {
            // Scaling a finished rollout, or losing one of its pods, does not reopen it.
        } else if self.is_complete {
            self.status.conditions.set(Progress::Complete.condition(rollout));
        } else if has_advanced(&before, &self.status) {
            self.status.conditions.refresh(Progress::Advanced.condition(rollout));
        }

        if !self.is(Progress::Complete) && !self.is(Progress::TimedOut) {
            let last_progress =
                self.status.conditions.get(PROGRESSING).and_then(|it| it.last_update_time);
            // The stored time was cut to whole seconds, and the deadline must not come early.
            self.deadline = last_progress.map(|time| time.plus_seconds(seconds + 1));
            if self.deadline.take_if(|deadline| *deadline <= rollout.context.now).is_some() {
                self.status.conditions.set(Progress::TimedOut.condition(rollout));
            }
        }
    }

    /// How the rollout to the current set began, if no status has told of it yet.
    fn start_of_rollout(&self, rollout: &Rollout<'_>) -> Option<Progress> {
        let set = rollout.sets.current?;
        let told = self.status.conditions.get(PROGRESSING);
        let is_about_this_set = |told: &Condition| {
            told.reason != CREATE_ERROR
                && told.message.contains(&format!("{:?}", set.meta.key.name))
        };
        // A revision annotation that a client merely dropped is no news.
        let was_dropped = !rollout.deployment.annotations.contains_key(REVISION)
            && told.is_some_and(is_about_this_set);
        let is_news = writes::unrecorded_revision(rollout).is_some() && !was_dropped;
        match (is_news, told) {
            (true, _) if was_made_for_this_rollout(rollout, set) => Some(Progress::Created),
            (true, _) | (_, None) => Some(Progress::Found),
            (false, Some(_)) => None,
        }
    }

    fn is(&self, progress: Progress) -> bool {
        self.status.conditions.get(PROGRESSING).is_some_and(|it| it.reason == progress.reason())
    }
}

impl Progress {
    fn reason(self) -> &'static str {
        match self {
            Self::Created => "NewReplicaSetCreated",
            Self::Found => "FoundNewReplicaSet",
            Self::Advanced => "ReplicaSetUpdated",
            Self::Complete => DeploymentStatus::NEW_REPLICA_SET_AVAILABLE,
            Self::TimedOut => DeploymentStatus::PROGRESS_DEADLINE_EXCEEDED,
            Self::Held => "RolloutInSteps",
            Self::Paused => "DeploymentPaused",
            Self::Resumed => "DeploymentResumed",
        }
    }

    fn condition(self, rollout: &Rollout<'_>) -> Condition {
        let (kind, name) = match rollout.sets.current {
            Some(set) => (Kind::REPLICA_SET, &set.meta.key.name),
            None => (Kind::DEPLOYMENT, &rollout.deployment.meta.key.name),
        };
        let (truth, message) = match self {
            Self::Created => (ConditionStatus::True, format!("Created new replica set {name:?}")),
            Self::Found => (ConditionStatus::True, format!("Found new replica set {name:?}")),
            Self::Advanced => (ConditionStatus::True, format!("{kind} {name:?} is progressing.")),
            Self::Complete => {
                (ConditionStatus::True, format!("{kind} {name:?} has successfully progressed."))
            }
            Self::TimedOut => {
                (ConditionStatus::False, format!("{kind} {name:?} has timed out progressing."))
            }
            Self::Held => (ConditionStatus::True, format!("{kind} {name:?} is released in steps.")),
            Self::Paused => (ConditionStatus::Unknown, "Deployment is paused".to_owned()),
            Self::Resumed => (ConditionStatus::Unknown, "Deployment is resumed".to_owned()),
        };
        condition(rollout, PROGRESSING, truth, self.reason(), &message)
    }
}

/// Whether a new pod has come, an old one has gone, or more pods are ready or available.
fn has_advanced(before: &DeploymentStatus, after: &DeploymentStatus) -> bool {
    let old_pods =
        |status: &DeploymentStatus| status.replicas.saturating_sub(status.updated_replicas);
    after.updated_replicas > before.updated_replicas
        || old_pods(after) < old_pods(before)
        || after.ready_replicas > before.ready_replicas
        || after.available_replicas > before.available_replicas
}

/// Whether a set was neither adopted nor used before.
fn was_made_for_this_rollout(rollout: &Rollout<'_>, set: &ReplicaSet) -> bool {
    set.meta.created >= rollout.deployment.meta.created
        && !set.annotations.contains_key(REVISION_HISTORY)
}

fn deadline_seconds(rollout: &Rollout<'_>) -> Option<u32> {
    rollout.deployment.spec.progress_deadline_seconds.filter(|seconds| *seconds < NO_DEADLINE)
}

fn condition(
    rollout: &Rollout<'_>,
    topic: &str,
    status: ConditionStatus,
    reason: &str,
    message: &str,
) -> Condition {
    let condition = Condition::new(topic, status, reason, message, rollout.context.now);
    Condition { last_update_time: condition.last_transition_time, ..condition }
}
