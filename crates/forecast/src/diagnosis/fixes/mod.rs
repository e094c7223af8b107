//! The smallest changes that end a stall, each proved by playing the forecast again.

mod drain;
mod room;

use std::cell::Cell;
use std::cmp::Reverse;

use serde_json::{Value, json};

use super::{Cause, Diagnosis, Fix, Owner, kubectl};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::simulation::{Scenario, Simulation};

/// In objects and writes, for all the searches of one forecast.
pub(crate) const WORK_FOR_FIXES: usize = 60_000;

/// Plays a scenario with one edit after another, for as long as its work allows.
pub(crate) struct FixSearch<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) wanted: &'a [Object],
    /// The tie-breaks under which a fix must hold, first one that stalled.
    pub(crate) tie_breaks: &'a [u64],
    /// The workloads that stall with no fix. A fix must stall no other.
    pub(crate) stalled: &'a [ObjectRef],
    /// Shared by all the searches of one forecast.
    pub(crate) work_left: &'a Cell<usize>,
}

/// A change to try.
#[derive(Default)]
struct Edit {
    change: String,
    /// Merge patches.
    patches: Vec<(ObjectRef, Value)>,
    /// With these, no autoscaler adds any.
    nodes: Vec<Object>,
}

impl Edit {
    fn of_spec(name: &ObjectRef, change: impl Into<String>, spec: Value) -> Self {
        let patches = vec![(name.clone(), json!({"spec": spec}))];
        Self { change: change.into(), patches, nodes: Vec::new() }
    }
}

type Found = Result<Option<Fix>, Error>;

impl FixSearch<'_> {
    /// The least harmful first.
    pub(crate) fn fixes(
        &self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
    ) -> Result<Vec<Fix>, Error> {
        let name = &diagnosis.history.workload.name;
        let edit = match cause {
            Cause::Paused => Edit::of_spec(name, "resume it", json!({"paused": false})),
            Cause::OnDelete(_) => {
                let spec = json!({"updateStrategy": {"type": "RollingUpdate"}});
                Edit::of_spec(name, "use the RollingUpdate strategy", spec)
            }
            _ => return self.make_room(diagnosis, cause).map(ranked),
        };
        Ok(ranked(vec![self.prove(diagnosis, edit)?]))
    }

    /// The edit of the least size that completes, if more never does worse.
    fn least(
        &self,
        diagnosis: &Diagnosis<'_>,
        mut low: u32,
        most: u32,
        edit: impl Fn(u32) -> Edit,
    ) -> Found {
        if low > most {
            return Ok(None);
        }
        // Nearly always the smallest will do.
        let Some(mut best) = (match self.prove(diagnosis, edit(low))? {
            None if low < most => self.prove(diagnosis, edit(most))?,
            first => return Ok(first),
        }) else {
            return Ok(None);
        };
        let mut high = most;
        while high - low > 1 {
            let middle = low.midpoint(high);
            match self.prove(diagnosis, edit(middle))? {
                Some(fix) => (best, high) = (fix, middle),
                None => low = middle,
            }
        }
        Ok(Some(best))
    }

    fn prove(&self, diagnosis: &Diagnosis<'_>, edit: Edit) -> Found {
        let (name, mut min_available, mut is_outage) =
            (&diagnosis.history.workload.name, u32::MAX, false);
        let is_applied = |name: &ObjectRef| {
            self.wanted.iter().any(|object| object.name == *name)
                || edit.patches.iter().any(|(edited, _)| edited == name)
        };
        for tie_break in self.tie_breaks {
            let Some(run) = self.run(&edit, *tie_break, None)? else { return Ok(None) };
            let mut concerned =
                run.meters.keys().filter(|other| *other == name || !self.stalled.contains(other));
            let meter = run
                .meters
                .get(name)
                .filter(|_| !concerned.any(|name| run.stalls(name, is_applied(name))));
            let Some(meter) = meter else { return Ok(None) };
            min_available = min_available.min(meter.min_available);
            is_outage |= meter.min_available == 0 && meter.start().available > 0;
        }
        let (change, command) = self.hand_over(diagnosis, edit)?;
        Ok(Some(Fix {
            change,
            command,
            is_proved: true,
            min_available: Some(min_available),
            is_outage,
        }))
    }

    /// An edit in words, and as a command unless the object's owner would undo that.
    fn hand_over(
        &self,
        diagnosis: &Diagnosis<'_>,
        edit: Edit,
    ) -> Result<(String, Option<String>), Error> {
        let mut commands = Vec::new();
        for (name, patch) in &edit.patches {
            let new =
                self.scenario.histories.get(name).map(|history| history.workload.json.clone());
            for json in self.scenario.snapshot.json(name).into_iter().chain(new) {
                if let Some(owner) = Owner::of(&json)? {
                    return Ok((format!("{}, in {owner}", edit.change), None));
                }
            }
            let words = ["patch", &name.for_kubectl(), "--type", "merge", "-p", &patch.to_string()];
            commands.push(kubectl(diagnosis.options, &name.key.namespace, &words));
        }
        let commands: Option<Vec<_>> = commands.into_iter().collect();
        Ok((edit.change, commands.filter(|all| !all.is_empty()).map(|all| all.join(" && "))))
    }

    /// None if the work is spent, or the API would refuse the edit.
    fn run(
        &self,
        edit: &Edit,
        tie_break: u64,
        max_new_nodes: Option<u32>,
    ) -> Result<Option<Simulation>, Error> {
        if self.work_left.get() == 0 {
            return Ok(None);
        }
        let mut wanted: Vec<_> = edit.nodes.iter().chain(self.wanted).cloned().collect();
        for (name, patch) in &edit.patches {
            if wanted.iter().all(|object| object.name != *name) {
                wanted.splice(..0, self.scenario.object(name)?);
            }
            let edited = wanted.iter_mut().filter(|object| object.name == *name);
            edited.for_each(|object| json_patch::merge(&mut object.value, patch));
        }
        let usual = self.scenario.node_events.max_new_nodes.filter(|_| edit.nodes.is_empty());
        let run = match self.scenario.run_with(
            &wanted,
            tie_break,
            max_new_nodes.or(usual).unwrap_or(0),
        ) {
            Err(Error::Object { .. }) => return Ok(None),
            run => run?,
        };
        self.work_left.set(self.work_left.get().saturating_sub(run.work));
        Ok(Some(run))
    }

    /// Whether an edit of the workload's spec means anything. One that stands in has none.
    fn may_edit(&self, name: &ObjectRef) -> bool {
        !self.scenario.scope.stand_ins.contains_key(name)
    }
}

/// By the fewest pods that each leaves available. Equals keep their order.
fn ranked(found: Vec<Option<Fix>>) -> Vec<Fix> {
    let mut fixes: Vec<_> = found.into_iter().flatten().collect();
    fixes.sort_by_key(|fix| Reverse(fix.min_available));
    fixes
}
