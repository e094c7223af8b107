//! `rollcall plan`: what applying some manifests will do.

mod output;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::value_parser;
use jiff::SignedDuration;
use rollcall_client::ApiClient;
use rollcall_forecast::{Change, Forecast, Manager, NodeEvents, Options, Snapshot, Verdict};
use rollcall_objects::{IntOrPercent, Kind, LabelSelector, Text};

use self::output::Format;
use crate::config_flags::ConfigFlags;
use crate::manifests::Manifests;
use crate::snapshot::{SnapshotReader, WORKLOADS};
use crate::{manifests, process};

pub(crate) const NEEDS_ATTENTION: u8 = 3;
const UNKNOWN: u8 = 4;
const LONGEST_WHAT_IF: Duration = Duration::from_secs(86_400);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The manifests to apply: files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "NEW", required_unless_present_any = ["drain", "lose"], num_args = 1..)]
    files: Vec<PathBuf>,

    /// Read the folders within folders too
    #[arg(short = 'R', long)]
    recursive: bool,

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

    /// Exit with 0, and not with 4, if an outcome rests on something that could not be seen
    #[arg(long)]
    allow_unknown: bool,

    /// Whose controllers run the cluster [default: rollcall if its Lease is held, or else kube-controller-manager]
    #[arg(long, value_enum)]
    manager: Option<ManagerName>,

    /// Have the live server admit each object and one pod of each template, webhooks included. Nothing is stored
    #[arg(long, conflicts_with = "from")]
    server_dry_run: bool,

    /// Remove what the release had and the manifests lack, as Helm does
    #[arg(long, requires = "files")]
    prune: bool,

    /// With --prune, the labels of the release's workloads [default: the plain manifests of --from]
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = selector, requires = "prune")]
    selector: Option<LabelSelector>,

    /// Drain the nodes with these labels as kubectl does, after any manifests have been rolled out
    #[arg(long, value_name = "SELECTOR", value_parser = selector)]
    drain: Option<LabelSelector>,

    /// How many nodes to drain at a time [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), requires = "drain")]
    parallel: Option<u32>,

    /// What if the nodes with these labels are lost at once, as in a zone's outage
    #[arg(long, value_name = "SELECTOR", value_parser = selector)]
    lose: Option<LabelSelector>,

    /// Let up to this many nodes join, like the existing ones, as an autoscaler would add them
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=5000))]
    max_new_nodes: Option<u32>,

    #[command(flatten)]
    config_flags: ConfigFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ManagerName {
    #[value(alias = "stock")]
    KubeControllerManager,
    Rollcall,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let forecast = forecast(args)?;
    output::print(&forecast, args.output)?;
    let is_below = forecast.workloads.iter().any(|outcome| outcome.breaks_min_available.is_some());
    Ok(match forecast.verdict {
        _ if forecast.is_acceptable => ExitCode::SUCCESS,
        Verdict::Unknown if !is_below => ExitCode::from(UNKNOWN),
        _ => ExitCode::from(NEEDS_ATTENTION),
    })
}

impl Args {
    fn options(&self) -> Options {
        Options {
            startup: self.startup,
            shutdown: self.shutdown,
            broken_images: self.broken_images.clone(),
            nodes: self.nodes,
            min_available: self.min_available.clone(),
            manager: self.manager.map(|name| match name {
                ManagerName::KubeControllerManager => Manager::Stock,
                ManagerName::Rollcall => Manager::Rollcall,
            }),
            asks_server: self.server_dry_run,
            allows_unknown: self.allow_unknown,
            prunes: self.prune,
            release: self.selector.clone(),
            node_events: NodeEvents {
                drain: self.drain.clone(),
                parallel: self.parallel.unwrap_or(1),
                lose: self.lose.clone(),
                max_new_nodes: self.max_new_nodes,
            },
            kubectl_flags: self.config_flags.kubectl_flags(),
        }
    }
}

fn forecast(args: &Args) -> Result<Forecast> {
    let pipes = args.files.iter().chain(&args.from).filter(|path| *path == Path::new("-"));
    ensure!(pipes.count() <= 1, "standard input can be read only once; name a file for the other");
    let (options, named) = (args.options(), args.namespace.as_deref().map(Text::from));
    let Manifests { files, mut warnings } = manifests::read(&args.files, args.recursive)?;
    let read = |namespace| Change::read(&files, namespace, named.is_some());
    let (change, mut snapshot) = if args.from.is_empty() {
        process::block_on(async {
            let server = args.config_flags.connect().await?;
            let change = read(named.clone().unwrap_or_else(|| server.namespace().clone()))?;
            let snapshot = read_cluster(&server, &change, &options).await?;
            Ok((change, snapshot))
        })?
    } else {
        let namespace = named.clone().unwrap_or("default".into());
        let (change, current) =
            (read(namespace.clone())?, manifests::read(&args.from, args.recursive)?);
        warnings.extend(current.warnings);
        let mut snapshot = Snapshot::from_files(current.files, &namespace, &options)?;
        let names: Vec<_> = args.from.iter().map(|path| path.to_string_lossy()).collect();
        snapshot.set_name(names.join(", "));
        (change, snapshot)
    };
    warnings.into_iter().for_each(|warning| snapshot.warn(warning));
    Ok(rollcall_forecast::plan(snapshot, &change, &options)?)
}

async fn read_cluster(
    server: &ApiClient,
    change: &Change<'_>,
    options: &Options,
) -> Result<Snapshot> {
    let namespaces = change.namespaces();
    let mut reader = SnapshotReader::new(server, &namespaces);
    reader.read(WORKLOADS.into_iter().chain([Kind::NODE, Kind::EVENT])).await?;
    if let Some(kind) = reader.denied.iter().find(|kind| change.has_workload(**kind)) {
        bail!(
            "permission refused: these credentials may not list {}, which the manifests change",
            kind.qualified_plural()
        );
    }
    reader.read_room().await?;
    reader.read_node_news().await?;
    reader.read_failed_pods().await?;
    if change.has_workload(Kind::STATEFUL_SET) {
        for namespace in &namespaces {
            reader.read_succeeded_pods(namespace).await?;
        }
    }
    reader.read_for(change, options).await?;
    if options.node_events.drain.is_some() {
        reader.read_finished_pods().await?;
    }
    if options.asks_server {
        reader.dry_run(change, options).await?;
    }
    Ok(reader.snapshot)
}

/// An empty one would select everything, which a variable that is not set hardly means.
fn selector(text: &str) -> Result<LabelSelector, String> {
    match text.parse::<LabelSelector>() {
        Ok(selector) if selector.is_empty() => Err("give labels, such as pool=old".to_owned()),
        parsed => parsed.map_err(|cause| cause.to_string()),
    }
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
