//! Plays a scenario with an edit, and tells which workloads then complete.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::simulation::{Scenario, Simulation};

/// A change to try.
#[derive(Default)]
pub(super) struct Edit {
    pub(super) change: String,
    /// Merge patches.
    pub(super) patches: Vec<(ObjectRef, Value)>,
    /// With these, no autoscaler adds any.
    pub(super) nodes: Vec<Object>,
}

impl Edit {
    pub(super) fn of_spec(name: &ObjectRef, change: impl Into<String>, spec: Value) -> Self {
        let patches = vec![(name.clone(), json!({"spec": spec}))];
        Self { change: change.into(), patches, nodes: Vec::new() }
    }
}

/// How a workload gets to its end.
#[derive(Clone, Copy)]
pub(super) struct Completion {
    pub(super) min_available: u32,
    pub(super) is_outage: bool,
}

impl Completion {
    pub(super) fn worst(self, other: Self) -> Self {
        Self {
            min_available: self.min_available.min(other.min_available),
            is_outage: self.is_outage || other.is_outage,
        }
    }
}

/// Of the workloads that complete.
pub(super) type Completions = BTreeMap<ObjectRef, Completion>;

/// A whole plan, or a part of one, on which edits are tried.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) wanted: &'a [Object],
    /// The workloads that stall with no edit. An edit must stall no other.
    pub(super) stalled: &'a BTreeSet<ObjectRef>,
}

impl Stage<'_> {
    /// The workloads that complete under all these tie-breaks. It stops once one that is `needed` does not.
    pub(super) fn prove(
        &self,
        edit: &Edit,
        tie_breaks: &[u64],
        needed: &[&ObjectRef],
    ) -> Result<Option<Completions>, Error> {
        let mut all: Option<Completions> = None;
        for tie_break in tie_breaks {
            let mut own = self.play(edit, *tie_break)?;
            if let Some(all) = all {
                let both = all
                    .into_iter()
                    .filter_map(|(name, one)| Some((own.get(&name)?.worst(one), name)));
                own = both.map(|(completion, name)| (name, completion)).collect();
            }
            if !needed.iter().all(|name| own.contains_key(name)) {
                return Ok(None);
            }
            all = Some(own);
        }
        Ok(all)
    }

    /// None count as complete if the edit stalls a workload that did not stall before.
    pub(super) fn play(&self, edit: &Edit, tie_break: u64) -> Result<Completions, Error> {
        let Some(run) = self.run(edit, tie_break, None)? else { return Ok(Completions::new()) };
        let edited = edit.patches.iter().map(|(name, _)| name);
        let applied: BTreeSet<_> =
            self.wanted.iter().map(|object| &object.name).chain(edited).collect();
        let mut completions = Completions::new();
        for (name, meter) in &run.meters {
            if !run.stalls(name, applied.contains(name)) {
                let is_outage = meter.min_available == 0 && meter.start().available > 0;
                completions.insert(
                    name.clone(),
                    Completion { min_available: meter.min_available, is_outage },
                );
            } else if !self.stalled.contains(name) {
                return Ok(Completions::new());
            }
        }
        Ok(completions)
    }

    /// None if the API would refuse the edit.
    pub(super) fn run(
        &self,
        edit: &Edit,
        tie_break: u64,
        max_new_nodes: Option<u32>,
    ) -> Result<Option<Simulation>, Error> {
        let mut wanted: Vec<_> = edit.nodes.iter().chain(self.wanted).cloned().collect();
        for (name, patch) in &edit.patches {
            if wanted.iter().all(|object| object.name != *name) {
                wanted.splice(..0, self.scenario.object(name)?);
            }
            let edited = wanted.iter_mut().filter(|object| object.name == *name);
            edited.for_each(|object| json_patch::merge(&mut object.value, patch));
        }
        let usual = self.scenario.node_events.max_new_nodes.filter(|_| edit.nodes.is_empty());
        match self.scenario.run_with(&wanted, tie_break, max_new_nodes.or(usual).unwrap_or(0)) {
            Err(Error::Object { .. }) => Ok(None),
            run => run.map(Some),
        }
    }
}

/// What an attempt gives for the least amount at which it succeeds, if more never does worse.
pub(super) fn least<T>(
    mut low: u32,
    most: u32,
    attempt: impl Fn(u32) -> Result<Option<T>, Error>,
) -> Result<Option<T>, Error> {
    if low > most {
        return Ok(None);
    }
    // Nearly always the smallest will do.
    let Some(mut best) = (match attempt(low)? {
        None if low < most => attempt(most)?,
        first => return Ok(first),
    }) else {
        return Ok(None);
    };
    let mut high = most;
    while high - low > 1 {
        let middle = low.midpoint(high);
        match attempt(middle)? {
            Some(found) => (best, high) = (found, middle),
            None => low = middle,
        }
    }
    Ok(Some(best))
}
