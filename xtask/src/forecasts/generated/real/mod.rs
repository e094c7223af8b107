//! The real cluster that the cases share, and how what it does is observed.

mod drain;
mod heartbeat;
mod mirror;
mod nodes;
mod policies;
mod settle;
mod sidecar;
mod stage;
mod state;
mod storage_driver;

use std::path::PathBuf;

use anyhow::Result;
use rollcall_support::Detail;

use self::heartbeat::Heartbeat;
use self::mirror::Mirror;
pub(super) use self::stage::{Stage, WorkloadOutcome};
use crate::api::Api;
use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::{Binaries, ServerOptions};

const MORE_OF_STOCK: &[&str] = &[
    "horizontal-pod-autoscaler-controller",
    "persistentvolume-attach-detach-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "pod-garbage-collector-controller",
    "root-ca-certificate-publisher-controller",
];

/// Both only repair sooner what a lost race left behind.
const STOCK_FLAGS: &[&str] =
    &["--pvclaimbinder-sync-period=2s", "--resource-quota-sync-period=30s"];

pub(crate) struct Testbed {
    pub(super) cluster: Cluster,
    pub(super) api: Api,
    mirror: Mirror,
    heartbeat: Heartbeat,
}

impl Testbed {
    pub(super) async fn launch(binaries: &Binaries, rollcall: PathBuf) -> Result<Self> {
        let spec = ClusterSpec {
            nodes: 0,
            kubelets: Detail::Full,
            more_of_stock: MORE_OF_STOCK,
            stock_flags: STOCK_FLAGS,
            server: ServerOptions { has_default_admission: true, ..ServerOptions::default() },
            ..ClusterSpec::new(Manager::Stock)
        };
        let cluster = Cluster::launch(spec, binaries, Some(rollcall)).await?;
        let api = cluster.plane.api().await?;
        Ok(Self { cluster, api, mirror: Mirror::default(), heartbeat: Heartbeat::default() })
    }

    /// Runs `work` beside the kubelets, the storage driver, the webhook and the observers.
    pub(super) async fn run<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let _webhook = sidecar::install(&self.api).await?;
        policies::keep_parameters_watched(&self.api).await?;
        let work = async {
            tokio::select! {
                done = work => Ok(done),
                Err(error) = self.mirror.follow(&self.api) => Err(error),
                Err(error) = self.heartbeat.beat(&self.api, &self.mirror) => Err(error),
                Err(error) = storage_driver::run(&self.api) => Err(error),
            }
        };
        self.cluster.run(work).await
    }
}
