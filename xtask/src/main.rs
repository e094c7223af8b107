//! Developer tools that need a real control plane. `docs/testing.md` is their manual.

mod api;
mod bench;
mod cargo;
mod cluster;
mod compare;
mod conformance;
mod control_plane;
mod drills;
mod e2e;
mod forecasts;
mod node;
mod record;
mod released;
mod rollouts;
mod schema;
mod simulate;
mod wait;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Compare the sandbox with kube-apiserver, and the controllers with kube-controller-manager
    Compare(compare::Options),
    /// Record kube-apiserver's replies to the scripts in tests/replies
    Record(record::RecordOptions),
    /// Play those scripts on the sandbox, and print how its replies differ
    Replay(record::ReplayOptions),
    /// Drive rollcall with the real kubectl on a real control plane
    E2e(e2e::Options),
    /// Hand a cluster over, kill and freeze leaders, and break their connections
    Drills(drills::Options),
    /// Hold plan and explain to what kube-controller-manager and kube-scheduler then do
    Forecasts(forecasts::Options),
    /// Play canary steps and rollbacks, with our own controllers and beside stock's
    Rollouts(rollouts::Options),
    /// Run deploy/static-pod.yaml and real containers under a real kubelet and containerd
    Node(node::Options),
    /// Keep a real control plane with simulated nodes up until interrupted
    Cluster(cluster::Options),
    /// Run Kubernetes' own e2e tests of the workloads
    Conformance(conformance::Options),
    /// Measure rollcall beside the real programs
    Bench(bench::Options),
    /// Play seeded stories with faults against the controllers, in virtual time
    Simulate(simulate::Options),
    /// Write the table of kinds and fields from the real kube-apiserver
    Schema,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run_until_signalled(Task::parse()).await {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// A signal drops the task, and with it every process that it started.
async fn run_until_signalled(task: Task) -> Result<ExitCode> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        // Ctrl-C reaches the children too, and their deaths are then no news.
        biased;
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
        _ = hangup.recv() => bail!("hung up"),
        result = run(task) => result,
    }
}

async fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Compare(options) => compare::run(options).await.map(|()| ExitCode::SUCCESS),
        Task::Record(options) => record::record(options).await.map(|()| ExitCode::SUCCESS),
        Task::Replay(options) => record::replay(options).await.map(|()| ExitCode::SUCCESS),
        Task::Simulate(options) => simulate::run(&options).await,
        Task::Schema => schema::run().await.map(|()| ExitCode::SUCCESS),
        Task::Conformance(options) => conformance::run(options).await,
        Task::Bench(options) => bench::run(options).await.map(|()| ExitCode::SUCCESS),
        Task::E2e(options) => e2e::run(options).await,
        Task::Drills(options) => drills::run(options).await,
        Task::Forecasts(options) => forecasts::run(options).await,
        Task::Rollouts(options) => rollouts::run(options).await,
        Task::Node(options) => node::run(options).await,
        Task::Cluster(options) => cluster::run(options).await.map(|()| ExitCode::SUCCESS),
    }
}
