//! A whole cluster: a control plane, the scheduler, simulated nodes, and one workload manager.

mod nodes;

use std::path::PathBuf;

use anyhow::{Context, Result};
use rollcall_support::Detail;

use crate::control_plane::{
    Binaries, ControlPlane, OPT_IN_CONTROLLERS, RollcallSource, ServerOptions, User,
    WORKLOAD_CONTROLLERS,
};
pub(crate) use nodes::BROKEN_IMAGE;

/// What stock goes on doing when rollcall runs the workloads.
const SUPPORT_CONTROLLERS: [&str; 4] =
    ["garbagecollector", "namespace", "resourcequota", "serviceaccount"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// What runs the workload controllers
    #[arg(long, value_enum, default_value_t = Manager::Rollcall)]
    manager: Manager,
    /// How many simulated nodes to make
    #[arg(long, default_value_t = 3)]
    nodes: usize,
    #[command(flatten)]
    rollcall: RollcallSource,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Manager {
    /// `rollcall run`, beside the real scheduler and stock's garbage collector
    Rollcall,
    /// kube-controller-manager
    Stock,
    /// Nothing
    None,
    /// `rollcall run --standalone`, with only etcd and kube-apiserver
    Standalone,
    /// `rollcall up`, with nothing else
    Sandbox,
}

/// What a cluster is made of.
#[derive(Clone, Copy)]
pub(crate) struct ClusterSpec {
    pub(crate) manager: Manager,
    pub(crate) nodes: usize,
    pub(crate) broken_images: &'static [&'static str],
    /// How much the kubelets beside a real scheduler simulate.
    pub(crate) kubelets: Detail,
    /// Further controllers of stock, where it runs.
    pub(crate) more_of_stock: &'static [&'static str],
    pub(crate) stock_flags: &'static [&'static str],
    pub(crate) server: ServerOptions,
}

impl ClusterSpec {
    pub(crate) fn new(manager: Manager) -> Self {
        Self {
            manager,
            nodes: 3,
            broken_images: &[BROKEN_IMAGE],
            kubelets: Detail::Rollouts,
            more_of_stock: &[],
            stock_flags: &[],
            server: ServerOptions::default(),
        }
    }
}

pub(crate) struct Cluster {
    pub(crate) plane: ControlPlane,
    /// The binary, if rollcall is the manager.
    pub(crate) rollcall: Option<PathBuf>,
    plan: ClusterSpec,
}

impl Cluster {
    pub(crate) async fn start(plan: ClusterSpec, source: &RollcallSource) -> Result<Self> {
        let binaries = Binaries::locate().await?;
        let rollcall = match plan.manager {
            Manager::Stock | Manager::None => None,
            _ => Some(source.binary().await?),
        };
        Self::launch(plan, &binaries, rollcall).await
    }

    pub(crate) async fn launch(
        plan: ClusterSpec,
        binaries: &Binaries,
        rollcall: Option<PathBuf>,
    ) -> Result<Self> {
        let binary = || rollcall.as_deref().context("no rollcall binary");
        let flags = |first: String| -> Vec<_> {
            [first]
                .into_iter()
                .chain(plan.broken_images.iter().map(|image| format!("--broken-image={image}")))
                .collect()
        };
        let plane = match plan.manager {
            Manager::Sandbox => {
                ControlPlane::start_sandbox(
                    binaries,
                    binary()?,
                    &flags(format!("--nodes={}", plan.nodes)),
                )
                .await?
            }
            _ => ControlPlane::start_with(binaries, plan.server).await?,
        };
        match plan.manager {
            Manager::Sandbox => {}
            Manager::Standalone => {
                let flags = [
                    flags(format!("--simulate-nodes={}", plan.nodes)),
                    vec!["--standalone".into()],
                ];
                plane.start_standalone(binary()?, &flags.concat())?;
            }
            manager => {
                let all = [&WORKLOAD_CONTROLLERS[..], &OPT_IN_CONTROLLERS].concat();
                let workloads: &[&str] = if manager == Manager::Stock { &all } else { &[] };
                let controllers = [&SUPPORT_CONTROLLERS, workloads, plan.more_of_stock].concat();
                plane.start_stock_with(&controllers, plan.stock_flags)?;
                plane.start_scheduler()?;
                if manager == Manager::Rollcall {
                    plane.start_rollcall(binary()?, &[]).await?;
                }
                nodes::create(&plane.api().await?, plan.nodes).await?;
            }
        }
        Ok(Self { plane, rollcall, plan })
    }

    /// Runs `work` while the simulated kubelets run, and as long as no process dies.
    pub(crate) async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let kubeconfig = self.plane.kubeconfig(User::Admin);
        let needs_kubelets = !matches!(self.plan.manager, Manager::Sandbox | Manager::Standalone);
        let with_kubelets = async {
            tokio::select! {
                result = work => result,
                Err(error) = nodes::run_kubelets(&kubeconfig, self.plan.broken_images, self.plan.kubelets), if needs_kubelets => Err(error),
            }
        };
        self.plane.supervise(with_kubelets).await
    }
}

/// `cargo xtask cluster`: keeps a cluster up until a signal ends it.
pub(crate) async fn run(options: Options) -> Result<()> {
    let cluster = Cluster::start(
        ClusterSpec { nodes: options.nodes, ..ClusterSpec::new(options.manager) },
        &options.rollcall,
    )
    .await?;
    let plane = &cluster.plane;
    println!("export KUBECONFIG={}", plane.kubeconfig(User::Admin).display());
    eprintln!("kubectl is {}", plane.kubectl().get_program().display());
    eprintln!("Logs are in {}", plane.logs().display());
    eprintln!("Pods of the image {BROKEN_IMAGE} never start. Press Ctrl-C to remove the cluster.");
    cluster.run(std::future::pending()).await
}
