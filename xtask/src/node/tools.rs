//! One folder with all that the node needs. Its root is nobody on the machine, and could not read
//! a cache or a checkout in somebody's home.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::execute;
use crate::cargo::WORKSPACE;
use crate::control_plane::{Binaries, output_of};

/// Debian's names.
const PACKAGES: [&str; 4] = ["containerd", "runc", "containernetworking-plugins", "busybox-static"];
const SYSTEM_PATH: [&str; 4] = ["usr/sbin", "usr/bin", "sbin", "bin"];

pub(super) struct Tools {
    pub(super) folder: PathBuf,
}

impl Tools {
    pub(super) async fn gather(&self, binaries: &Binaries, rollcall: &Path) -> Result<()> {
        self.unpack_packages().await?;
        fs::create_dir(self.programs())?;
        let copy = |from: &Path, name: &str| {
            let copied = fs::copy(from, self.programs().join(name));
            copied.with_context(|| format!("cannot copy {name} from {}", from.display()))
        };
        copy(&binaries.etcd, "etcd")?;
        copy(&binaries.api_server, "kube-apiserver")?;
        copy(&binaries.scheduler, "kube-scheduler")?;
        copy(&binaries.controller_manager, "kube-controller-manager")?;
        copy(&binaries.kubectl, "kubectl")?;
        copy(&binaries.api_server.with_file_name("kubelet"), "kubelet")?;
        copy(rollcall, "rollcall")?;
        copy(&env::current_exe()?, "xtask")?;
        let deploy = Path::new(WORKSPACE).join("deploy");
        execute("cp", [Path::new("-R"), &deploy, &self.folder]).await.map(drop)
    }

    /// Nothing is installed, and no package's script runs.
    async fn unpack_packages(&self) -> Result<()> {
        eprintln!("Fetching {}", PACKAGES.join(" "));
        let downloads = tempfile::tempdir()?;
        let mut apt = Command::new("apt-get");
        apt.current_dir(&downloads).arg("download").args(PACKAGES);
        output_of(apt).await.context(
            "cannot download the container runtime; this needs Debian, after `apt-get update`",
        )?;
        for package in fs::read_dir(&downloads)? {
            execute("dpkg", [Path::new("-x"), &package?.path(), &self.packages()]).await?;
        }
        Ok(())
    }

    /// Kubernetes' programs, rollcall and xtask.
    pub(super) fn programs(&self) -> PathBuf {
        self.folder.join("programs")
    }

    /// The root of the unpacked packages.
    pub(super) fn packages(&self) -> PathBuf {
        self.folder.join("packages")
    }

    /// A file of `deploy/`.
    pub(super) fn manifest(&self, name: &str) -> PathBuf {
        self.folder.join("deploy").join(name)
    }

    /// For `PATH`: these tools, and then the machine's.
    pub(super) fn search_path(&self) -> Vec<PathBuf> {
        let system =
            [self.packages(), "/".into()].map(|root| SYSTEM_PATH.map(|bin| root.join(bin)));
        [self.programs()].into_iter().chain(system.into_iter().flatten()).collect()
    }

    pub(super) fn find(&self, program: &str) -> Result<PathBuf> {
        let mut candidates = self.search_path().into_iter().map(|folder| folder.join(program));
        candidates.find(|path| path.is_file()).with_context(|| format!("there is no {program}"))
    }
}
