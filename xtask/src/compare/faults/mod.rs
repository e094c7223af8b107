//! `cargo xtask compare --faults`: the same stories and faults for stock and for rollcall.
//!
//! ```text
//!   manager -> proxy (faults) -> API server <- garbage collector
//!                                  ^     |
//!                  player, kubelet       mirror -> harm: lost, doubled, stranded
//! ```
//!
//! Under faults the two sides are not equal step by step, so each is judged by the harm that it
//! does. The subject fails where it does a kind of harm that stock does not do in that story.

mod harm;
mod injector;
mod kubelet;
mod object;
mod player;
mod proxy;
mod round;
mod schedule;
mod script;
mod side;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Options;
use crate::api::Kind;
use crate::control_plane::Binaries;
use round::{Outcome, round_of};
use side::Side;

pub(super) async fn run(
    options: &Options,
    binaries: &Binaries,
    rollcall: Option<&Path>,
) -> Result<()> {
    let (stock, subject) =
        tokio::try_join!(Side::start(binaries, None), Side::start(binaries, rollcall))?;
    let outcomes = stock.run(subject.run(play_all(options, &stock, &subject))).await?;

    let failed = outcomes.iter().filter(|outcome| outcome.has_failed());
    let failed: Vec<_> = failed.map(|outcome| outcome.script.seed).collect();
    if options.verbose || !failed.is_empty() {
        let [stock, subject] = [&stock, &subject].map(|side| side.plane.keep_logs().display());
        println!("Logs and traces are in {subject} for the subject, and in {stock} for stock.");
    }
    ensure!(
        failed.is_empty(),
        "seeds {failed:?} failed; replay one with `cargo xtask compare --faults --stories 1 --seed SEED`"
    );
    Ok(())
}

/// Prints the stories in which the subject did harm, and a summary.
async fn play_all(options: &Options, stock: &Side, subject: &Side) -> Result<Vec<Outcome>> {
    tokio::try_join!(stock.until_working(), subject.until_working())?;
    let start = Instant::now();
    let is_opt_in =
        |seed| matches!(script::kind_of(seed), Kind::StatefulSet | Kind::Job | Kind::CronJob);
    let seeds = (u64::from(options.seed)..).filter(|seed| !options.opt_in || is_opt_in(*seed));
    let seeds: Vec<_> = seeds.take(options.stories as usize).collect();

    let mut outcomes = Vec::new();
    for seeds in seeds.chunk_by(|left, right| round_of(*left) == round_of(*right)) {
        for outcome in round::play(seeds, stock, subject).await? {
            if options.verbose || !outcome.subject.is_empty() {
                println!("{outcome}");
            }
            outcomes.push(outcome);
        }
    }

    let failed = outcomes.iter().filter(|outcome| outcome.has_failed()).count();
    println!("{} stories in {} s, {failed} failed", outcomes.len(), start.elapsed().as_secs());
    print_summary(&outcomes);
    for (name, side) in [("stock", stock), ("the subject", subject)] {
        let counts = side.proxy.injector.counts();
        ensure!(seeds.is_empty() || !counts.is_empty(), "{name} met no fault");
        let counts: Vec<_> =
            counts.iter().map(|(fault, count)| format!("{count} {fault}")).collect();
        println!("{name} met {}", counts.join(", "));
    }
    Ok(outcomes)
}

fn print_summary(outcomes: &[Outcome]) {
    let mut stories = BTreeMap::<_, [usize; 2]>::new();
    for outcome in outcomes {
        for (column, harms) in [&outcome.stock, &outcome.subject].into_iter().enumerate() {
            harms.keys().for_each(|harm| stories.entry(harm).or_default()[column] += 1);
        }
    }
    println!("stock subject stories with this harm");
    for (harm, [stock, subject]) in stories {
        println!("{stock:5} {subject:7} {harm}");
    }
}
