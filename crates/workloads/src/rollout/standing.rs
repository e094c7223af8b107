//! What the controller says of a release that is not complete.

use std::fmt;

use rollcall_objects::Time;

use super::record::{Failure, Phase};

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
