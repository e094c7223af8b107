//! `cargo xtask bench`: rollcall beside the real programs, in one run. It needs Linux's `/proc`,
//! and `python3`.

mod command;
mod envtest;
mod forecasts;
mod growth;
mod manifests;
mod opt_in;
mod player;
mod prompt;
mod report;
mod rollouts;
mod sandbox;
mod script;
mod start;
mod testbed;
mod verbs;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use self::testbed::{Contender, Limit};
use crate::control_plane::{Binaries, RollcallSource};

pub(crate) use self::testbed::is_rolled_out;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The jobs to run [default: all, which takes about two hours on 2 cores]
    #[arg(value_enum)]
    jobs: Vec<Benchmark>,
    /// How often to run each, but for roll-limited and engine; the median is reported
    #[arg(long, default_value = "3")]
    repeats: NonZero<usize>,
    /// Stock's worker counts to try, once each; the repeats use the fastest, and each figure is the best
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "5,25")]
    workers: Vec<NonZero<u32>>,
    /// Leave stock out, to tune rollcall
    #[arg(long)]
    alone: bool,
    /// Divide the sizes by this, to try the benchmark out; the figures then mean little
    #[arg(long, value_name = "DIVISOR", default_value = "1")]
    shrink: NonZero<usize>,
    #[command(flatten)]
    growth: growth::Options,
    #[command(flatten)]
    rollcall: RollcallSource,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Benchmark {
    /// Start on 1,000 Deployments with 30,000 pods, in one namespace
    Start,
    /// The same, in 100 namespaces
    StartSpread,
    /// Roll 100 Deployments of 10 pods at once
    Roll,
    /// The same, once, at each program's default rate limit
    RollLimited,
    /// Roll a DaemonSet over 2,000 nodes, 10 at a time
    Daemons,
    /// Start a StatefulSet of 1,000 pods
    StatefulSet,
    /// Run an Indexed Job of 5,000 pods
    IndexedJob,
    /// Run 1,000 CronJobs once each
    CronJobs,
    /// Roll 30 pods one at a time, and time ready pods into statuses, idle and in a burst
    Prompt,
    /// Run on an empty cluster
    Idle,
    /// `rollcall up` beside a real control plane
    Sandbox,
    /// A client's create, get, patch, apply and list, beside etcd and kube-apiserver
    Verbs,
    /// `rollcall envtest` beside etcd and kube-apiserver
    Envtest,
    /// `rollcall plan`, on manifests and on the dump of a large cluster
    Plan,
    /// Each controller, the scheduler, the API, `plan` and `explain`, at 1 and 10 times the work
    Growth,
    /// The engine alone, on ever larger in-memory clusters; always built from this checkout
    Engine,
}

/// What every job needs.
struct Bench {
    binaries: Binaries,
    rollcall: PathBuf,
    repeats: NonZero<usize>,
    shrink: NonZero<usize>,
    /// Stock, with each worker count.
    stocks: Vec<Contender>,
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let workers = options.workers.iter().filter(|_| !options.alone);
    let bench = Bench {
        binaries: Binaries::locate().await?,
        rollcall: options.rollcall.optimized().await?,
        repeats: options.repeats,
        shrink: options.shrink,
        stocks: workers.map(|it| Contender::Stock { workers: it.get() }).collect(),
    };
    for job in if options.jobs.is_empty() { Benchmark::value_variants() } else { &options.jobs } {
        let began = Instant::now();
        match job {
            Benchmark::Start => start::on_a_full_cluster(&bench, 1).await?,
            Benchmark::StartSpread => start::on_a_full_cluster(&bench, 100).await?,
            Benchmark::Roll => rollouts::deployments(&bench, Limit::Lifted).await?,
            Benchmark::RollLimited => rollouts::deployments(&bench, Limit::Default).await?,
            Benchmark::Daemons => rollouts::daemon_set(&bench).await?,
            Benchmark::StatefulSet => opt_in::stateful_set(&bench).await?,
            Benchmark::IndexedJob => opt_in::indexed_job(&bench).await?,
            Benchmark::CronJobs => opt_in::cron_jobs(&bench).await?,
            Benchmark::Prompt => prompt::run(&bench).await?,
            Benchmark::Idle => start::on_an_empty_cluster(&bench).await?,
            Benchmark::Sandbox => sandbox::run(&bench).await?,
            Benchmark::Verbs => verbs::run(&bench).await?,
            Benchmark::Envtest => envtest::run(&bench).await?,
            Benchmark::Plan => forecasts::run(&bench).await?,
            Benchmark::Growth => growth::run(&bench, &options.growth).await?,
            Benchmark::Engine => engine().await?,
        }
        eprintln!("that took {} s", began.elapsed().as_secs());
    }
    Ok(())
}

/// It measures within one process, so it must itself be optimized.
async fn engine() -> Result<()> {
    let mut cargo = crate::cargo::command();
    cargo.args(["bench", "--quiet", "--package=rollcall", "--bench=growth"]);
    ensure!(cargo.status().await?.success(), "the engine's benchmark failed");
    Ok(())
}

/// The medians of a job for stock, if it takes part, and for rollcall.
struct Outcome<const N: usize> {
    stock: Option<[f64; N]>,
    rollcall: [f64; N],
    /// Each of rollcall's runs.
    runs: Vec<[f64; N]>,
}

impl Bench {
    /// A size, as `--shrink` leaves it.
    fn size(&self, full: usize) -> usize {
        full.div_ceil(self.shrink.get())
    }

    /// Runs the two in turn. A job's first figure decides which of stock's worker counts is
    /// repeated. Where another's trial did better in some figure, stock is credited with that.
    async fn contest<const N: usize>(
        &self,
        repeats: usize,
        job: impl AsyncFnMut(Contender) -> Result<[f64; N]>,
    ) -> Result<Outcome<N>> {
        Self::contest_of(&self.stocks, repeats, job).await
    }

    /// The same, for a job that does not set stock's worker count.
    async fn contest_without_workers<const N: usize>(
        &self,
        job: impl AsyncFnMut(Contender) -> Result<[f64; N]>,
    ) -> Result<Outcome<N>> {
        Self::contest_of(self.stocks.get(..1).unwrap_or_default(), self.repeats.get(), job).await
    }

    async fn contest_of<const N: usize>(
        stocks: &[Contender],
        repeats: usize,
        mut job: impl AsyncFnMut(Contender) -> Result<[f64; N]>,
    ) -> Result<Outcome<N>> {
        let mut run = async |contender| {
            let figures = job(contender).await?;
            eprintln!("  {contender}, in the order of the table: {figures:.2?}");
            anyhow::Ok(figures)
        };
        let mut trials = Vec::new();
        for &stock in stocks {
            trials.push((stock, vec![run(stock).await?]));
        }
        trials.sort_by(|(_, one), (_, other)| one[0][0].total_cmp(&other[0][0]));
        let mut own = vec![run(Contender::Rollcall).await?];
        for _ in 1..repeats {
            if let Some((stock, runs)) = trials.first_mut() {
                runs.push(run(*stock).await?);
            }
            own.push(run(Contender::Rollcall).await?);
        }
        let better =
            |one: [f64; N], other: [f64; N]| std::array::from_fn(|at| one[at].min(other[at]));
        let stock = trials.into_iter().map(|(_, runs)| median(runs)).reduce(better);
        Ok(Outcome { stock, rollcall: median(own.clone()), runs: own })
    }
}

/// The median of each figure that a job gives.
async fn medians<const N: usize>(
    repeats: NonZero<usize>,
    mut job: impl AsyncFnMut() -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let mut runs = Vec::new();
    for _ in 0..repeats.get() {
        runs.push(job().await?);
    }
    Ok(median(runs))
}

fn median<const N: usize>(mut runs: Vec<[f64; N]>) -> [f64; N] {
    std::array::from_fn(|index| {
        runs.sort_by(|one, other| one[index].total_cmp(&other[index]));
        f64::midpoint(runs[(runs.len() - 1) / 2][index], runs[runs.len() / 2][index])
    })
}
