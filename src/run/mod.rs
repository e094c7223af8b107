//! `rollcall run`: the controllers, on a real cluster.

mod support;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ArgAction, value_parser};
use rollcall_client::{RateLimit, Server, Target, drive};
use rollcall_engine::Engine;
use rollcall_server::LoopbackListeners;
use rollcall_support::{SupportController, exchange_routes};
use tracing::Level;

use crate::controllers::Selection;
use crate::process::{self, StopSignals};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use [default: its current context]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// Controllers to run: deployment, replicaset, replicationcontroller, daemonset. '*' is these
    /// four, and '-name' leaves one out
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "*",
        allow_hyphen_values = true
    )]
    controllers: Vec<String>,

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

    /// Leader election is not supported, so only 'false' is accepted: run one copy of rollcall
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_value_t = false, default_missing_value = "true")]
    leader_elect: bool,

    /// Also log each write, and why each workload is waiting
    #[arg(long)]
    verbose: bool,
}

/// Runs until a signal. All state is in the cluster, so it is safe to stop at any instant.
pub(crate) fn run(args: Args) -> Result<()> {
    let selection = select(&args)?;
    ensure!(
        !args.leader_elect,
        "leader election is not supported; run one copy of rollcall, with --leader-elect=false"
    );
    process::start_log(if args.verbose { Level::DEBUG } else { Level::INFO });
    process::block_on(async {
        let mut signals = StopSignals::listen()?;
        tokio::select! {
            biased;
            _ = signals.next() => Ok(tracing::info!("stopping on a signal")),
            result = serve(args, &selection) => result,
        }
    })
}

fn select(args: &Args) -> Result<Selection> {
    let mut implied = Selection::default();
    if args.standalone {
        implied.support = SupportController::ALL.into();
        // A list that only turns controllers off would otherwise leave out the workloads too.
        if args.controllers.iter().all(|word| word.starts_with('-')) {
            implied.workloads = Selection::star().workloads;
        }
    }
    implied.support.extend(args.simulate_nodes.map(|_| SupportController::Kubelet));
    let selection = Selection::parse(&args.controllers, &Selection::star(), &implied)?;
    ensure!(
        selection != Selection::default(),
        "--controllers: no controller is turned on; name some, or leave some out as in '*,-daemonset'"
    );
    Ok(selection)
}

async fn serve(args: Args, selection: &Selection) -> Result<()> {
    let server =
        Server::connect(&Target { kubeconfig: args.kubeconfig, context: args.context }).await?;
    let limit = RateLimit { per_second: args.kube_api_qps, burst: args.kube_api_burst };
    let surroundings = support::surroundings(&server, args.broken_images);
    let (of_every_kind, others): (Vec<SupportController>, Vec<_>) =
        selection.support.iter().partition(|it| it.reads_every_kind());

    let mut engine = Engine::new(process::random_seed());
    selection.workloads.iter().for_each(|controller| controller.add_to(&mut engine));
    others.iter().for_each(|controller| controller.add_to(&mut engine, &surroundings));
    server.check_permissions(engine.permissions()).await?;
    support::register_nodes(&server, args.simulate_nodes.unwrap_or(0)).await?;
    tracing::info!("running {} on {}", selection.names(), server.url());

    let mut listeners = LoopbackListeners::default();
    tokio::select! {
        () = drive(engine, server.clone(), limit, |engine| exchange_routes(engine, &mut listeners)) => Ok(()),
        result = support::follow_kinds(&of_every_kind, surroundings, &server, limit) => result,
    }
}

fn positive_rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| *rate > 0.0).ok_or("give a number greater than 0")
}
