//! `rollcall plan`: what applying some manifests, or taking nodes away, will do.

mod assumptions;
mod cautions;
mod drain;
mod forecast;
mod mistakes;
mod outcome;
mod prepare;
mod stall;
mod steps;
mod template_changes;
mod unknowns;

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::Text;

pub use self::forecast::{
    DrainOutcome, DrainedNode, Forecast, Outcome, Role, TemplateChange, Unknown, Verdict,
};
use self::prepare::{Held, Prepared, prepare};
use self::unknowns::Admission;
use crate::change::{Applied, Change};
use crate::diagnosis::{Memo, Stalls};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::simulation::{Intent, Scenario, Simulation};
use crate::snapshot::{Budgets, Needs, Snapshot};

/// How many tie-breaks are played, if it may matter where pods go.
const TIE_BREAKS: u64 = 8;

/// A change that has been played.
struct Play<'a> {
    change: &'a Change<'a>,
    applied: &'a Applied,
    scenario: &'a Scenario,
    wanted: &'a [Object],
    pruned: &'a [ObjectRef],
    held: &'a BTreeMap<ObjectRef, Held>,
    /// One for each tie-break.
    runs: &'a [Simulation],
    options: &'a Options,
    stalls: &'a Stalls<'a>,
    /// The workloads that lose pods to preemption, each with the most that it loses in any run.
    preempted: BTreeMap<&'a ObjectRef, usize>,
    /// What the present workloads of each namespace refer to.
    used: Memo<Text, Needs>,
    /// The budgets of a namespace, as the run of a tie-break has left them.
    budgets: Memo<(Text, u64), Budgets>,
}

/// Applies the change to a copy of the cluster, and plays it to its end.
pub fn plan(snapshot: Snapshot, change: &Change<'_>, options: &Options) -> Result<Forecast, Error> {
    let Prepared { snapshot, applied, wanted, pruned, held, is_admitted } =
        prepare(snapshot, change, options)?;
    let intent = Intent {
        wanted: &wanted,
        pruned: &pruned,
        obstacles: held
            .iter()
            .filter_map(|(name, held)| Some((name.clone(), held.obstacle()?)))
            .collect(),
        node_events: options.node_events.clone(),
        is_admitted,
        assumes_all: false,
    };
    let scenario = Scenario::of(&snapshot, &intent, options)?;
    let runs = run_all(&scenario, &wanted)?;
    let mut preempted = BTreeMap::new();
    for (name, meter) in
        runs.iter().flat_map(|run| &run.meters).filter(|(_, meter)| !meter.preempted.is_empty())
    {
        let most = preempted.entry(name).or_default();
        *most = meter.preempted.len().max(*most);
    }
    Play {
        change,
        applied: &applied,
        scenario: &scenario,
        wanted: &wanted,
        pruned: &pruned,
        held: &held,
        runs: &runs,
        options,
        stalls: &Stalls::new(&scenario, &wanted, &runs),
        preempted,
        used: Memo::default(),
        budgets: Memo::default(),
    }
    .forecast()
}

fn run_all(scenario: &Scenario, wanted: &[Object]) -> Result<Vec<Simulation>, Error> {
    let first = scenario.run(wanted, 0)?;
    let count = if first.may_depend_on_tie_breaks(scenario, wanted) { TIE_BREAKS } else { 1 };
    [Ok(first)]
        .into_iter()
        .chain((1..count).map(|tie_break| scenario.run(wanted, tie_break)))
        .collect()
}

impl Play<'_> {
    fn forecast(&self) -> Result<Forecast, Error> {
        let (snapshot, options) = (&self.scenario.snapshot, self.options);
        let names = self.reported();
        let namespaces: BTreeSet<_> = names.iter().map(|name| name.key.namespace.clone()).collect();
        let mut admission = Admission::new(snapshot, &namespaces)?;
        let mut workloads = Vec::new();
        for history in names.iter().filter_map(|name| self.scenario.histories.get(*name)) {
            workloads.extend(self.outcome(history, &mut admission)?);
        }
        workloads.extend(self.bare_pods());
        let (drain, unknowns) = (self.drain_outcome(&workloads), self.general_unknowns());

        let verdicts = workloads.iter().map(|outcome| outcome.verdict);
        let verdict = verdicts
            .chain(drain.as_ref().map(|drain| drain.verdict))
            .chain(unknowns.first().map(|_| Verdict::Unknown))
            .max()
            .unwrap_or(Verdict::Completes);
        let worst_acceptable =
            if options.allows_unknown { Verdict::Unknown } else { Verdict::Completes };
        let general_warnings = [snapshot.warnings.clone(), self.mistakes()?].concat();
        let own =
            workloads.iter().flat_map(|Outcome { kind, namespace, name, warnings, .. }| {
                warnings.iter().map(move |warning| format!("{kind} {namespace}/{name}: {warning}"))
            });
        let new_nodes = self.runs.iter().map(|run| run.new_nodes.len() as u32).max();
        Ok(Forecast {
            verdict,
            is_acceptable: verdict <= worst_acceptable
                && workloads.iter().all(|outcome| outcome.breaks_min_available.is_none()),
            cluster: snapshot.name.clone(),
            manager: snapshot.manager(options),
            unknowns,
            drain,
            lost_nodes: self.scenario.lost.clone(),
            new_nodes: options.node_events.max_new_nodes.and(new_nodes),
            not_forecast: self.change.uncovered(),
            runs: self.runs.len() as u32,
            warnings: general_warnings.iter().cloned().chain(own).collect(),
            general_warnings,
            assumptions: self.assumptions(&workloads)?,
            workloads,
        })
    }

    /// Those of the manifests in their order, then the pruned, and then those that are disrupted.
    fn reported(&self) -> Vec<&ObjectRef> {
        let is_disrupted = |name: &&ObjectRef| {
            let loses_pods = |run: &Simulation| {
                run.meters.get(name).is_some_and(|meter| !meter.evicted.is_empty())
            };
            self.role(name) == Role::Disrupted
                && self.runs.iter().any(|run| loses_pods(run) || run.stalls(name, false))
        };
        let applied = self.wanted.iter().map(|object| &object.name);
        applied
            .chain(self.pruned)
            .chain(self.scenario.histories.keys().filter(is_disrupted))
            .collect()
    }

    fn role(&self, name: &ObjectRef) -> Role {
        if self.stalls.is_wanted(name) {
            Role::Applied
        } else if self.scenario.pruned.contains(name) {
            Role::Pruned
        } else {
            Role::Disrupted
        }
    }

    fn stalls(&self, run: &Simulation, name: &ObjectRef) -> bool {
        let role = self.role(name);
        role != Role::Pruned && run.stalls(name, role == Role::Applied)
    }
}
