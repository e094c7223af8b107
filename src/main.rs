//! The `rollcall` command.

mod allocator;
mod checks;
mod config_flags;
mod controllers;
mod envtest;
mod explain;
mod failure;
mod manifests;
mod plan;
mod process;
mod releases;
mod run;
mod sandbox;
mod snapshot;
mod terminal;
mod up;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::releases::release_all;
use self::releases::steer::{self, Order};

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
    /// Make a folder for KUBEBUILDER_ASSETS whose etcd and kube-apiserver are rollcall, and print its path
    Envtest(envtest::Args),
    /// Run workload controllers on a cluster, in place of kube-controller-manager's
    Run(run::Args),
    /// Say what applying some manifests will do. It only reads
    Plan(plan::Args),
    /// Say where a rollout stands, and why it is stuck. It only reads
    Explain(explain::Args),
    /// End the hold of the step that a release is at
    Promote(steer::Args),
    /// Abort a release, and take its pods back to the last good revision
    Abort(steer::Args),
    /// Remove every rollout policy and hold, before an uninstall
    ///
    /// A release that is at a step goes on to all pods. One that has failed gets the
    /// last good template back.
    ReleaseAll(release_all::Args),
    /// Print a script that completes rollcall's commands and flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    // Under another program's name, rollcall stands in for that program.
    let path = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let result = match path.file_name().and_then(OsStr::to_str) {
        Some(envtest::etcd::NAME) => envtest::etcd::run(),
        Some(envtest::api_server::NAME) => envtest::api_server::run(),
        Some(up::watchdog::NAME) => up::watchdog::run(),
        Some("kubectl-rollcall") => run(parse("kubectl rollcall")),
        _ => run(parse("rollcall")),
    };
    match result {
        Ok(code) => code,
        Err(error) => {
            failure::report(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command {
        Command::Up(args) => up::run(&args),
        Command::Envtest(args) => envtest::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Promote(args) => steer::run(&args, Order::Promote),
        Command::Abort(args) => steer::run(&args, Order::Abort),
        Command::ReleaseAll(args) => release_all::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rollcall", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}

/// Help calls the program by this name.
fn parse(name: &'static str) -> Cli {
    let matches = Cli::command().bin_name(name).try_get_matches();
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    cli.unwrap_or_else(|error| failure::exit_for_usage(&error))
}
