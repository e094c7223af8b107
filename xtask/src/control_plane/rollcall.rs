//! `rollcall run` on a control plane, with the rights that `deploy/rbac.yaml` gives and no others.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    ControlPlane, OPT_IN_CONTROLLERS, RATE_LIMIT, START_TIMEOUT, User, local_command, output_of,
};
use crate::wait::eventually;

/// A lease that no busy machine loses.
pub(crate) const LONG_LEASE: [&str; 2] =
    ["--leader-elect-lease-duration=180s", "--leader-elect-renew-deadline=150s"];
const NAME: &str = "rollcall";

impl ControlPlane {
    /// `rollcall run`, not yet started.
    pub(crate) fn rollcall(&self, binary: &Path, kubeconfig: &Path) -> Command {
        let mut command = local_command(binary);
        command.args(["run", "--metrics-bind-address=127.0.0.1:0", "--kubeconfig"]).arg(kubeconfig);
        command
    }

    /// The same as the admin, with only these controllers, and with no rate limit or election.
    pub(crate) fn unlimited_rollcall(&self, binary: &Path, controllers: &[&str]) -> Command {
        let mut command = self.rollcall(binary, &self.kubeconfig(User::Admin));
        command.args(RATE_LIMIT).arg("--leader-elect=false");
        command.arg(format!("--controllers={}", controllers.join(",")));
        command
    }

    /// Starts all of rollcall's workload controllers under their roles, after stopping the one that runs already.
    pub(crate) async fn start_rollcall(&self, binary: &Path, flags: &[String]) -> Result<()> {
        let earlier = self.processes.borrow_mut().extract_if(.., |it| it.name == NAME).next();
        match earlier {
            Some(mut earlier) => {
                let status = earlier.terminate().await?;
                ensure!(status.success(), "rollcall answered SIGTERM with {status}");
            }
            None => {
                self.grant_role().await?;
                self.grant_opt_in_role().await?;
            }
        }
        let all = format!("--controllers=*,{}", OPT_IN_CONTROLLERS.join(","));
        self.spawn_rollcall(binary, User::Rollcall, &[flags, &[all]].concat())
    }

    /// Starts rollcall as the admin, which the rest of a cluster needs.
    pub(crate) fn start_standalone(&self, binary: &Path, flags: &[String]) -> Result<()> {
        self.spawn_rollcall(binary, User::Admin, flags)
    }

    /// Applies `deploy/rbac.yaml`, and waits until it is in force.
    pub(crate) async fn grant_role(&self) -> Result<()> {
        self.apply_roles(&[deployed("rbac.yaml"), deployed("flow-control.yaml")]).await?;
        let lease = json!({"verb": "create", "group": "coordination.k8s.io", "resource": "leases", "namespace": "kube-system"});
        self.until_allowed(User::Rollcall, lease).await?;
        self.until_allowed(User::Rollcall, json!({"verb": "list", "resource": "pods"})).await
    }

    /// Applies these files, and retries while `kube-system` is not there yet.
    pub(crate) async fn apply_roles(&self, files: &[PathBuf]) -> Result<()> {
        let apply = async || {
            let mut kubectl = self.kubectl();
            kubectl.arg("apply");
            for file in files {
                kubectl.arg("--filename").arg(file);
            }
            output_of(kubectl).await.map(drop)
        };
        eventually("the roles to apply", START_TIMEOUT, apply).await
    }

    /// Applies `deploy/rbac-opt-in.yaml`, and waits until it is in force.
    pub(crate) async fn grant_opt_in_role(&self) -> Result<()> {
        self.apply_roles(&[deployed("rbac-opt-in.yaml")]).await?;
        let jobs = json!({"verb": "list", "group": "batch", "resource": "jobs"});
        self.until_allowed(User::Rollcall, jobs).await
    }

    /// Waits until the authorizer, which has a cache, lets a user do this.
    pub(crate) async fn until_allowed(&self, user: User, attributes: Value) -> Result<()> {
        let api = self.api().await?;
        let review = json!({"spec": {"user": user.name(), "resourceAttributes": attributes}});
        eventually("a role to be in force", START_TIMEOUT, async || {
            let answer =
                api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;
            ensure!(answer["status"]["allowed"] == true, "{review} is denied");
            Ok(())
        })
        .await
    }

    fn spawn_rollcall(&self, binary: &Path, user: User, flags: &[String]) -> Result<()> {
        let mut command = self.rollcall(binary, &self.kubeconfig(user));
        command.args(RATE_LIMIT).args(LONG_LEASE).args(flags);
        self.spawn(NAME, command)
    }
}

fn deployed(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy").join(file)
}
