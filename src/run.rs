//! `rollcall run`: the controllers, on a real cluster.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use clap::{ArgAction, value_parser};
use rollcall_client::{RateLimit, Server, Target};
use rollcall_engine::Engine;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::controllers;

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

    /// Requests a second that each controller may send to the API server
    #[arg(long, value_name = "N", default_value_t = 50.0, value_parser = positive_rate, allow_negative_numbers = true)]
    kube_api_qps: f64,

    /// Requests that each controller may send at once
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    kube_api_burst: u32,

    /// Leader election is not supported, so only 'false' is accepted: run one copy of rollcall
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_value_t = false, default_missing_value = "true")]
    leader_elect: bool,

    /// Also log each request, and why each workload is waiting
    #[arg(long)]
    verbose: bool,
}

/// Runs until SIGINT or SIGTERM.
pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let selected = controllers::select(&args.controllers)
        .map_err(|cause| anyhow!("--controllers: {cause}"))?;
    ensure!(
        !args.leader_elect,
        "leader election is not supported; run one copy of rollcall, with --leader-elect=false"
    );
    // Libraries log the failures that they also return, which would say each thing twice.
    let filter = Targets::new()
        .with_target("rollcall", if args.verbose { Level::DEBUG } else { Level::INFO });
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(log).with(filter).init();

    let mut engine = Engine::new(RandomState::new().hash_one(std::process::id()));
    selected.iter().for_each(|controller| controller.add_to(&mut engine));
    let target = Target { kubeconfig: args.kubeconfig, context: args.context };
    let limit = RateLimit { per_second: args.kube_api_qps, burst: args.kube_api_burst };
    let serve = async {
        let server = Server::connect(&target).await?;
        server.check_permissions(engine.permissions()).await?;
        tracing::info!("running {} on {}", controllers::names(&selected), server.url());
        rollcall_client::drive(engine, server, limit).await;
        Ok(())
    };

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start the runtime")?.block_on(async {
        tokio::select! {
            biased;
            result = stop_signal() => result,
            result = serve => result,
        }
    })
}

/// All state is in the cluster, so it is safe to stop at any instant.
async fn stop_signal() -> anyhow::Result<()> {
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    tokio::select! {
        _ = interrupt.recv() => tracing::info!("stopping on SIGINT"),
        _ = terminate.recv() => tracing::info!("stopping on SIGTERM"),
    }
    Ok(())
}

fn positive_rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| *rate > 0.0).ok_or("give a number greater than 0")
}
