//! `cargo xtask forecasts`: `plan` and `explain`, held to what stock and the real scheduler do.

mod generated;
mod written;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::control_plane::{Binaries, RollcallSource};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the written cases whose name contains this
    #[arg(conflicts_with = "generated")]
    filter: Option<String>,
    /// Play this many generated cases, in place of the written ones
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    generated: Option<u32>,
    /// The seed of the first generated case. Given several, N cases are played from each
    #[arg(long, default_value = "1", value_delimiter = ',', requires = "generated")]
    seed: Vec<u32>,
    /// Where a generated case that was not forecast exactly leaves its files
    #[arg(long, value_name = "FOLDER", default_value = "target/forecasts", requires = "generated")]
    evidence: PathBuf,
    /// How many cases run at once
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    #[command(flatten)]
    rollcall: RollcallSource,
}

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    let (binaries, rollcall) = (Binaries::locate().await?, options.rollcall.binary().await?);
    let jobs = options.jobs.into();
    let Some(count) = options.generated else {
        let filter = options.filter.as_deref().unwrap_or_default();
        return written::run(filter, jobs, &binaries, rollcall).await;
    };
    let seeds = options.seed.iter().flat_map(|first| (*first..=u32::MAX).take(count as usize));
    generated::run(seeds.collect(), jobs, &options.evidence, &binaries, rollcall).await
}
