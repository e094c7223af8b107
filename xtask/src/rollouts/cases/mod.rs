//! Every case.

mod failures;
mod outage;
mod steps;
mod tools;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use super::trial::Trial;
use super::workload::{KINDS, Shape};
use crate::api::Kind;

type Act = for<'a, 'b> fn(&'a mut Trial<'b>) -> LocalBoxFuture<'a, Result<()>>;

pub(super) struct Case {
    name: &'static str,
    pub(super) kinds: &'static [Kind],
    pub(super) shape: Shape,
    pub(super) steps: &'static str,
    /// One, or three: before the guard is killed, while it is down, and once it is back.
    pub(super) acts: &'static [Act],
}

impl Case {
    pub(super) fn name_for(&self, kind: Kind) -> String {
        format!("{}-{kind}", self.name).to_lowercase()
    }

    /// For a Deployment of this shape only.
    const fn sized(self, replicas: u32, surge: u32, unavailable: u32) -> Self {
        Self { kinds: &[Kind::Deployment], shape: Shape { replicas, surge, unavailable }, ..self }
    }
}

macro_rules! case {
    ($name:literal, $steps:expr, $($act:path),+) => {
        Case {
            name: $name,
            kinds: &KINDS,
            shape: Shape::USUAL,
            steps: $steps,
            acts: &[$(|trial| Box::pin($act(trial))),+],
        }
    };
}

const ONE_STEP: &str = "2:manual";
const TWO_STEPS: &str = "2:manual, 50%:manual";
const LADDER: &str = "1:manual, 30%:manual, 50%:manual, 70%:manual, 90%:manual";

pub(super) const ALL: &[Case] = &[
    case!("steps", "2:manual, 50%:5s, 80%:5s", steps::manual_then_timed),
    Case { shape: Shape::TEN, ..case!("reach", "1:manual", steps::reach) },
    case!("typo", ONE_STEP, steps::typo),
    case!("third-release", TWO_STEPS, steps::third_release),
    case!("scaling-share", "50%:manual", steps::scaling_a_share),
    case!("scaling-count", ONE_STEP, steps::scaling_a_count),
    case!("ladder-default", LADDER, steps::ladder).sized(10, 3, 2),
    case!("ladder-surge", LADDER, steps::ladder).sized(10, 1, 0),
    case!("ladder-no-surge", LADDER, steps::ladder).sized(10, 0, 1),
    case!("ladder-double", LADDER, steps::ladder).sized(10, 10, 0),
    case!("one-replica", "1:manual", steps::one_replica).sized(1, 1, 0),
    case!("abort", TWO_STEPS, failures::abort),
    case!("crash", ONE_STEP, failures::crash_and_mend),
    case!("stepless", ONE_STEP, failures::crash_without_steps),
    case!("deadline", ONE_STEP, failures::deadline_undoes),
    case!("check", "2:3s", failures::check),
    case!("helm", "2:5s, 50%:5s", tools::helm_waits),
    case!("reapply", ONE_STEP, tools::reapply),
    case!("undo", ONE_STEP, tools::undo),
    case!("release-all", ONE_STEP, tools::release_all),
    case!("killed", TWO_STEPS, outage::hold, outage::promote, outage::go_on),
    case!("unattended", ONE_STEP, outage::install, outage::release, outage::catch_up),
];
