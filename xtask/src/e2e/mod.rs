//! `cargo xtask e2e`: rollcall on a real control plane, driven by the real kubectl.

mod manifests;
mod namespace;
mod scenarios;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};

use crate::cluster::{Cluster, Manager};
use crate::control_plane::RollcallSource;
use namespace::Namespace;
use scenarios::{Needs, Scenario};

const NODES: usize = 3;
const SCENARIOS_AT_ONCE: usize = 4;
const SCENARIO_TIMEOUT: Duration = Duration::from_secs(240);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the scenarios whose name contains this
    filter: Option<String>,
    /// Test the scenarios themselves: run those that stock should pass against stock
    #[arg(long)]
    stock: bool,
    #[command(flatten)]
    rollcall: RollcallSource,
}

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let chosen: Vec<_> = scenarios::ALL
        .iter()
        .filter(|it| it.name.contains(filter) && (!options.stock || it.needs == Needs::AnyManager))
        .collect();
    ensure!(!chosen.is_empty(), "no scenario to run has {filter:?} in its name");

    let manager = if options.stock { Manager::Stock } else { Manager::Rollcall };
    let cluster = Cluster::start(manager, NODES, &options.rollcall).await?;
    let (alone, together): (Vec<&Scenario>, _) =
        chosen.iter().partition(|it| it.needs == Needs::RollcallAlone);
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
    let failed = chosen.len() - passed;
    if failed > 0 {
        cluster.plane.show_logs();
    }
    println!("{passed} passed, {failed} failed");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints how the scenario went, and returns whether it passed.
async fn play(scenario: &Scenario, cluster: &Cluster) -> bool {
    let start = Instant::now();
    let attempt = async {
        let namespace = Namespace::create(cluster, scenario.name).await?;
        (scenario.play)(&namespace).await
    };
    let result = tokio::time::timeout(SCENARIO_TIMEOUT, attempt).await;
    let result = result.context("the scenario hangs").flatten();
    match &result {
        Ok(()) => println!("ok      {} ({:.1?})", scenario.name, start.elapsed()),
        Err(error) => println!("FAILED  {}: {error:#}", scenario.name),
    }
    result.is_ok()
}
