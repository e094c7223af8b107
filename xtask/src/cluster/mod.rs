//! A whole cluster: a control plane, the scheduler, simulated nodes, and one workload manager.

mod nodes;

use std::path::PathBuf;

use anyhow::Result;

use crate::control_plane::{Binaries, ControlPlane, RollcallSource, User, WORKLOAD_CONTROLLERS};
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Manager {
    Rollcall,
    Stock,
    None,
}

pub(crate) struct Cluster {
    pub(crate) plane: ControlPlane,
    /// The binary, if rollcall is the manager.
    pub(crate) rollcall: Option<PathBuf>,
}

impl Cluster {
    pub(crate) async fn start(
        manager: Manager,
        node_count: usize,
        source: &RollcallSource,
    ) -> Result<Self> {
        let binaries = Binaries::locate().await?;
        let rollcall = match manager {
            Manager::Rollcall => Some(source.binary().await?),
            Manager::Stock | Manager::None => None,
        };
        let plane = ControlPlane::start(&binaries).await?;
        let mut controllers = SUPPORT_CONTROLLERS.to_vec();
        if manager == Manager::Stock {
            controllers.extend(WORKLOAD_CONTROLLERS);
        }
        plane.start_stock(&controllers)?;
        plane.start_scheduler()?;
        if let Some(binary) = &rollcall {
            plane.start_rollcall(binary)?;
        }
        nodes::create(&plane.api().await?, node_count).await?;
        Ok(Self { plane, rollcall })
    }

    /// Runs `work` while the simulated kubelets run, and as long as no process dies.
    pub(crate) async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let kubeconfig = self.plane.kubeconfig(User::Admin);
        let with_kubelets = async {
            tokio::select! {
                result = work => result,
                Err(error) = nodes::run_kubelets(&kubeconfig) => Err(error),
            }
        };
        self.plane.supervise(with_kubelets).await
    }
}

/// `cargo xtask cluster`: keeps a cluster up until a signal ends it.
pub(crate) async fn run(options: Options) -> Result<()> {
    let cluster = Cluster::start(options.manager, options.nodes, &options.rollcall).await?;
    let plane = &cluster.plane;
    println!("export KUBECONFIG={}", plane.kubeconfig(User::Admin).display());
    eprintln!("kubectl is {}", plane.kubectl().get_program().display());
    eprintln!("Logs are in {}", plane.logs().display());
    eprintln!("Pods of the image {BROKEN_IMAGE} never start. Press Ctrl-C to remove the cluster.");
    cluster.run(std::future::pending()).await
}
