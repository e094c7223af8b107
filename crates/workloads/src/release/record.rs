//! How far a release has come, as labels on its ReplicaSet or ControllerRevision.
//!
//! Annotations would not do, as `kubectl rollout undo` copies a set's back to its Deployment. The
//! record names the number that its revision had, so a revision that is used again starts afresh.

use std::fmt;

use rollcall_objects::{Labels, ObjectMeta, Text, Time};
use serde_json::{Value, json};

use super::policy::Amount;

const RELEASE: &str = "rollcall/release";
const PHASE: &str = "rollcall/phase";
const STABLE: &str = "rollcall/stable";
const STEP: &str = "rollcall/step";
const PODS: &str = "rollcall/new-pods";
const PROGRESSED: &str = "rollcall/progressed";
const LACKING: &str = "rollcall/lacking";
const HOLDING: &str = "rollcall/holding-since";
const EXCUSED: &str = "rollcall/excused";
const FAILURE: &str = "rollcall/failure";
/// A label cannot hold `%`.
const PERCENT: &str = "pct";

/// Where a release stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It is on its way to a step, or holds there.
    Step,
    /// It is past its steps, and goes on by its own strategy. It may still fail.
    Finishing,
    /// It goes straight through, as there is no good revision to go back to.
    Unguarded,
    /// Every pod has been new and available.
    Complete,
    /// It has failed, and every pod goes back to the stable revision.
    Aborted,
    /// It has failed, and stays as it is.
    Stopped,
}

/// Why a release has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A new pod keeps crashing.
    CrashLoop,
    /// It has made no progress for too long.
    ProgressDeadlineExceeded,
    /// Its check gave 0.
    CheckFailed,
    /// Someone has aborted it.
    Requested,
    /// Its annotations cannot be read. It goes on once they can.
    InvalidPolicy,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    /// The number of its revision.
    pub(crate) release: i64,
    pub(crate) phase: Phase,
    /// The hash of the last good revision.
    pub(crate) stable: Option<Text>,
    /// From 1.
    pub(crate) step: u32,
    /// How many may be new, at a step or once stopped.
    pub(crate) pods: Amount,
    /// None while the deadline does not run.
    pub(crate) progress: Option<Headway>,
    /// Since when the step's pods have been available.
    pub(crate) holding: Option<Time>,
    pub(crate) failure: Option<Failure>,
    /// How many pods of a DaemonSet were failing before it began, as on nodes that are down.
    pub(crate) excused: u32,
}

/// The nearest that a release has come to its next goal, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Headway {
    pub(crate) at: Time,
    /// How many pods had yet to come, turn available, or go.
    pub(crate) lacking: u32,
    /// How many pods the workload wanted.
    pub(crate) wanted: u32,
}

/// Whether a revision has a record, however stale.
pub fn is_recorded(revision: &ObjectMeta) -> bool {
    revision.labels.get(RELEASE).is_some()
}

/// Whether the release of a revision with this number was left at a step, or has failed.
pub(crate) fn is_on_trial(revision: &ObjectMeta, number: i64) -> bool {
    let record = Record::read(&revision.labels, number);
    record
        .is_some_and(|record| matches!(record.phase, Phase::Step | Phase::Aborted | Phase::Stopped))
}

impl Record {
    pub(crate) fn new(release: i64, phase: Phase, stable: Option<Text>) -> Self {
        let (progress, holding, failure, excused) = Default::default();
        Self {
            release,
            phase,
            stable,
            step: 1,
            pods: Amount::Count(0),
            progress,
            holding,
            failure,
            excused,
        }
    }

    /// None unless it is of the revision with this number.
    pub(crate) fn read(labels: &Labels, number: i64) -> Option<Self> {
        let time = |name| labels.get(name)?.parse().ok().map(Time::from_unix_ms);
        let progress = || {
            let (lacking, wanted) = labels.get(LACKING)?.split_once("-of-")?;
            let (lacking, wanted) = (lacking.parse().ok()?, wanted.parse().ok()?);
            Some(Headway { at: time(PROGRESSED)?, lacking, wanted })
        };
        let (phase, failure) = (labels.get(PHASE)?, labels.get(FAILURE));
        Some(Self {
            release: labels.get(RELEASE)?.parse().ok().filter(|release| *release == number)?,
            phase: Phase::ALL.into_iter().find(|known| *phase == known.name())?,
            stable: labels.get(STABLE).cloned(),
            step: labels.get(STEP)?.parse().ok().filter(|step| *step > 0)?,
            pods: Amount::read(labels.get(PODS)?, PERCENT)?,
            progress: progress(),
            holding: time(HOLDING),
            excused: labels.get(EXCUSED).and_then(|count| count.parse().ok()).unwrap_or(0),
            failure: Failure::ALL
                .into_iter()
                .find(|known| failure.is_some_and(|own| *own == known.name())),
        })
    }

    /// A merge patch that stores a record, or removes any.
    pub(crate) fn patch(record: Option<&Self>) -> Value {
        let stamp = |time: Time| time.unix_ms().to_string();
        let progress = record.and_then(|record| record.progress);
        json!({"metadata": {"labels": {
            RELEASE: record.map(|record| record.release.to_string()),
            PHASE: record.map(|record| record.phase.name()),
            STABLE: record.and_then(|record| record.stable.as_ref()),
            STEP: record.map(|record| record.step.to_string()),
            PODS: record.map(|record| record.pods.to_string().replace('%', PERCENT)),
            PROGRESSED: progress.map(|headway| stamp(headway.at)),
            LACKING: progress.map(|headway| format!("{}-of-{}", headway.lacking, headway.wanted)),
            HOLDING: record.and_then(|record| record.holding).map(stamp),
            EXCUSED: record.filter(|record| record.excused > 0).map(|record| record.excused.to_string()),
            FAILURE: record.and_then(|record| record.failure).map(Failure::name),
        }}})
    }

    /// That of a revision's last release, whatever number it has now.
    pub(crate) fn last(labels: &Labels) -> Option<Self> {
        Self::read(labels, labels.get(RELEASE)?.parse().ok()?)
    }

    /// A mistake in the policy is no failure of the release.
    pub(crate) fn has_failed(&self) -> bool {
        self.failure.is_some_and(|failure| failure != Failure::InvalidPolicy)
    }

    /// The same release in another phase, with its clocks stopped.
    pub(crate) fn enter(&self, phase: Phase) -> Self {
        Self { phase, progress: None, holding: None, failure: None, ..self.clone() }
    }
}

impl Phase {
    /// Every phase.
    pub const ALL: [Self; 6] = [
        Self::Step,
        Self::Finishing,
        Self::Unguarded,
        Self::Complete,
        Self::Aborted,
        Self::Stopped,
    ];

    /// As it is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Step => "Step",
            Self::Finishing => "Finishing",
            Self::Unguarded => "Unguarded",
            Self::Complete => "Complete",
            Self::Aborted => "Aborted",
            Self::Stopped => "Stopped",
        }
    }
}

impl Failure {
    const ALL: [Self; 5] = [
        Self::CrashLoop,
        Self::ProgressDeadlineExceeded,
        Self::CheckFailed,
        Self::Requested,
        Self::InvalidPolicy,
    ];

    /// As it is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::CrashLoop => "CrashLoop",
            Self::ProgressDeadlineExceeded => "ProgressDeadlineExceeded",
            Self::CheckFailed => "CheckFailed",
            Self::Requested => "Requested",
            Self::InvalidPolicy => "InvalidPolicy",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CrashLoop => "a new pod kept crashing",
            Self::ProgressDeadlineExceeded => "it passed its progress deadline",
            Self::CheckFailed => "its check failed",
            Self::Requested => "someone asked for that",
            Self::InvalidPolicy => "its annotations cannot be read",
        })
    }
}
