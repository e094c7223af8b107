//! `rollcall plan`: what applying some manifests will do.

use std::cell::Cell;
use std::collections::BTreeSet;

use rollcall_objects::apps::Strategy;
use rollcall_objects::{Kind, Rounding};

use crate::change::Object;
use crate::diagnosis::{Case, Search, count, span, stock_faults};
use crate::play::{Gauge, ROOMY_NODES, Run, Scene, bring_up, duration};
use crate::slips::slips;
use crate::survey::{Lineage, Workload, overlaps};
use crate::{Basis, Change, Error, Forecast, Name, Options, Outcome, Snapshot, Verdict};

const MOST_RUNS: u64 = 8;
/// In objects and writes: for other tie-breaks if every pod found a node, if one did not, and for fixes.
const WORK_IF_ROOMY: usize = 400;
const WORK_IF_CROWDED: usize = 6000;
pub(crate) const WORK_FOR_FIXES: usize = 40_000;

/// Applies the change to a copy of the cluster, and plays it to its end.
pub fn plan(
    mut snapshot: Snapshot,
    change: &Change<'_>,
    options: &Options,
) -> Result<Forecast, Error> {
    let mut wanted = change.resolve(&snapshot)?;
    // What admits pods is in place before any is made.
    wanted.sort_by_key(|it| Workload::is_kind(it.name.kind));
    let mut assumptions = assumptions(&snapshot, change, options);
    let slips = slips(&snapshot, change, &wanted, options);
    if change.has_configuration() && snapshot.supply_configuration()? {
        let hope = "the manifests' ConfigMaps and Secrets are those that containers now lack";
        assumptions.push(hope.to_owned());
    }
    fill_gaps(&mut snapshot, &wanted, options)?;
    let scene = Scene::new(&snapshot, &wanted, options)?;
    assumptions.splice(..0, scene.habits.inferences.iter().cloned());
    let runs = play_all(&scene, &wanted)?;

    let (work_left, mut workloads) = (Cell::new(WORK_FOR_FIXES), Vec::new());
    let mut warnings = [snapshot.warnings.clone(), slips].concat();
    let trial = Trial {
        snapshot: &snapshot,
        scene: &scene,
        wanted: &wanted,
        runs: &runs,
        options,
        work_left: &work_left,
    };
    for lineage in wanted.iter().filter_map(|it| scene.lineages.get(&it.name)) {
        workloads.extend(trial.outcome(lineage, &mut warnings)?);
    }
    if work_left.get() == 0 {
        warnings.push("the search for fixes was cut short, as the rollout is large".to_owned());
    }
    warnings.extend(
        change.uncovered.iter().map(|name| format!("{name} is left out: its kind is not forecast")),
    );
    let mut after = snapshot.clone();
    for object in wanted.iter().filter(|it| Workload::is_kind(it.name.kind)) {
        after.add(object.name.kind, &object.value.to_string())?;
    }
    warnings.extend(overlaps(&after, scene.lineages.keys()));
    assumptions
        .splice(..0, workloads.iter().filter(|it| it.timeline.len() > 1).map(timing_in_words));

    let verdict = workloads.iter().map(|it| it.verdict).max().unwrap_or(Verdict::Completes);
    let is_acceptable = verdict == Verdict::Completes
        && workloads.iter().all(|it| it.breaks_min_available.is_none());
    Ok(Forecast {
        verdict,
        is_acceptable,
        workloads,
        not_forecast: change.uncovered.clone(),
        runs: runs.len() as u32,
        warnings,
        assumptions,
    })
}

/// Where its pods or ReplicaSets could not be seen, a workload is taken to be whole.
fn fill_gaps(snapshot: &mut Snapshot, wanted: &[Object], options: &Options) -> Result<(), Error> {
    let is_blind = |name: &Name| {
        snapshot.unseen.contains(&Kind::POD)
            || name.kind == Kind::STATEFUL_SET
                && snapshot
                    .others_in(Kind::CONTROLLER_REVISION, &name.key.namespace)
                    .next()
                    .is_none()
            || name.kind == Kind::DEPLOYMENT && snapshot.unseen.contains(&Kind::REPLICA_SET)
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

fn play_all(scene: &Scene, wanted: &[Object]) -> Result<Vec<Run>, Error> {
    let first = scene.play(wanted, 0)?;
    let work = if first.gauges.values().any(|it| it.was_crowded) {
        WORK_IF_CROWDED
    } else {
        WORK_IF_ROOMY
    };
    let has_choices = scene.sites.len() > 1
        && first.gauges.values().any(|it| it.end().seconds > 0.0 || it.was_crowded);
    let count = if has_choices { ((work / first.work.max(1)) as u64).min(MOST_RUNS) } else { 1 };
    [Ok(first)]
        .into_iter()
        .chain((1..count).map(|tie_break| scene.play(wanted, tie_break)))
        .collect()
}

struct Trial<'a> {
    snapshot: &'a Snapshot,
    scene: &'a Scene,
    wanted: &'a [Object],
    runs: &'a [Run],
    options: &'a Options,
    work_left: &'a Cell<usize>,
}

impl Trial<'_> {
    fn outcome(
        &self,
        lineage: &Lineage,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Outcome>, Error> {
        let name = &lineage.workload.name;
        let played = self
            .runs
            .iter()
            .zip(0..)
            .filter_map(|(run, tie_break)| Some((run, run.gauges.get(name)?, tie_break)));
        let played: Vec<(&Run, &Gauge, u64)> = played.collect();
        let worst = played
            .iter()
            .min_by_key(|(run, gauge, _)| (run.waiting(name).is_none(), gauge.min_available));
        let (Some(&(run, gauge, tie_break)), Some(&timing)) =
            (worst, self.scene.habits.timings.get(name))
        else {
            return Ok(None);
        };
        let most =
            |figure: fn(&Gauge) -> u32| played.iter().map(|it| figure(it.1)).max().unwrap_or(0);
        let (before, start) = (self.snapshot.workloads.get(name), gauge.start());
        let min_available = played.iter().map(|it| it.1.min_available).min().unwrap_or(0);
        let wanted_pods = run.workload(name)?.wanted;
        let floor = self.options.min_available.as_ref().zip(before);
        let floor = floor.and_then(|(floor, before)| {
            // A DaemonSet that fits no node was hardly meant to shrink to that.
            let is_lost = name.kind == Kind::DAEMON_SET && wanted_pods == 0;
            let size = if is_lost { before.wanted } else { wanted_pods.min(before.wanted) };
            floor.of(size, Rounding::Up).ok()
        });
        let mut timeline = gauge.timeline.clone();
        timeline.dedup();
        let outages = timeline
            .windows(2)
            .filter(|pair| pair[0].available == 0 && start.available > 0 && wanted_pods > 0);
        let mut outcome = Outcome {
            kind: name.kind.name(),
            namespace: name.key.namespace.clone(),
            name: name.key.name.clone(),
            verdict: Verdict::Completes,
            stalled_runs: played.iter().filter(|it| it.0.waiting(name).is_some()).count() as u32,
            is_new: before.is_none(),
            wanted_pods,
            // A partition keeps some old pods for good.
            restarts: (start.old - run.waiting(name).map_or(gauge.end().old.min(start.old), |_| 0))
                .min(wanted_pods),
            seconds: gauge.end().seconds,
            min_available,
            peak_pods: most(|it| it.peak_pods),
            peak_terminating: most(|it| it.peak_terminating),
            peak_requests: gauge.peak_requests,
            downtime_seconds: outages
                .fold(0.0, |sum, pair| sum + pair[1].seconds - pair[0].seconds),
            breaks_min_available: floor.filter(|floor| min_available < *floor),
            reason: None,
            cause: None,
            evidence: None,
            fixes: Vec::new(),
            stock_faults: stock_faults(self.snapshot, gauge, lineage, run.waiting(name).is_none()),
            timing,
            timeline,
        };
        if let Some(waiting) = run.waiting(name) {
            let after = run.aftermath(self.scene, self.snapshot)?;
            let lineage = Lineage::of(&run.workload(name)?, &after);
            let case = Case::new(&after, &lineage, self.options);
            let cause = case.cause(waiting);
            let mut tie_breaks = vec![tie_break];
            if (outcome.stalled_runs as usize) < played.len() {
                tie_breaks.extend(played.iter().map(|it| it.2).filter(|it| *it != tie_break));
            }
            let Self { scene, wanted, work_left, .. } = *self;
            outcome.fixes = Search { scene, wanted, tie_breaks: &tie_breaks, work_left }
                .fixes(&case, &cause)?;
            outcome.fixes.sort_by_key(|fix| fix.min_available < floor);
            for fix in outcome.fixes.iter_mut().filter(|fix| fix.min_available < floor) {
                fix.change += ", which breaks --min-available";
            }
            (outcome.verdict, outcome.reason) = (Verdict::Stalls, Some(cause.reason()));
            (outcome.cause, outcome.evidence) = (Some(case.describe(&cause)), cause.evidence());
        }
        warnings.extend(
            self.cautions(&lineage.workload, gauge, &outcome).map(|it| format!("{name}: {it}")),
        );
        Ok(Some(outcome))
    }

    /// What may go otherwise than forecast, or than meant.
    fn cautions(
        &self,
        new: &Workload,
        gauge: &Gauge,
        outcome: &Outcome,
    ) -> impl Iterator<Item = &'static str> {
        let (before, spec) =
            (self.snapshot.workloads.get(&new.name), new.template.pod_parts().spec);
        let has =
            |field: &str, text: &str| spec.get(field).is_some_and(|it| it.get().contains(text));
        let (moves, completes) =
            (outcome.timeline.len() > 1, outcome.verdict == Verdict::Completes);
        let is_rolling =
            outcome.restarts > 0 && matches!(new.strategy, Some(Strategy::RollingUpdate(_)));
        let cautions = [
            (
                new.name.kind == Kind::DAEMON_SET && outcome.wanted_pods == 0,
                "no node suits its nodeSelector, affinity and tolerations, so it has no pod",
            ),
            (
                completes
                    && gauge.missed_its_deadline
                    && before.is_none_or(|it| !it.is_past_its_deadline()),
                "it goes without progress for longer than progressDeadlineSeconds, so kubectl rollout status will fail",
            ),
            (
                new.strategy.is_none()
                    && before.is_some_and(|it| !it.template.means_the_same_as(&new.template)),
                "this kind keeps its pods, so only later ones get the new template",
            ),
            (
                is_rolling && has("volumes", "persistentVolumeClaim"),
                "volumes are not simulated. If its claim is ReadWriteOnce, a new pod on another node waits for the old one to go",
            ),
            (
                moves && new.has_volume_claims(),
                "volumes are not simulated, so its pods may be put where their volumes cannot follow",
            ),
            (
                new.has_volume_claims()
                    && new.drops_claims
                    && before.is_some_and(|it| it.wanted > new.wanted),
                "the claims of the pods that it gives up are deleted, as whenScaled is Delete",
            ),
            (
                new.partition > 0
                    && before.is_some_and(|it| !it.template.means_the_same_as(&new.template)),
                "the pods below its partition keep their old template",
            ),
            (
                outcome.reason == Some("Unschedulable") && new.priority_class().is_some(),
                "preemption is not simulated, and its priority may let it evict other pods",
            ),
            (moves && has("readinessGates", ""), "its readiness gates are taken to open at once"),
            (
                moves && !has("schedulerName", "\"default-scheduler\""),
                "its own scheduler is taken to act as the default one does",
            ),
        ];
        cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution))
    }
}

fn assumptions(snapshot: &Snapshot, change: &Change<'_>, options: &Options) -> Vec<String> {
    let mut all = Vec::new();
    if snapshot.nodes.is_empty() {
        let named: BTreeSet<_> = snapshot.pods.values().filter_map(|it| it.host()).collect();
        let nodes = named.len().max(options.nodes.unwrap_or(ROOMY_NODES) as usize);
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
