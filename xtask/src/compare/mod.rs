//! `cargo xtask compare`: the same random stories against stock and against rollcall.
//!
//! ```text
//!            story: seed and agreed state -> step
//!              |                            |
//!     stage on stock's plane       stage on the subject's plane
//!              |                            |
//!     mirror -> canonical state    mirror -> canonical state
//!              \_____ settle, diff, documented _____/
//! ```
//!
//! Nothing here uses the product's code: both managers are seen only through the API.

mod canonical;
pub(crate) mod diff;
mod documented;
mod faults;
mod heartbeat;
mod mirror;
mod play;
mod replies;
mod settle;
mod stage;
mod state;
mod story;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};

use crate::api::Kind;
use crate::control_plane::{
    Binaries, ControlPlane, OPT_IN_CONTROLLERS, RollcallSource, WORKLOAD_CONTROLLERS,
};
use mirror::Mirror;
use play::Ending;

pub(crate) use story::merge;

const FAILED: &str = "failed";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many stories to play, after the API's replies have been compared
    #[arg(long, default_value = "200")]
    stories: u32,
    /// The first story's seed; the others count up from it
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Only the stories of StatefulSets, Jobs and CronJobs
    #[arg(long)]
    opt_in: bool,
    /// Put both managers behind a proxy that injects faults, and compare the harm that they do
    #[arg(long)]
    faults: bool,
    /// How many stories run at once; with --faults it is always a round of 20
    #[arg(long, default_value = "16", conflicts_with = "faults")]
    jobs: NonZero<usize>,
    /// What to compare with stock; stock itself tests the harness
    #[arg(long, value_enum, default_value_t = Subject::Rollcall)]
    subject: Subject,
    /// Print every story, not only those that differ
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    rollcall: RollcallSource,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    Rollcall,
    Stock,
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let binaries = Binaries::locate().await?;
    let rollcall = match options.subject {
        Subject::Rollcall => Some(options.rollcall.binary().await?),
        Subject::Stock => None,
    };
    if options.faults {
        return faults::run(&options, &binaries, rollcall.as_deref()).await;
    }
    if let Some(rollcall) = &rollcall {
        replies::compare(&binaries, rollcall).await?;
    }
    if options.stories == 0 {
        return Ok(());
    }
    let start = || ControlPlane::start(&binaries);
    let (stock, subject) = tokio::try_join!(start(), start())?;
    let controllers = [&WORKLOAD_CONTROLLERS[..], &OPT_IN_CONTROLLERS].concat();
    stock.start_stock(&controllers)?;
    match rollcall {
        Some(binary) => subject.start_rollcall(&binary, &[]).await?,
        None => subject.start_stock(&controllers)?,
    }

    let work = async {
        let (kinds, both_run_stock) = (&Kind::WORKLOAD_RELATED, options.subject == Subject::Stock);
        let left = Mirror::new(stock.api().await?, true, kinds).await?;
        let right = Mirror::new(subject.api().await?, both_run_stock, kinds).await?;
        tokio::select! {
            Err(error) = left.follow() => Err(error),
            Err(error) = right.follow() => Err(error),
            Err(error) = heartbeat::beat(&left) => Err(error.context("stock")),
            Err(error) = heartbeat::beat(&right) => Err(error.context("the subject")),
            failed = play_all(&options, &left, &right) => Ok(failed),
        }
    };
    let failed = stock.supervise(subject.supervise(work)).await?;
    ensure!(
        failed.is_empty(),
        "seeds {failed:?} failed; replay one with `cargo xtask compare --stories 1 --seed SEED`. \
         The subject's logs are in {}",
        subject.keep_logs().display()
    );
    Ok(())
}

/// Prints the stories that need a look and a summary, and returns the seeds that failed.
async fn play_all(options: &Options, stock: &Mirror, subject: &Mirror) -> BTreeSet<u64> {
    let start = Instant::now();
    let seeds =
        (u64::from(options.seed)..).filter(|seed| !options.opt_in || story::is_opt_in(*seed));
    let seeds = seeds.take(options.stories as usize);
    let mut outcomes = stream::iter(seeds)
        .map(|seed| play::play(seed, stock, subject))
        .buffer_unordered(options.jobs.get());

    let mut steps = 0;
    let mut endings = BTreeMap::<String, BTreeSet<u64>>::new();
    while let Some(outcome) = outcomes.next().await {
        let (ending, needs_a_look) = match &outcome.ending {
            Ending::Agreed => ("agreed to the end".to_owned(), false),
            Ending::Documented(name) => (format!("documented: {name}"), false),
            Ending::StockRaced(_) => ("stock has two answers".to_owned(), true),
            Ending::Differed(_) | Ending::Broke(_) => (FAILED.to_owned(), true),
        };
        if needs_a_look || options.verbose {
            println!("{outcome}");
        }
        steps += outcome.steps.len();
        endings.entry(ending).or_default().insert(outcome.seed);
    }

    let seconds = start.elapsed().as_secs();
    println!("{} stories, {steps} steps compared, in {seconds} s", options.stories);
    for (ending, seeds) in &endings {
        let examples: Vec<_> = seeds.iter().take(3).collect();
        println!("{:5} {ending}, such as {examples:?}", seeds.len());
    }
    endings.remove(FAILED).unwrap_or_default()
}
