//! Where a CronJob differs from stock's on purpose.

use super::{Documented, Fork};
use crate::api::{Fields, Kind};
use crate::compare::diff::{Difference, differences};
use crate::compare::state::State;

pub(super) const DOCUMENTED: &[Documented] = &[Documented {
    name: "a new schedule starts no run whose time has passed",
    applies: past_run_was_started,
    scope: follows_from_a_run,
}];

/// Under `Replace`, a run also ends the one before.
fn follows_from_a_run(difference: &Difference) -> bool {
    match difference.kind {
        Kind::Job | Kind::Pod => true,
        Kind::CronJob => {
            difference.path == " events" || difference.is_in_status(&["active", "lastScheduleTime"])
        }
        _ => false,
    }
}

fn past_run_was_started(fork: &Fork) -> bool {
    let differs =
        |state: &State, field| state.workload().text(field) != fork.before.workload().text(field);
    let is_the_edit = |difference: &Difference| {
        difference.kind == Kind::CronJob
            && matches!(&*difference.path, ".spec.schedule" | ".metadata.generation")
    };
    differs(fork.stock, "/spec/schedule")
        && differs(fork.stock, "/status/lastScheduleTime")
        && differences(fork.before, fork.subject).iter().all(is_the_edit)
}
