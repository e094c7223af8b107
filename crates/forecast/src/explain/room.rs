//! Checks a lack of room by a forecast: the scheduler's or the quota's verdict may be out of date.

use std::cell::Cell;

use rollcall_objects::{Kind, Text};

use super::{Explanation, State};
use crate::diagnosis::{Cause, Diagnosis, FixSearch};
use crate::error::Error;
use crate::object::Object;
use crate::simulation::Scenario;
use crate::snapshot::Presence;

/// A workload as it is, in a simulation that stalls too.
pub(super) struct Replay {
    scenario: Scenario,
    wanted: [Object; 1],
}

impl Replay {
    /// None if the simulation completes.
    pub(super) fn play(diagnosis: &Diagnosis<'_>) -> Result<Option<Self>, Error> {
        let workload = &diagnosis.history.workload;
        let wanted = [Object { name: workload.name.clone(), value: workload.json.parse()? }];
        let scenario = Scenario::new(diagnosis.snapshot, &wanted, diagnosis.options)?;
        let stalls = scenario.run(&wanted, 0)?.waiting(&workload.name).is_some();
        Ok(stalls.then_some(Self { scenario, wanted }))
    }
}

impl Explanation {
    /// Puts proved fixes in the place of advice, if there are any.
    pub(super) fn try_out(
        &mut self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
        work_left: &Cell<usize>,
    ) -> Result<(), Error> {
        let Some(Replay { scenario, wanted }) = &Replay::play(diagnosis)? else {
            self.take_room(diagnosis, cause);
            return Ok(());
        };
        let stalled = [diagnosis.history.workload.name.clone()];
        let search = FixSearch { scenario, wanted, tie_breaks: &[0], stalled: &stalled, work_left };
        let proved = search.fixes(diagnosis, cause)?;
        if !proved.is_empty() {
            self.fixes = proved;
        }
        Ok(())
    }

    /// A simulation has found room. That counts only if it saw all, and the refusal is fresh.
    pub(super) fn take_room(&mut self, diagnosis: &Diagnosis<'_>, cause: &Cause<'_>) {
        if sees_the_room(diagnosis, cause) && !diagnosis.is_overdue(diagnosis.last_change()) {
            self.cause = Some("a pod found no room, but there is some now".to_owned());
            (self.state, self.fixes) = (State::Progressing, Vec::new());
        } else {
            let untried = "by what could be seen there is room, so no fix was tried out";
            self.warnings.push(untried.to_owned());
        }
    }
}

/// Whether the snapshot has all that the quota or the scheduler went by.
pub(super) fn sees_the_room(diagnosis: &Diagnosis<'_>, cause: &Cause<'_>) -> bool {
    let snapshot = diagnosis.snapshot;
    match cause {
        Cause::Quota(exceeded) => {
            let quota = diagnosis.sibling(Kind::RESOURCE_QUOTA, &exceeded.quota);
            snapshot.presence(&quota) == Presence::Present
        }
        Cause::Unschedulable(pod, _) => {
            !snapshot.nodes.is_empty()
                && snapshot.has_all(Kind::POD, &Text::default())
                && pod.spec.claims.is_empty()
        }
        _ => false,
    }
}
