//! `rollcall plan`: what applying some manifests will do.

mod forecast;
mod mistakes;
mod outcome;
mod template_changes;

use std::cell::Cell;
use std::collections::BTreeSet;

use rollcall_objects::Kind;

pub use self::forecast::{
    DrainOutcome, DrainedNode, Forecast, Outcome, Role, TemplateChange, Unknown, Verdict,
};
use self::mistakes::mistakes;
use self::outcome::Runs;
pub use self::template_changes::template_changes;
use crate::change::Change;
use crate::diagnosis::{WORK_FOR_FIXES, overlaps};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::simulation::{Basis, DEFAULT_NODES, Scenario, Simulation, bring_up, duration};
use crate::snapshot::{AnyWorkload, Snapshot};
use crate::words::{count, span};

const MOST_RUNS: u64 = 8;
/// In objects and writes: for other tie-breaks if every pod found a node, and if one did not.
const WORK_IF_ROOMY: usize = 400;
const WORK_IF_CROWDED: usize = 6000;

/// Applies the change to a copy of the cluster, and plays it to its end.
pub fn plan(
    mut snapshot: Snapshot,
    change: &Change<'_>,
    options: &Options,
) -> Result<Forecast, Error> {
    let mut wanted = change.resolve(&snapshot)?;
    // What admits pods is in place before any is made.
    wanted.sort_by_key(|it| AnyWorkload::is_kind(it.name.kind));
    let mut assumptions = assumptions(&snapshot, change, options);
    if change.has_configuration() && snapshot.supply_configuration() {
        let hope = "the manifests' ConfigMaps and Secrets are those that containers now lack";
        assumptions.push(hope.to_owned());
    }
    simulate_unlisted_pods(&mut snapshot, &wanted, options)?;
    let scenario = Scenario::new(&snapshot, &wanted, options)?;
    assumptions.splice(..0, scenario.behaviour.inferences.iter().cloned());
    let mistakes = mistakes(&snapshot, change, &wanted, &scenario, options);
    let runs = run_all(&scenario, &wanted)?;

    let (work_left, mut workloads) = (Cell::new(WORK_FOR_FIXES), Vec::new());
    let mut warnings = [snapshot.warnings.clone(), mistakes].concat();
    let trial = Runs {
        snapshot: &snapshot,
        scenario: &scenario,
        wanted: &wanted,
        runs: &runs,
        options,
        work_left: &work_left,
    };
    for history in wanted.iter().filter_map(|it| scenario.histories.get(&it.name)) {
        workloads.extend(trial.outcome(history, &mut warnings)?);
    }
    if work_left.get() == 0 {
        warnings.push("the search for fixes was cut short, as the rollout is large".to_owned());
    }
    warnings.extend(
        change.uncovered.iter().map(|name| format!("{name} is left out: its kind is not forecast")),
    );
    let mut after = snapshot.clone();
    for object in wanted.iter().filter(|it| AnyWorkload::is_kind(it.name.kind)) {
        after.add(object.name.kind, &object.value.to_string())?;
    }
    warnings.extend(overlaps(&after, scenario.histories.keys()));
    assumptions
        .splice(..0, workloads.iter().filter(|it| it.timeline.len() > 1).map(timing_in_words));

    let verdict = workloads.iter().map(|it| it.verdict).max().unwrap_or(Verdict::Completes);
    let is_acceptable = verdict == Verdict::Completes
        && workloads.iter().all(|it| it.breaks_min_available.is_none());
    Ok(Forecast {
        verdict,
        is_acceptable,
        cluster: String::new(),
        manager: crate::Manager::Stock,
        workloads,
        drain: None,
        lost_nodes: Vec::new(),
        new_nodes: None,
        general_warnings: warnings.clone(),
        not_forecast: change.uncovered.clone(),
        runs: runs.len() as u32,
        warnings,
        assumptions,
    })
}

/// Where its pods or ReplicaSets could not be seen, a workload is assumed to have all its pods.
fn simulate_unlisted_pods(
    snapshot: &mut Snapshot,
    wanted: &[Object],
    options: &Options,
) -> Result<(), Error> {
    let is_blind = |name: &ObjectRef| {
        snapshot.unlisted_kinds.contains(&Kind::POD)
            || name.kind == Kind::STATEFUL_SET
                && snapshot
                    .others_in(Kind::CONTROLLER_REVISION, &name.key.namespace)
                    .next()
                    .is_none()
            || name.kind == Kind::DEPLOYMENT && snapshot.unlisted_kinds.contains(&Kind::REPLICA_SET)
    };
    let names = wanted
        .iter()
        .map(|it| &it.name)
        .filter(|it| is_blind(it) && !snapshot.simulated.contains(it));
    let hidden: Vec<_> = names.filter_map(|name| snapshot.workloads.get(name)).cloned().collect();
    let mut objects = Vec::new();
    for it in hidden {
        // Whatever pods it has cannot be told from others', and must not count twice.
        snapshot.pods.retain(|key, pod| {
            key.namespace != it.name.key.namespace || !it.selector.matches(&pod.pod.meta.labels)
        });
        objects.push(Object { name: it.name.clone(), value: it.json.parse()? });
    }
    bring_up(snapshot, &objects, options)
}

fn run_all(scenario: &Scenario, wanted: &[Object]) -> Result<Vec<Simulation>, Error> {
    let first = scenario.run(wanted, 0)?;
    let work = if first.meters.values().any(|it| it.was_crowded) {
        WORK_IF_CROWDED
    } else {
        WORK_IF_ROOMY
    };
    let has_choices = scenario.nodes.len() > 1
        && first.meters.values().any(|it| it.end().seconds > 0.0 || it.was_crowded);
    let count = if has_choices { ((work / first.work.max(1)) as u64).min(MOST_RUNS) } else { 1 };
    [Ok(first)]
        .into_iter()
        .chain((1..count).map(|tie_break| scenario.run(wanted, tie_break)))
        .collect()
}

fn assumptions(snapshot: &Snapshot, change: &Change<'_>, options: &Options) -> Vec<String> {
    let mut all = Vec::new();
    if snapshot.nodes.is_empty() {
        let named: BTreeSet<_> = snapshot.pods.values().filter_map(|it| it.bound_node()).collect();
        let nodes = named.len().max(options.nodes.unwrap_or(DEFAULT_NODES) as usize);
        all.push(format!(
            "no node is known, so there are {} with room for anything; --nodes sets how many",
            count(nodes, "node")
        ));
    }
    all.extend(
        options.broken_images.iter().map(|it| format!("images that match {it} cannot be pulled")),
    );
    if !change.passed_over.is_empty() {
        let kinds: Vec<_> =
            change.passed_over.iter().map(|(kind, objects)| format!("{objects} {kind}")).collect();
        all.push(format!(
            "these are not checked, and are taken to leave the pods alone: {}",
            kinds.join(", ")
        ));
    }
    all.push("other workloads stand still, no webhook or autoscaler steps in, and the API server answers at once".to_owned());
    all
}

fn timing_in_words(Outcome { kind, namespace, name, timing, .. }: &Outcome) -> String {
    let source = |basis, flag: &str| match basis {
        Basis::Flag => format!("by {flag}"),
        Basis::Annotation => "by its annotation".to_owned(),
        Basis::LivePods => "as its live pods did".to_owned(),
        Basis::Probes => "by its probes".to_owned(),
        Basis::PreStop => "by its preStop hook".to_owned(),
        Basis::Default => format!("a guess; see {flag}"),
    };
    format!(
        "pods of {kind} {namespace}/{name} turn ready in {} ({}) and end in {} ({})",
        span(duration(timing.startup_seconds)),
        source(timing.startup_from, "--startup"),
        span(duration(timing.shutdown_seconds)),
        source(timing.shutdown_from, "--shutdown"),
    )
}
