//! containerd and the kubelet, set up to need no control groups, overlay file system or iptables.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::isolation::NODE_ADDRESS;
use super::tools::Tools;
use super::{execute, images};
use crate::control_plane::{ControlPlane, Process, User, output_of};
use crate::wait::{TIMEOUT, eventually};

const STATIC_PODS: &str = "/etc/kubernetes/manifests";
const STATIC_POD: &str = "/etc/kubernetes/manifests/rollcall.yaml";
const KUBECONFIG: &str = "/etc/kubernetes/rollcall.conf";
/// The user of rollcall's image.
const IMAGE_USER: u32 = 65532;

/// A node that runs until this is dropped.
pub(super) struct Node<'a> {
    tools: &'a Tools,
    plane: &'a ControlPlane,
    _processes: [Process; 2],
}

impl<'a> Node<'a> {
    pub(super) async fn start(tools: &'a Tools, plane: &'a ControlPlane) -> Result<Self> {
        let containerd = Process::spawn("containerd", containerd(tools)?, plane.logs())?;
        eventually("containerd to serve", TIMEOUT, async || execute("ctr", ["version"]).await)
            .await?;
        images::import_all(tools).await?;
        let kubelet = Process::spawn("kubelet", kubelet(plane)?, plane.logs())?;
        Ok(Self { tools, plane, _processes: [kubelet, containerd] })
    }

    /// Does what an operator does: applies the roles, and puts a kubeconfig and the pod in place.
    pub(super) async fn install_rollcall(&self) -> Result<()> {
        for file in ["rbac.yaml", "flow-control.yaml"] {
            let mut apply = self.plane.kubectl();
            apply.args(["apply", "--filename"]).arg(self.tools.manifest(file));
            output_of(apply).await?;
        }
        let mut view = self.plane.client(&self.plane.binaries.kubectl, User::Rollcall);
        view.args(["config", "view", "--raw", "--flatten"]);
        fs::write(KUBECONFIG, output_of(view).await?)?;
        fs::set_permissions(KUBECONFIG, Permissions::from_mode(0o400))?;
        chown(KUBECONFIG, Some(IMAGE_USER), Some(IMAGE_USER))?;
        // The kubelet must not see half a file.
        let draft = "/etc/kubernetes/rollcall.yaml";
        fs::copy(self.tools.manifest("static-pod.yaml"), draft)?;
        Ok(fs::rename(draft, STATIC_POD)?)
    }

    pub(super) fn remove_rollcall(&self) -> Result<()> {
        Ok(fs::remove_file(STATIC_POD)?)
    }

    /// Puts them beside the control plane's, since the node's own folders end with it.
    pub(super) async fn save_pod_logs(&self) -> Result<()> {
        let arguments = [Path::new("-R"), "/var/log/pods".as_ref(), self.plane.logs()];
        execute("cp", arguments).await.map(drop)
    }
}

fn containerd(tools: &Tools) -> Result<Command> {
    let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [{
        "type": "bridge",
        "bridge": "pods",
        "isGateway": true,
        "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.201.0.0/24"}]]},
    }]});
    fs::create_dir_all("/etc/cni/net.d")?;
    fs::write("/etc/cni/net.d/pods.conflist", network.to_string())?;
    let (pause, plugins) = (images::PAUSE, json!(tools.packages().join("usr/lib/cni")));
    let config = format!(
        r#"
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        disable_cgroup = true
        disable_apparmor = true
        restrict_oom_score_adj = true
        sandbox_image = "{pause}"
        containerd.snapshotter = "native"
        cni.bin_dir = {plugins}
        "#
    );
    fs::write("/etc/containerd.toml", config)?;
    let mut command = Command::new("containerd");
    command.arg("--config=/etc/containerd.toml");
    Ok(command)
}

fn kubelet(plane: &ControlPlane) -> Result<Command> {
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "staticPodPath": STATIC_PODS,
        "address": "127.0.0.1",
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "localStorageCapacityIsolation": false,
        "makeIPTablesUtilChains": false,
    });
    fs::create_dir_all(STATIC_PODS)?;
    fs::write("/etc/kubernetes/kubelet.json", config.to_string())?;
    let mut command = plane.client(Path::new("kubelet"), User::Admin);
    command.args(["--config=/etc/kubernetes/kubelet.json", "--node-ip", NODE_ADDRESS]);
    Ok(command)
}
