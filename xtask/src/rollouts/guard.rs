//! The process that runs the controller `rollout`, with the rights that deploy/ gives it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rollcall_fixtures::{containers, workload};
use serde_json::{Value, json};

use super::workload::{HELD, KINDS, STEPS};
use crate::api::Fields;
use crate::cluster::{ClusterSpec, Manager};
use crate::control_plane::{ControlPlane, ServerOptions, User, output_of};
use crate::wait::{TIMEOUT, eventually};

const PROCESS: &str = "rollcall";
const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/charts/rollcall-rollout");
/// Of the chart's release, its namespace and its ServiceAccount.
const NAME: &str = "rollcall-rollout";
/// Long enough for a busy machine, and short enough to wait out after a kill.
const LEASE: [&str; 2] = ["--leader-elect-lease-duration=30s", "--leader-elect-renew-deadline=25s"];
const POLICY_FLAGS: [&str; 2] = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Way {
    /// With rollcall's own workload controllers
    Own,
    /// Beside kube-controller-manager, with the chart's admission policy
    Policy,
    /// Beside kube-controller-manager, without it
    Beside,
}

impl Way {
    pub(super) fn cluster(self) -> ClusterSpec {
        let manager = if self == Self::Own { Manager::None } else { Manager::Stock };
        let flags: &[&str] = if self == Self::Policy { &POLICY_FLAGS } else { &[] };
        let server = ServerOptions { flags, ..ServerOptions::default() };
        ClusterSpec { nodes: 10, server, ..ClusterSpec::new(manager) }
    }
}

pub(super) struct Guard<'a> {
    pub(super) way: Way,
    pub(super) binary: &'a Path,
    plane: &'a ControlPlane,
    kubeconfig: PathBuf,
    prometheus_url: String,
}

impl<'a> Guard<'a> {
    /// Puts its roles in force, and any policy. It does not run yet.
    pub(super) async fn install(
        plane: &'a ControlPlane,
        way: Way,
        binary: &'a Path,
        prometheus_url: &str,
    ) -> Result<Self> {
        let kubeconfig = if way == Way::Own {
            plane.grant_role().await?;
            plane.grant_opt_in_role().await?;
            plane.kubeconfig(User::Rollcall)
        } else {
            install_chart(plane, way).await?
        };
        if way == Way::Policy {
            until_policy_holds(plane).await?;
        }
        Ok(Self { way, binary, plane, kubeconfig, prometheus_url: prometheus_url.to_owned() })
    }

    pub(super) fn start(&self) -> Result<()> {
        let mut command = self.plane.rollcall(self.binary, &self.kubeconfig);
        command.args(LEASE).args(["--prometheus-url", &self.prometheus_url]);
        command.args(["--kube-api-qps=5000", "--kube-api-burst=5000"]);
        match self.way {
            Way::Own => command.arg("--controllers=*,statefulset,rollout"),
            _ => command.args(["--controllers=rollout", "--leader-elect-resource-namespace", NAME]),
        };
        self.plane.spawn(PROCESS, command)
    }

    /// With SIGKILL.
    pub(super) fn kill(&self) {
        self.plane.kill(PROCESS);
    }
}

/// Returns a kubeconfig of the chart's ServiceAccount. The chart's own pods are only simulated.
async fn install_chart(plane: &ControlPlane, way: Way) -> Result<PathBuf> {
    let mut helm = plane.helm().await?;
    helm.args(["install", NAME, CHART, "--create-namespace", "--namespace", NAME]);
    if way == Way::Beside {
        helm.arg("--set=admissionPolicy=none");
    }
    output_of(helm).await?;

    let request = format!("/api/v1/namespaces/{NAME}/serviceaccounts/{NAME}/token");
    let granted = plane.api().await?.create(&request, &json!({"spec": {}})).await?;
    let original = plane.kubeconfig(User::Nobody);
    let mut kubeconfig: Value = fs::read_to_string(&original)?.parse()?;
    kubeconfig["users"][0]["user"]["token"] = granted.text("/status/token").into();
    let path = original.with_file_name("chart.kubeconfig");
    fs::write(&path, kubeconfig.to_string())?;
    Ok(path)
}

/// The API server takes a moment to load a policy, and to learn the schema of each kind.
async fn until_policy_holds(plane: &ControlPlane) -> Result<()> {
    let api = plane.api().await?;
    for kind in KINDS {
        let nowhere = json!({"nodeSelector": {"probe": "none"}});
        let probe = workload(kind, "probe").annotation(STEPS, "1:manual").pod_spec(nowhere);
        api.create(&kind.collection(NAME), &probe).await?;
        let path = kind.object(NAME, "probe");
        let release = json!({"spec": {"template": {"spec": containers("app:2")}}});
        eventually("the admission policy to hold a release", TIMEOUT, async || {
            let written = api.patch(&format!("{path}?dryRun=All"), &release).await?;
            ensure!(!written["metadata"]["annotations"][HELD].is_null(), "a {kind} is not held");
            Ok(())
        })
        .await?;
        api.delete(&path, &json!({})).await?;
    }
    Ok(())
}
