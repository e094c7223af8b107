//! `rollcall plan`: what applying some manifests will do.

mod output;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::value_parser;
use jiff::SignedDuration;
use rollcall_client::wall_clock;
use rollcall_forecast::{Change, Forecast, Options, Snapshot};
use rollcall_objects::{IntOrPercent, Kind, Text};

use self::output::Format;
use crate::config_flags::ConfigFlags;
use crate::snapshot::{SnapshotReader, WORKLOADS};
use crate::{manifests, process};

pub(crate) const NEEDS_ATTENTION: u8 = 3;
const LONGEST_WHAT_IF: Duration = Duration::from_secs(86_400);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The manifests to apply: files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "NEW", required = true, num_args = 1..)]
    files: Vec<PathBuf>,

    /// Start from a dump, or from manifests that are first brought up [default: the live cluster]
    #[arg(long, value_name = "CURRENT", num_args = 1.., conflicts_with_all = ["kubeconfig", "context"])]
    from: Vec<PathBuf>,

    /// How many roomy nodes to assume, if no node is known [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=5000))]
    nodes: Option<u32>,

    /// The namespace of objects that name none [default: the context's, or with --from "default"]
    #[arg(short, long)]
    namespace: Option<String>,

    /// How to print the forecast
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// What if new pods take this long to turn ready, such as 45s [default: as the live pods or the probes show]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    startup: Option<Duration>,

    /// What if pods take this long to end [default: their preStop sleep, or 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    shutdown: Option<Duration>,

    /// What if images that match this pattern, with * and ?, cannot be pulled
    #[arg(long = "broken-image", value_name = "GLOB")]
    broken_images: Vec<String>,

    /// Exit with 3 if a workload ever has fewer available pods than this, such as 2 or 75%
    #[arg(long, value_name = "N|PERCENT", value_parser = amount)]
    min_available: Option<IntOrPercent>,

    #[command(flatten)]
    config_flags: ConfigFlags,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let forecast = forecast(args)?;
    output::print(&forecast, args.output)?;
    Ok(if forecast.is_acceptable { ExitCode::SUCCESS } else { ExitCode::from(NEEDS_ATTENTION) })
}

fn forecast(args: &Args) -> Result<Forecast> {
    let pipes = args.files.iter().chain(&args.from).filter(|path| *path == Path::new("-"));
    ensure!(pipes.count() <= 1, "standard input can be read only once; name a file for the other");
    let options = Options {
        startup: args.startup,
        shutdown: args.shutdown,
        broken_images: args.broken_images.clone(),
        nodes: args.nodes,
        min_available: args.min_available.clone(),
        kubectl_flags: args.config_flags.kubectl_flags(),
    };
    let (files, named) =
        (manifests::read(&args.files, false)?.files, args.namespace.as_deref().map(Text::from));
    let read = |namespace| Change::read(&files, namespace, named.is_some());
    let (change, snapshot) = if args.from.is_empty() {
        process::block_on(async {
            let server = args.config_flags.connect().await?;
            let change = read(named.clone().unwrap_or_else(|| server.namespace().clone()))?;
            let namespaces = change.namespaces();
            let mut reader = SnapshotReader::new(&server, &namespaces);
            reader.read(WORKLOADS.into_iter().chain([Kind::NODE])).await?;
            if let Some(kind) = reader.denied.iter().find(|kind| change.has_workload(**kind)) {
                bail!(
                    "permission refused: these credentials may not list {}, which the manifests change",
                    kind.qualified_plural()
                );
            }
            reader.read_particulars().await?;
            reader.read_room().await?;
            Ok((change, reader.snapshot))
        })?
    } else {
        let namespace = named.clone().unwrap_or("default".into());
        let change = read(namespace.clone())?;
        (
            change,
            Snapshot::from_files(
                manifests::read(&args.from, false)?.files,
                &namespace,
                &options,
                wall_clock(),
            )?,
        )
    };
    Ok(rollcall_forecast::plan(snapshot, &change, &options)?)
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let typed = text.parse::<SignedDuration>().ok().and_then(|it| it.try_into().ok());
    let bare = || text.parse().ok().map(Duration::from_secs);
    typed
        .or_else(bare)
        .filter(|it| *it <= LONGEST_WHAT_IF)
        .ok_or("give a time such as 45s or 2m30s, of at most 24h")
}

fn amount(text: &str) -> Result<IntOrPercent, &'static str> {
    match text.strip_suffix('%').map(str::parse) {
        Some(Ok(0..=100_u8)) => Ok(IntOrPercent::Percent(text.into())),
        _ => text
            .parse()
            .map(IntOrPercent::Count)
            .or(Err("give a number of pods such as 2, or a percentage such as 75%")),
    }
}
