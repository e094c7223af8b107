//! The `rollcall` command.

mod controllers;
mod manifests;
mod process;
mod run;
mod up;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Reading and writing JSON is mostly allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Kubernetes' workload controllers.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a whole cluster in this process, with simulated nodes
    Up(up::Args),
    /// Run workload controllers on a cluster, in place of kube-controller-manager's
    Run(run::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Up(args) => up::run(&args),
        Command::Run(args) => run::run(&args),
    };
    match result {
        Ok(code) => code,
        Err(error) => {
            process::tell(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
