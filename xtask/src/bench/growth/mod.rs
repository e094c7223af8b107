//! Ten times the work may cost at most 12 times the CPU and memory.
//!
//! Each row runs in a new process at a trivial size, at 1x and at 10x. The trivial run's cost is
//! taken from the other two, so that neither start-up nor first use can hide growth.

mod api_rows;
mod command_rows;
mod invocation;
mod sandbox;
mod support_rows;
mod workload_rows;

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use self::invocation::Invocation;
use super::report::verdict;
use super::script::Script;
use super::{Bench, median};

/// The largest factor that meets the target.
pub(super) const MOST_GROWTH: f64 = 12.0;
const TRIVIAL_SIZE: usize = 2;
/// A smaller rise is the allocator's rounding, and no base for a factor.
const LEAST_MIB: f64 = 1.0;
/// A short run is noisy and cheap, so it is repeated until this long has passed.
const SAMPLING: Duration = Duration::from_secs(1);
const MOST_SAMPLES: usize = 3;
/// The name of the one row that is no ratio.
const RETURN_TO_IDLE: &str = "return-to-idle";

#[derive(clap::Args)]
#[group(id = "growth")]
pub(super) struct Options {
    /// The rows of growth to run, as in `job,plan-*` [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    /// After how long one run of a row of growth counts as missed
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    limit: u64,
}

struct Row {
    name: &'static str,
    /// With `N` for the size.
    title: &'static str,
    /// At 1x. It is even, so that it can be halved.
    size: usize,
    work: Work,
}

/// Makes a row's work at a given size.
enum Work {
    Sandbox(fn(usize) -> Script),
    Command(fn(usize) -> Invocation),
}

/// CPU seconds and peak MiB, or nothing if the time ran out.
type Cost = Option<[f64; 2]>;

const fn up(
    name: &'static str,
    title: &'static str,
    size: usize,
    script: fn(usize) -> Script,
) -> Row {
    Row { name, title, size, work: Work::Sandbox(script) }
}

pub(super) async fn run(bench: &Bench, options: &Options) -> Result<()> {
    let rows = [workload_rows::ROWS, support_rows::ROWS, api_rows::ROWS, command_rows::ROWS];
    let rows = || rows.into_iter().flatten();
    let names: Vec<_> = rows().map(|row| row.name).chain([RETURN_TO_IDLE]).collect();
    for pattern in &options.only {
        let is_known = names.iter().any(|name| matches(pattern, name));
        ensure!(is_known, "--only: no row {pattern}; there are {}", names.join(", "));
    }
    let is_chosen =
        |name| options.only.is_empty() || options.only.iter().any(|pattern| matches(pattern, name));
    let (limit, mut failed) = (Duration::from_secs(options.limit), Vec::new());
    println!(
        "\n| row | work | N | CPU, s | at 10 N | factor | memory, MiB | at 10 N | factor | target |\n|{}",
        " --- |".repeat(10)
    );
    for row in rows().filter(|row| is_chosen(row.name)) {
        let size = bench.size(row.size).next_multiple_of(2).max(2 * TRIVIAL_SIZE);
        let cells = row.cells(bench, size, limit).await.unwrap_or_else(|error| {
            eprintln!("{}: {error:#}", row.name);
            failed.push(row.name);
            " | | | | | | **failed**".to_owned()
        });
        println!("| `{}` | {} | {size} | {cells} |", row.name, row.title);
    }
    if is_chosen(RETURN_TO_IDLE) {
        sandbox::return_to_idle(bench, 3 * limit).await?;
    }
    ensure!(failed.is_empty(), "these rows did not do their work: {}", failed.join(", "));
    Ok(())
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

impl Row {
    async fn cells(&self, bench: &Bench, size: usize, limit: Duration) -> Result<String> {
        let too_slow = verdict(&format!("over {} s", limit.as_secs()), false);
        let Some(trivial) = self.cost(bench, TRIVIAL_SIZE, limit).await? else {
            bail!("it does not end, even at a size of {TRIVIAL_SIZE}");
        };
        let net = |cost: [f64; 2]| [cost[0] - trivial[0], cost[1] - trivial[1]];
        let Some([cpu, mib]) = self.cost(bench, size, limit).await?.map(net) else {
            return Ok(format!("| | | | | | {too_slow}"));
        };
        let Some([more_cpu, more_mib]) = self.cost(bench, 10 * size, limit).await?.map(net) else {
            return Ok(format!("{cpu:.3} | | | {mib:.1} | | | {too_slow}"));
        };
        let cpu_factor = factor(cpu.max(f64::EPSILON), more_cpu, size);
        let mib_factor = factor(mib.max(LEAST_MIB), more_mib, size);
        let target = verdict(&MOST_GROWTH.to_string(), cpu_factor.max(mib_factor) <= MOST_GROWTH);
        Ok(format!(
            "{cpu:.3} | {more_cpu:.2} | {cpu_factor:.1} | {mib:.1} | {more_mib:.1} | {mib_factor:.1} | {target}"
        ))
    }

    /// The median of some runs.
    async fn cost(&self, bench: &Bench, size: usize, limit: Duration) -> Result<Cost> {
        let (began, mut runs) = (Instant::now(), Vec::new());
        while runs.len() < bench.repeats.get()
            || (runs.len() < MOST_SAMPLES && began.elapsed() < SAMPLING)
        {
            let cost = match self.work {
                Work::Sandbox(script) => sandbox::cost(bench, &script(size), limit).await?,
                Work::Command(invocation) => invocation(size).cost(bench, limit).await?,
            };
            let Some(cost) = cost else { return Ok(None) };
            runs.push(cost);
        }
        Ok(Some(median(runs)))
    }
}

/// Both costs lack that of the trivial size, so they are compared for each unit beyond it.
fn factor(cost: f64, at_ten_times: f64, size: usize) -> f64 {
    let for_each_unit = |cost: f64, size: usize| cost / (size - TRIVIAL_SIZE) as f64;
    10.0 * for_each_unit(at_ten_times, 10 * size) / for_each_unit(cost, size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_cost_neither_hides_growth_nor_adds_any() {
        let factor_of = |cost: fn(f64) -> f64| {
            let net = |size: f64| cost(size) - cost(TRIVIAL_SIZE as f64);
            factor(net(20.0), net(200.0), 20).round()
        };
        assert_eq!(factor_of(|size| 1e6 + size), 10.0);
        assert_eq!(factor_of(|size| 1e6 + size * size), 92.0);
    }
}
