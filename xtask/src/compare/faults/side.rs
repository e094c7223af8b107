//! A control plane whose manager sits behind the fault proxy, and whose garbage collector does not.

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use super::proxy::Proxy;
use crate::api::{Api, Kind};
use crate::compare::mirror::{Mirror, of_kind};
use crate::compare::story::{StorySettings, WORKLOAD};
use crate::control_plane::{
    Binaries, ControlPlane, LONG_LEASE, OPT_IN_CONTROLLERS, Process, User, WORKLOAD_CONTROLLERS,
};
use crate::wait::eventually;

const START_TIMEOUT: Duration = Duration::from_secs(120);

/// The kinds that the managers watch.
pub(super) fn watched_kinds() -> Vec<Kind> {
    Kind::WORKLOAD_RELATED.into_iter().filter(|kind| *kind != Kind::Event).collect()
}

pub(super) struct Side {
    manager: RefCell<Process>,
    pub(super) proxy: Proxy,
    /// Watches the API server itself, and so sees what really happens.
    pub(super) mirror: Mirror,
    pub(super) plane: ControlPlane,
}

impl Side {
    /// Without a rollcall binary, stock is the manager.
    pub(super) async fn start(binaries: &Binaries, rollcall: Option<&Path>) -> Result<Self> {
        let plane = ControlPlane::start(binaries).await?;
        plane.start_stock(&["garbagecollector", "pvc-protection"])?;
        let user = if rollcall.is_some() { User::Rollcall } else { User::Admin };
        let proxy = Proxy::to(Api::connect(&plane.kubeconfig(user)).await?).await?;

        let kubeconfig = plane.logs().join("proxy.kubeconfig");
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "users": [{"name": "proxy", "user": {}}],
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", proxy.address)}}],
        });
        fs::write(&kubeconfig, config.to_string())?;

        let controllers = [&WORKLOAD_CONTROLLERS[..], &OPT_IN_CONTROLLERS].concat();
        let manager = match rollcall {
            Some(binary) => {
                plane.grant_role().await?;
                plane.grant_opt_in_role().await?;
                let mut command = plane.rollcall(binary, &kubeconfig);
                command.arg(format!("--controllers={}", controllers.join(","))).args(LONG_LEASE);
                Process::spawn("rollcall", command, plane.logs())?
            }
            None => {
                let mut command = plane.stock(&controllers);
                // Of two such flags, the last counts.
                command.arg("--kubeconfig").arg(&kubeconfig);
                Process::spawn("stock", command, plane.logs())?
            }
        };
        let mirror = Mirror::new(plane.api().await?, rollcall.is_none(), &watched_kinds()).await?;
        Ok(Self { manager: RefCell::new(manager), proxy, mirror, plane })
    }

    /// Runs `work` while the mirror is kept current, and as long as no process dies.
    pub(super) async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let watched = async {
            tokio::select! {
                Err(error) = self.mirror.follow() => Err(error),
                Err(error) = self.watch_manager() => Err(error),
                result = work => result,
            }
        };
        self.plane.supervise(watched).await
    }

    /// Waits until the manager makes a pod, and the garbage collector removes it.
    pub(super) async fn until_working(&self) -> Result<()> {
        let (namespace, kind, api) = ("start", Kind::ReplicaSet, &self.mirror.api);
        let until_pods = async |what, wanted| {
            eventually(what, START_TIMEOUT, async || {
                let pods = of_kind(&self.mirror.objects(namespace), Kind::Pod).count();
                ensure!(pods == wanted, "there are {pods} pods");
                Ok(())
            })
            .await
        };
        self.mirror.create_namespace(namespace).await?;
        let set = StorySettings { kind, pods_linger: false }.workload(namespace);
        api.create(&kind.collection(namespace), &set).await?;
        until_pods("the manager to start", 1).await?;
        api.delete(&kind.object(namespace, WORKLOAD), &json!({})).await?;
        until_pods("the garbage collector to start", 0).await
    }

    /// Ends only with an error.
    async fn watch_manager(&self) -> Result<()> {
        loop {
            self.manager.borrow_mut().check_running()?;
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}
