//! What the controller says of a release that is not complete.

use std::fmt;

use rollcall_engine::Event;
use rollcall_objects::Time;

use super::judge::Judge;
use crate::release::{Failure, Phase};

/// Where a guarded release stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    /// The number of its revision.
    pub revision: i64,
    /// That of the last good one.
    pub stable_revision: Option<i64>,
    /// The step that it is at, or last was at, from 1.
    pub step: u32,
    /// How many steps it has.
    pub steps: u32,
    /// How many pods are new.
    pub new_pods: u32,
    /// How many may be.
    pub allowed_pods: u32,
    /// What it does.
    pub state: State,
}

/// What a guarded release does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// It is at a step.
    Step(Awaited),
    /// It is past its steps.
    Finishing,
    /// It is back on the stable revision, or on its way there.
    Aborted(Failure),
    /// It stays as it is.
    Stopped(Failure),
    /// It stays as it is until this mistake in an annotation is mended.
    Invalid(String),
}

/// What a step waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// Its pods, to be available.
    Pods,
    /// The end of its hold.
    Time(Time),
    /// `rollcall promote`.
    Promotion,
    /// The same, since the step cannot be held beside kube-controller-manager, for this cause.
    Impossible(&'static str),
    /// An answer to its check. This is what was wrong with the last one, if one came.
    Check(Option<String>),
    /// Its user, who has paused it or scaled it to zero.
    Resumption,
    /// The controller, whose next move is due.
    Controller,
}

impl Judge<'_> {
    /// What holds until the next record is stored.
    pub(super) fn stored_state(&self) -> Option<State> {
        let record = self.release.record.as_ref()?;
        match record.phase {
            Phase::Step => Some(State::Step(Awaited::Controller)),
            Phase::Finishing => Some(State::Finishing),
            Phase::Aborted => record.failure.map(State::Aborted),
            Phase::Stopped => record.failure.map(State::Stopped),
            Phase::Unguarded | Phase::Complete => None,
        }
    }

    pub(super) fn standing(&self, state: State) -> Option<Standing> {
        let record = self.release.record.as_ref()?;
        Some(Standing {
            revision: record.release,
            stable_revision: self.release.stable().map(|stable| stable.number),
            step: record.step,
            steps: self.policy.as_ref().map_or(0, |policy| policy.steps.iter().map(|_| 1).sum()),
            new_pods: self.census.count(self.current.hash),
            allowed_pods: match record.phase {
                Phase::Step | Phase::Stopped => self.goal(record.pods),
                Phase::Aborted => 0,
                _ => self.release.subject.wanted(),
            },
            state,
        })
    }
}

impl Standing {
    /// What keeps a step from being as its user meant it.
    pub(super) fn caution(&self) -> Option<Event> {
        let (reason, message) = match &self.state {
            State::Step(Awaited::Impossible(_)) => ("CannotHold", self.to_string()),
            State::Step(Awaited::Check(Some(_))) => ("CheckUnanswered", self.to_string()),
            State::Step(Awaited::Time(_) | Awaited::Promotion)
                if self.new_pods > self.allowed_pods =>
            {
                (
                    "CannotHold",
                    format!(
                        "revision {} is past step {}, and kube-controller-manager cannot take a DaemonSet's pods back",
                        self.revision, self.step
                    ),
                )
            }
            _ => return None,
        };
        Some(Event::warning(reason, message.replacen("revision", "Revision", 1)))
    }
}

impl State {
    /// The phase that it is stored as.
    pub fn phase(&self) -> Phase {
        match self {
            Self::Step(_) => Phase::Step,
            Self::Finishing => Phase::Finishing,
            Self::Aborted(_) => Phase::Aborted,
            Self::Stopped(_) | Self::Invalid(_) => Phase::Stopped,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { revision, step, steps, .. } = self;
        match &self.state {
            State::Step(awaited) => {
                write!(
                    f,
                    "revision {revision} is at step {step} of {steps}, and waits for {awaited}"
                )
            }
            State::Finishing => write!(f, "revision {revision} is finishing"),
            State::Aborted(failure) => write!(f, "revision {revision} was aborted, as {failure}"),
            State::Stopped(failure) => write!(f, "revision {revision} was stopped, as {failure}"),
            State::Invalid(mistake) => write!(f, "revision {revision} is held back by {mistake}"),
        }
    }
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pods => write!(f, "its pods to be available"),
            Self::Time(end) => write!(f, "its hold to end at {end}"),
            Self::Promotion => write!(f, "a promotion"),
            Self::Impossible(cause) => write!(f, "a promotion, since {cause}"),
            Self::Check(None) => write!(f, "its check to pass"),
            Self::Check(Some(cause)) => write!(f, "its check to pass: {cause}"),
            Self::Controller => write!(f, "the rollout controller to take it on"),
            Self::Resumption => write!(f, "the workload to be resumed, or scaled up"),
        }
    }
}
