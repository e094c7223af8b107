//! The generated cases: a seed makes a small cluster and a change, and the real cluster is the judge.
//!
//! ```text
//! seed ─► case ─┬─► rollcall plan ──────────► forecast ─┬─► judge ─► tally
//!               └─► kubectl, on the real ───► outcome ──┘
//! ```

mod case;
mod evidence;
mod judge;
mod play;
mod real;
mod tally;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use futures_util::{StreamExt, stream};

use self::case::Case;
use self::real::Testbed;
use self::tally::Tally;
use crate::control_plane::Binaries;

pub(super) async fn run(
    seeds: BTreeSet<u32>,
    jobs: usize,
    evidence: &Path,
    binaries: &Binaries,
    rollcall: PathBuf,
) -> Result<ExitCode> {
    let testbed = Testbed::launch(binaries, rollcall).await?;
    let reports = stream::iter(seeds).map(async |seed| {
        let report = play::play(&testbed, &Case::generate(seed), evidence).await;
        println!("{report}");
        report
    });
    let reports = testbed.run(reports.buffer_unordered(jobs).collect()).await?;
    let tally = Tally(reports);
    println!("\n{tally}");
    Ok(if tally.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
