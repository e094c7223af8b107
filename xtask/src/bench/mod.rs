//! `cargo xtask bench`: rollcall beside the real programs, in one run. It needs Linux's `/proc`.

mod manifests;
mod sandbox;
pub(crate) mod usage;

use std::num::NonZero;

use anyhow::Result;

use crate::control_plane::{Binaries, RollcallSource};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How often to run each job; the median is reported
    #[arg(long, default_value = "3")]
    repeats: NonZero<usize>,
    #[command(flatten)]
    rollcall: RollcallSource,
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let (binaries, rollcall) = (Binaries::locate().await?, options.rollcall.optimized().await?);
    sandbox::run(&binaries, &rollcall, options.repeats).await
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
    Ok(std::array::from_fn(|index| {
        runs.sort_by(|one, other| one[index].total_cmp(&other[index]));
        runs[runs.len() / 2][index]
    }))
}
