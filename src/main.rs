//! The `rollcall` command.

mod config_flags;
mod controllers;
mod explain;
mod manifests;
mod plan;
mod process;
mod run;
mod snapshot;
mod terminal;
mod up;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Say what applying some manifests will do. It only reads
    Plan(plan::Args),
    /// Say where a rollout stands, and why it is stuck. It only reads
    Explain(explain::Args),
    /// Print a script that completes rollcall's commands and flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let result = match parse().command {
        Command::Up(args) => up::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rollcall", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    };
    match result {
        Ok(code) => code,
        Err(error) => {
            let lines: Vec<_> = format!("{error:#}").lines().map(terminal::plain).collect();
            process::tell(format_args!("error: {}", lines.join("\n")));
            ExitCode::FAILURE
        }
    }
}

/// Under the name `kubectl-rollcall`, help speaks of `kubectl rollcall`.
fn parse() -> Cli {
    let is_plugin = std::env::args_os()
        .next()
        .is_some_and(|path| Path::new(&path).ends_with("kubectl-rollcall"));
    let command = Cli::command().bin_name(if is_plugin { "kubectl rollcall" } else { "rollcall" });
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}
