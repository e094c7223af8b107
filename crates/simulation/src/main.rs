//! Plays many seeds, or replays one. `cargo xtask simulate` builds and runs it.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

use clap::Parser;
use rollcall_simulation::{ControllerSet, Journal, Tally, simulate};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(bin_name = "cargo xtask simulate")]
struct Options {
    /// Replay this seed alone, and print every step
    #[arg(long, conflicts_with_all = ["seeds", "from"])]
    seed: Option<u64>,
    /// Play stories of StatefulSets, Jobs, CronJobs and disruption budgets instead
    #[arg(long)]
    opt_in: bool,
    /// Play stories of releases with canary steps instead
    #[arg(long, conflicts_with = "opt_in")]
    guarded: bool,
    /// How many seeds to play
    #[arg(long, default_value_t = 100_000)]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Stop once this many have failed
    #[arg(long, default_value_t = 1, value_name = "N")]
    most_failures: usize,
}

impl Options {
    fn controllers(&self) -> ControllerSet {
        match (self.opt_in, self.guarded) {
            (true, _) => ControllerSet::OptIn,
            (_, true) => ControllerSet::Guarded,
            _ => ControllerSet::Default,
        }
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    let has_passed =
        options.seed.map_or_else(|| play_many(&options), |seed| replay(&options, seed));
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn replay(options: &Options, seed: u64) -> bool {
    let mut journal = Journal::with_lines();
    let verdict = play(options, seed, &mut journal);
    journal.lines.iter().flatten().for_each(|line| println!("{line}"));
    println!("seed {seed}: {}", verdict.as_ref().err().map_or("no violation", |it| it));
    verdict.is_ok()
}

fn play_many(options: &Options) -> bool {
    let (next, played, failures) = (AtomicU64::new(0), AtomicU64::new(0), AtomicUsize::new(0));
    let work = || {
        let mut journal = Journal::default();
        while failures.load(Relaxed) < options.most_failures
            && let Some(index) =
                Some(next.fetch_add(1, Relaxed)).filter(|index| *index < options.seeds)
        {
            let seed = options.from.wrapping_add(index);
            if let Err(violation) = play(options, seed, &mut journal) {
                failures.fetch_add(1, Relaxed);
                let flag = options.controllers().flag();
                println!("{violation}; replay it with: cargo xtask simulate {flag}--seed {seed}");
            }
            if (played.fetch_add(1, Relaxed) + 1) % 10_000 == 0 {
                eprintln!("{} seeds so far", played.load(Relaxed));
            }
        }
        journal.tally
    };
    let mut total = Tally::new();
    thread::scope(|scope| {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        for tally in workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
        {
            tally.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count);
        }
    });
    total.iter().for_each(|(what, count)| println!("{count:>11}  {what}"));
    println!("{} seeds, {} with a violation", played.load(Relaxed), failures.load(Relaxed));
    failures.into_inner() == 0
}

/// A panic is a failure of its seed like any other.
fn play(options: &Options, seed: u64, journal: &mut Journal) -> Result<(), String> {
    let controllers = options.controllers();
    let outcome =
        panic::catch_unwind(panic::AssertUnwindSafe(|| simulate(controllers, seed, journal)));
    outcome.map_or(Err("Panic: see above".to_owned()), |result| {
        result.map_err(|violation| violation.to_string())
    })
}
