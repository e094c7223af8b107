//! `cargo xtask rollouts`: canary steps and automatic rollback on a real control plane.
//!
//! All cases of one way run at once, each kind in a namespace of its own. A `trial` acts as a user
//! would, and says what is promised. Its `timeline` judges that at every change of a pod.

mod cases;
mod guard;
mod prometheus;
mod timeline;
mod trial;
mod workload;

use std::fs;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use futures_util::future::join_all;

use self::cases::Case;
use self::guard::{Guard, Way};
use self::prometheus::Prometheus;
use self::timeline::Timelines;
use self::trial::Trial;
use crate::api::Kind;
use crate::cluster::Cluster;
use crate::control_plane::{Binaries, RollcallSource};
use crate::e2e::summary;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the cases whose name, such as `scaling-daemonset`, contains one of these
    filters: Vec<String>,
    /// How the controller `rollout` runs
    #[arg(long, value_enum, value_delimiter = ',', default_value = "own,policy,beside")]
    way: Vec<Way>,
    /// Keep the logs, which have a trace of each case, even if all pass
    #[arg(long)]
    keep_logs: bool,
    #[command(flatten)]
    rollcall: RollcallSource,
}

/// What the cases of one way share.
struct Rig<'a> {
    cluster: &'a Cluster,
    guard: Guard<'a>,
    prometheus: Prometheus,
    timelines: Timelines,
}

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    let is_chosen = |(case, kind): &(&Case, Kind)| {
        let name = case.name_for(*kind);
        options.filters.is_empty() || options.filters.iter().any(|filter| name.contains(filter))
    };
    let all = cases::ALL.iter().flat_map(|case| case.kinds.iter().map(move |kind| (case, *kind)));
    let chosen: Vec<_> = all.filter(is_chosen).collect();
    let filters = options.filters.join(" ");
    ensure!(!chosen.is_empty(), "no case has {filters:?} in its name");

    let (binaries, rollcall) = (Binaries::locate().await?, options.rollcall.binary().await?);
    let mut passed = 0;
    for &way in &options.way {
        println!("{way:?}:");
        let cluster = Cluster::launch(way.cluster(), &binaries, None).await?;
        let work = async {
            let prometheus = Prometheus::start(&cluster.plane).await?;
            let guard = Guard::install(&cluster.plane, way, &rollcall, &prometheus.url).await?;
            let api = cluster.plane.api().await?;
            let timelines = Timelines::from_now(&api).await?;
            let rig = Rig { cluster: &cluster, guard, prometheus, timelines };
            tokio::select! {
                passed = play(&rig, &chosen) => passed,
                Err(error) = rig.timelines.follow(&api) => Err(error),
            }
        };
        let passed_here = cluster.run(work).await?;
        if options.keep_logs || passed_here < chosen.len() {
            println!("Traces and logs are in {}", cluster.plane.keep_logs().display());
        }
        passed += passed_here;
    }
    summary(passed, chosen.len() * options.way.len(), &filters)
}

/// Returns how many passed. The guard is killed between the first act and the second, and is back
/// for the third.
async fn play(rig: &Rig<'_>, chosen: &[(&'static Case, Kind)]) -> Result<usize> {
    let mut trials = Vec::new();
    for &(case, kind) in chosen {
        trials.push(Trial::new(rig, case, kind).await?);
    }
    let (mut passed, mut act) = (0, 0);
    while !trials.is_empty() {
        match act {
            1 => rig.guard.kill(),
            _ => rig.guard.start()?,
        }
        let played = trials.into_iter().map(async |mut trial| {
            let result = (trial.case.acts[act])(&mut trial).await;
            if result.is_ok() && act + 1 < trial.case.acts.len() {
                return Ok((Some(trial), false));
            }
            anyhow::Ok((None, report(&trial, result)?))
        });
        let outcomes = join_all(played).await;
        trials = Vec::new();
        for outcome in outcomes {
            let (unfinished, has_passed) = outcome?;
            trials.extend(unfinished);
            passed += usize::from(has_passed);
        }
        act += 1;
    }
    Ok(passed)
}

/// Prints how a trial went, stores its trace, and returns whether it passed.
fn report(trial: &Trial<'_>, result: Result<()>) -> Result<bool> {
    let (name, timeline) = (&trial.ns.name, trial.timeline.borrow());
    fs::write(trial.rig.cluster.plane.logs().join(format!("{name}.trace")), timeline.trace())?;
    let mut faults: Vec<_> = timeline.breaches.values().cloned().collect();
    faults.extend(result.err().map(|error| format!("{error:#}")));
    let verdict = if faults.is_empty() { "ok    " } else { "FAILED" };
    println!("{verdict}  {name} ({:.1?})", timeline.age());
    for line in faults.iter().chain(&trial.measured) {
        println!("            {}", line.trim());
    }
    Ok(faults.is_empty())
}
