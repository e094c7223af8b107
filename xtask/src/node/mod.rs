//! `cargo xtask node`: `deploy/static-pod.yaml` under a real kubelet and containerd.
//!
//! The command gathers its tools, and then runs itself again in namespaces of its own. The control
//! plane, the node and the checks all live there, and so can change nothing of the machine.

mod checks;
mod images;
mod isolation;
mod runtime;
mod tools;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use self::runtime::Node;
use self::tools::Tools;
use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::{Binaries, RollcallSource, output_of};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    rollcall: RollcallSource,
    /// The folder of tools, which only the run inside the namespaces is given
    #[arg(long, hide = true)]
    inside: Option<PathBuf>,
}

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    if let Some(folder) = options.inside {
        return isolation::while_wanted(run_inside(Tools { folder })).await;
    }
    ensure!(
        cfg!(target_os = "linux") && rustix::process::geteuid().is_root(),
        "`node` needs root on Linux, to give its user namespace a range of ids"
    );
    let folder = tempfile::Builder::new().prefix("rollcall-node-").tempdir()?;
    let tools = Tools { folder: folder.path().to_owned() };
    tools.gather(&Binaries::locate().await?, &options.rollcall.binary().await?).await?;
    isolation::run_inside(&tools).await
}

async fn run_inside(tools: Tools) -> Result<ExitCode> {
    isolation::furnish().await?;
    let plan = ClusterSpec { nodes: 0, ..ClusterSpec::new(Manager::None) };
    let cluster = Cluster::launch(plan, &Binaries::locate().await?, None).await?;
    let work = async {
        let node = Node::start(&tools, &cluster.plane).await?;
        let code = checks::run_all(&cluster, &node).await?;
        if code != ExitCode::SUCCESS {
            node.save_pod_logs().await?;
            eprintln!("The logs are in {}", cluster.plane.keep_logs().display());
        }
        Ok(code)
    };
    cluster.plane.supervise(work).await
}

/// Runs a program to its end, and returns what it printed.
async fn execute<S: AsRef<OsStr>>(
    program: &str,
    arguments: impl IntoIterator<Item = S>,
) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments);
    output_of(command).await.with_context(|| format!("{program} failed"))
}
