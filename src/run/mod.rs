//! `rollcall run`: the controllers, on a real cluster.

mod dry_run;
mod election;
mod health;
mod rollouts;
mod support;
mod time_zone;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use rollcall_client::{ApiClient, Handover, LeaderElection, Leadership, RateLimit, drive};
use rollcall_engine::Engine;
use rollcall_objects::Kind;
use rollcall_server::LoopbackListeners;
use rollcall_support::{SupportController, change_kinds, exchange_routes};
use rollcall_workloads::{Settings, WorkloadController};
use tokio::net::TcpListener;
use tracing::Level;

use self::election::ElectionArgs;
use self::rollouts::Rollouts;
use crate::checks::{CheckFlags, Checker};
use crate::config_flags::ConfigFlags;
use crate::controllers::Selection;
use crate::process;
use crate::process::{LogFormat, StopSignals};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    config_flags: ConfigFlags,

    /// Controllers to run: deployment, replicaset, replicationcontroller, daemonset. '*' is these
    /// four, and '-name' leaves one out. Only by name: statefulset, job, ttl-after-finished, cronjob,
    /// disruption, and rollout, for canary steps and automatic rollback. Alone, rollout guards the
    /// workloads that kube-controller-manager runs
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "*",
        allow_hyphen_values = true
    )]
    controllers: Vec<String>,

    #[command(flatten)]
    check_flags: CheckFlags,

    /// Also run the rest of a cluster, for an API server that has no other controller or scheduler
    #[arg(long)]
    standalone: bool,

    /// Register this many simulated nodes, and play their kubelets
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=50_000))]
    simulate_nodes: Option<u32>,

    /// On simulated nodes, pods whose image matches this pattern end in ImagePullBackOff
    #[arg(long = "broken-image", value_name = "GLOB")]
    broken_images: Vec<String>,

    /// Requests a second that each controller may send to the API server
    #[arg(long, value_name = "N", default_value_t = 50.0, value_parser = positive_rate, allow_negative_numbers = true)]
    kube_api_qps: f64,

    /// Requests that each controller may send at once
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    kube_api_burst: u32,

    /// Read the cluster once, print the writes that taking over would make, and exit 3 if there are any
    #[arg(long, conflicts_with_all = ["standalone", "simulate_nodes"])]
    dry_run: bool,

    /// Where to serve /healthz, /readyz and /metrics [default: 127.0.0.1:10269, or any free port]
    #[arg(long, value_name = "IP:PORT")]
    metrics_bind_address: Option<SocketAddr>,

    /// How to write the log
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    logging_format: LogFormat,

    /// Also log each write, and why each workload is waiting
    #[arg(long)]
    verbose: bool,

    #[command(flatten)]
    election: ElectionArgs,
}

/// Runs until a signal, or until the lease is lost.
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let level = if args.verbose { Level::DEBUG } else { Level::INFO };
    // In a dry run the engine would tell of writes that were never made.
    process::start_log(level, if args.dry_run { Level::WARN } else { level }, args.logging_format);
    match (start(args), args.logging_format) {
        // The last line matters most to whatever parses the log.
        (Err(error), LogFormat::Json) => {
            tracing::error!("{error:#}");
            Ok(ExitCode::FAILURE)
        }
        (result, _) => result,
    }
}

fn start(args: &Args) -> Result<ExitCode> {
    let selection = select(args)?;
    let election = args.election.election(&selection)?;
    let checker = args.check_flags.checker(&selection.workloads)?;
    let mut engine = Engine::new(process::random_seed());
    let settings = Settings {
        time_zone: time_zone::of_process(),
        yields_to_stock: true,
        ..Settings::default()
    };
    WorkloadController::add_all(&selection.workloads, &settings, &mut engine);
    // Until signals are listened for, they end the process, which has nothing to finish yet.
    process::block_on(async {
        let server = args.config_flags.connect().await?;
        if args.dry_run {
            ensure!(selection.support.is_empty(), "--dry-run covers only the workload controllers");
            return dry_run::run(engine, &server).await;
        }
        let reads_every_kind = selection.support.iter().any(|it| it.reads_every_kind());
        let kinds = if reads_every_kind { server.discover_kinds(&[]).await? } else { [].into() };
        let support_config =
            support::support_config(&server, kinds.clone(), args.broken_images.clone());
        selection.support.iter().for_each(|it| it.add_to(&mut engine, &support_config));
        server.check_permissions(engine.permissions()).await?;
        warn_of_optional_permissions(&engine, &server).await;
        if let Some(election) = &election {
            server.check_lease_permissions(&election.lease).await?;
        }
        let listener = health::listen(args.metrics_bind_address).await?;
        support::register_nodes(&server, args.simulate_nodes.unwrap_or(0)).await?;
        tracing::info!("running {} on {}", selection.names(), server.url());
        if let Some(url) = checker.url() {
            tracing::info!("checks go to {url}");
        }
        let lease_name = args.election.lease_name(&selection);
        let checker =
            selection.workloads.contains(&WorkloadController::Rollout).then_some(&checker);
        serve(engine, &server, (election.as_ref(), lease_name), listener, kinds, checker, args)
            .await?;
        Ok(ExitCode::SUCCESS)
    })
}

async fn warn_of_optional_permissions(engine: &Engine, server: &ApiClient) {
    if let Err(missing) = server.check_permissions(&engine.optional_permissions()).await {
        tracing::warn!(
            "no pod can be made under OwnerReferencesPermissionEnforcement, or no budget can size a custom resource: {missing}"
        );
    }
}

fn select(args: &Args) -> Result<Selection> {
    let mut implied = Selection::default();
    if args.standalone {
        implied.support = Selection::standalone().support;
        // A list that only turns controllers off would otherwise leave out the workloads too.
        if args.controllers.iter().all(|word| word.starts_with('-')) {
            implied.workloads = Selection::everything().workloads;
        }
    }
    implied.support.extend(args.simulate_nodes.map(|_| SupportController::Kubelet));
    let star = if args.standalone { Selection::standalone() } else { Selection::star() };
    let selection = Selection::parse(&args.controllers, &star, &implied)?;
    ensure!(
        selection != Selection::default(),
        "--controllers: no controller is turned on; name some, or leave some out as in '*,-daemonset'"
    );
    Ok(selection)
}

async fn serve(
    engine: Engine,
    server: &ApiClient,
    (election, lease_name): (Option<&LeaderElection>, &str),
    listener: TcpListener,
    mut kinds: Arc<[Kind]>,
    checker: Option<&Checker>,
    args: &Args,
) -> Result<()> {
    let mut signals = StopSignals::listen()?;
    let leadership =
        if election.is_some() { Leadership::by_election() } else { Leadership::unconditional() };
    let limit = RateLimit { per_second: args.kube_api_qps, burst: args.kube_api_burst };
    let mut listeners = LoopbackListeners::default();
    let (follows_kinds, discovered) = (!kinds.is_empty(), RefCell::new(kinds.clone()));
    let mut rollouts = checker.map(|checker| Rollouts::new(checker, server.metrics().rollouts()));
    let mut controllers = pin!(drive(engine, server, limit, &leadership, |engine| {
        exchange_routes(engine, &mut listeners);
        rollouts.iter_mut().for_each(|it| it.visit(engine, leadership.is_in_force()));
        let latest = discovered.borrow();
        if !Arc::ptr_eq(&latest, &kinds) {
            change_kinds(engine, &std::mem::replace(&mut kinds, latest.clone()), &latest);
        }
    }));
    let campaign = async {
        let Some(election) = election else { return std::future::pending().await };
        election.campaign(server, &leadership).await
    };
    let checks = async { Some(checker?.run().await) };
    tokio::select! {
        biased;
        cause = campaign => bail!("lost the lease: {cause}; start rollcall again, and it stands by"),
        _ = signals.next() => tracing::info!("stopping on a signal"),
        _ = &mut controllers => return Ok(()),
        never = support::discover_kinds(server, &discovered), if follows_kinds => match never {},
        Some(never) = checks => match never {},
        never = health::serve(listener, server.clone(), leadership.clone(), lease_name.to_owned()) => match never {},
    }

    leadership.stop();
    let versions = match controllers.await {
        Handover::Settled(versions) => Some(versions),
        Handover::Unknown => None,
        // Keeping the lease gives those writes time to land before another copy acts.
        Handover::WritesAdrift => {
            bail!("some writes got no answer, so the lease is left to expire")
        }
    };
    let Some(election) = election else { return Ok(()) };
    election
        .release(server, versions.as_ref())
        .await
        .context("cannot release the lease, which will expire")
}

fn positive_rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| *rate > 0.0).ok_or("give a number greater than 0")
}
