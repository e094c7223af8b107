//! What the searches for the fixes of one forecast share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rollcall_objects::Kind;

use super::FixSearch;
use super::quota::Raise;
use super::stage::{Completions, Edit, Stage};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::simulation::{Ending, Scenario, Simulation};
use crate::snapshot::Snapshot;

/// Values that are worked out at most once.
pub(crate) struct Memo<K, V>(RefCell<BTreeMap<K, Rc<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Ord, V> Memo<K, V> {
    pub(crate) fn get(
        &self,
        key: K,
        work_out: impl FnOnce() -> Result<V, Error>,
    ) -> Result<Rc<V>, Error> {
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let value = Rc::new(work_out()?);
        self.0.borrow_mut().insert(key, Rc::clone(&value));
        Ok(value)
    }
}

/// The runs of a scenario, and the workloads that stall in them.
pub(crate) struct Stalls<'a> {
    pub(super) scenario: &'a Scenario,
    wanted: &'a [Object],
    /// One for each tie-break.
    runs: &'a [Simulation],
    /// The place of each object in `wanted`.
    places: BTreeMap<&'a ObjectRef, usize>,
    pub(super) stalled: BTreeSet<ObjectRef>,
    /// Whether a fix was tried with only some of the workloads that compete for its room.
    pub(crate) has_sampled: Cell<bool>,
    snapshots: Memo<u64, Snapshot>,
    endings: Memo<u64, Ending>,
    /// The nodes that an autoscaler would add, by tie-break.
    pub(super) new_nodes: Memo<u64, Edit>,
    /// What comes of them, by the words of their edit and the tie-break.
    pub(super) with_new_nodes: Memo<(String, u64), Completions>,
    /// The least raise of each quota, by the tie-breaks under which it holds.
    pub(super) raises: Memo<(ObjectRef, Vec<u64>), Option<Raise>>,
}

/// Some workloads of a plan, to be played by themselves.
pub(super) struct Part {
    scenario: Scenario,
    wanted: Vec<Object>,
    stalled: BTreeSet<ObjectRef>,
}

impl<'a> Stalls<'a> {
    pub(crate) fn new(
        scenario: &'a Scenario,
        wanted: &'a [Object],
        runs: &'a [Simulation],
    ) -> Self {
        let places: BTreeMap<_, _> = wanted.iter().map(|object| &object.name).zip(0..).collect();
        let stalled = scenario.histories.keys().filter(|name| {
            !scenario.pruned.contains(name)
                && runs.iter().any(|run| run.stalls(name, places.contains_key(name)))
        });
        Self {
            stalled: stalled.cloned().collect(),
            has_sampled: Cell::new(false),
            snapshots: Memo::default(),
            endings: Memo::default(),
            new_nodes: Memo::default(),
            with_new_nodes: Memo::default(),
            raises: Memo::default(),
            scenario,
            wanted,
            runs,
            places,
        }
    }

    /// Whether it is among the objects that are applied.
    pub(crate) fn is_wanted(&self, name: &ObjectRef) -> bool {
        self.places.contains_key(name)
    }

    /// For fixes that hold under these tie-breaks, the first of which stalled.
    pub(crate) fn search(&'a self, tie_breaks: &'a [u64]) -> FixSearch<'a> {
        FixSearch { stalls: self, scenario: self.scenario, tie_breaks, part: Memo::default() }
    }

    pub(super) fn run(&self, tie_break: u64) -> &Simulation {
        &self.runs[tie_break as usize]
    }

    /// The cluster as a run has left it.
    pub(crate) fn after(&self, tie_break: u64) -> Result<Rc<Snapshot>, Error> {
        let scenario = self.scenario;
        self.snapshots
            .get(tie_break, || self.run(tie_break).snapshot_after(scenario, &scenario.snapshot))
    }

    pub(super) fn ending(&self, tie_break: u64) -> Result<Rc<Ending>, Error> {
        self.endings.get(tie_break, || {
            Ending::of(self.scenario, self.run(tie_break), &*self.after(tie_break)?)
        })
    }

    /// That of a part, or else that of the whole.
    pub(super) fn stage<'p>(&'p self, part: &'p Option<Part>) -> Stage<'p> {
        match part {
            Some(Part { scenario, wanted, stalled }) => Stage { scenario, wanted, stalled },
            None => Stage { scenario: self.scenario, wanted: self.wanted, stalled: &self.stalled },
        }
    }

    /// The first of these casts in which the workload stalls as it does in the whole plan. None if
    /// that takes the whole.
    pub(super) fn part(
        &self,
        name: &ObjectRef,
        tie_break: u64,
        casts: impl FnOnce(&Ending) -> Vec<BTreeSet<ObjectRef>>,
    ) -> Result<Option<Part>, Error> {
        let played = self.scenario.histories.len();
        let Some(ending) = (played > 1).then(|| self.ending(tie_break)).transpose()? else {
            return Ok(None);
        };
        if ending.may_preempt(name) {
            return Ok(None);
        }
        for names in casts(&ending).into_iter().take_while(|names| names.len() < played) {
            let nodes = self.places.range(ObjectRef::new(Kind::NODE, "", "")..);
            let nodes =
                nodes.take_while(|(name, _)| name.kind == Kind::NODE).map(|(_, place)| place);
            // They would take room that a fix frees.
            let pods = ending.pending_loose_pods().filter_map(|name| self.places.get(&name));
            let places = names.iter().filter_map(|name| self.places.get(name));
            let places: BTreeSet<_> = places.chain(nodes).chain(pods).collect();
            let wanted: Vec<_> =
                places.into_iter().map(|place| self.wanted[*place].clone()).collect();
            let scenario = self.scenario.part(&names, &wanted, &ending)?;
            let run = scenario.run(&wanted, tie_break)?;
            let stalls = |name: &ObjectRef| run.stalls(name, self.is_wanted(name));
            if stalls(name) {
                let stalled =
                    names.into_iter().filter(|name| stalls(name) || self.stalled.contains(name));
                return Ok(Some(Part { stalled: stalled.collect(), scenario, wanted }));
            }
        }
        Ok(None)
    }
}
