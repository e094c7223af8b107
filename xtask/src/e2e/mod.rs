//! `cargo xtask e2e`: rollcall on a real control plane, driven by the real kubectl.

pub(crate) mod budget;
pub(crate) mod namespace;
mod scenarios;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};

use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::RollcallSource;
use namespace::Namespace;
use scenarios::{Needs, Scenario};

const NODES: usize = 3;
const SCENARIOS_AT_ONCE: usize = 4;
const SCENARIO_TIMEOUT: Duration = Duration::from_secs(420);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the scenarios whose name contains this
    filter: Option<String>,
    /// The clusters to test. Stock tests the scenarios themselves
    #[arg(long, value_enum, value_delimiter = ',', default_value = "rollcall,standalone,sandbox")]
    manager: Vec<Manager>,
    #[command(flatten)]
    rollcall: RollcallSource,
}

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let (mut passed, mut chosen) = (0, 0);
    for &manager in &options.manager {
        let scenarios: Vec<_> = scenarios::ALL
            .iter()
            .filter(|it| it.name.contains(filter) && it.needs.are_met_by(manager))
            .collect();
        if !scenarios.is_empty() {
            println!("{manager:?}:");
            chosen += scenarios.len();
            passed += play_all(&scenarios, manager, &options.rollcall).await?;
        }
    }
    summary(passed, chosen, filter)
}

/// Prints the last line of a run.
pub(crate) fn summary(passed: usize, chosen: usize, filter: &str) -> Result<ExitCode> {
    ensure!(chosen > 0, "no scenario to run has {filter:?} in its name");
    println!("{passed} passed, {} failed", chosen - passed);
    Ok(if passed == chosen { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Returns how many passed.
async fn play_all(
    chosen: &[&Scenario],
    manager: Manager,
    rollcall: &RollcallSource,
) -> Result<usize> {
    let cluster =
        Cluster::start(ClusterSpec { nodes: NODES, ..ClusterSpec::new(manager) }, rollcall).await?;
    let (alone, together): (Vec<&Scenario>, _) = chosen
        .iter()
        .partition(|it| matches!(it.needs, Needs::RollcallAlone | Needs::SandboxAlone));
    let work = async {
        let mut passed = 0;
        for (scenarios, at_once) in [(together, SCENARIOS_AT_ONCE), (alone, 1)] {
            let results = stream::iter(scenarios).map(|scenario| play(scenario, &cluster));
            let results: Vec<_> = results.buffer_unordered(at_once).collect().await;
            passed += results.iter().filter(|passed| **passed).count();
        }
        Ok(passed)
    };
    let passed = cluster.run(work).await?;
    if passed < chosen.len() {
        cluster.plane.show_logs();
    }
    Ok(passed)
}

/// Prints how the scenario went, and returns whether it passed.
async fn play(scenario: &Scenario, cluster: &Cluster) -> bool {
    report(scenario.name, async {
        let namespace = Namespace::create(cluster, scenario.name).await?;
        (scenario.play)(&namespace).await
    })
    .await
}

/// Makes one attempt, prints how it went, and returns whether it passed.
pub(crate) async fn report(name: &str, attempt: impl Future<Output = Result<()>>) -> bool {
    let start = Instant::now();
    let result = tokio::time::timeout(SCENARIO_TIMEOUT, attempt).await;
    let result = result.context("the scenario hangs").flatten();
    match &result {
        Ok(()) => println!("ok      {name} ({:.1?})", start.elapsed()),
        Err(error) => println!("FAILED  {name}: {error:#}"),
    }
    result.is_ok()
}
