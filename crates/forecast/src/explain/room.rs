//! Checks a lack of room by a forecast: the scheduler's or the quota's verdict may be out of date.

use std::collections::HashMap;
use std::sync::Arc;

use rollcall_objects::{Kind, Text};

use super::{Explanation, State};
use crate::diagnosis::{Cause, Diagnosis, Stalls};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::simulation::{Scenario, Simulation};
use crate::snapshot::{AnyWorkload, Presence, Snapshot};

/// A simulation of some workloads as they are.
pub(super) struct Replay {
    scenario: Scenario,
    wanted: Vec<Object>,
    runs: [Simulation; 1],
}

impl Replay {
    /// These workloads, in groups that select the same nodes. A group competes for room, and so is
    /// played together.
    pub(super) fn pools<'a, 'n>(
        snapshot: &'a Snapshot,
        names: impl Iterator<Item = &'n ObjectRef>,
    ) -> Vec<Vec<&'a Arc<AnyWorkload>>> {
        let (mut pools, mut places) = (Vec::new(), HashMap::new());
        for workload in names.filter_map(|name| snapshot.workloads.get(name)) {
            let spec = &workload.pod.spec;
            let pool =
                (&spec.node_selector, &spec.affinity.node_affinity.required, &spec.tolerations);
            let place = *places.entry(pool).or_insert(pools.len());
            pools.resize_with(pools.len().max(place + 1), Vec::new);
            pools[place].push(workload);
        }
        pools
    }

    pub(super) fn play(
        snapshot: &Snapshot,
        workloads: &[&Arc<AnyWorkload>],
        options: &Options,
    ) -> Result<Self, Error> {
        let objects = workloads
            .iter()
            .map(|it| Ok(Object { name: it.name.clone(), value: it.json.parse()? }));
        let wanted = objects.collect::<Result<Vec<_>, Error>>()?;
        let scenario = Scenario::new(snapshot, &wanted, options)?;
        Ok(Self { runs: [scenario.run(&wanted, 0)?], scenario, wanted })
    }

    pub(super) fn stalls(&self, name: &ObjectRef) -> bool {
        self.runs[0].waiting(name).is_some()
    }

    pub(super) fn all_stalls(&self) -> Stalls<'_> {
        Stalls::new(&self.scenario, &self.wanted, &self.runs)
    }
}

impl Explanation {
    /// Puts proved fixes in the place of advice, if there are any.
    pub(super) fn try_out(
        &mut self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
        stalls: &Stalls<'_>,
    ) -> Result<(), Error> {
        let proved = stalls.search(&[0]).fixes(diagnosis, cause)?;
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
