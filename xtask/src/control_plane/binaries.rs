//! Finds, installs or builds the programs that a control plane runs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::process::Command;

use crate::api::Fields;

const VERSION: &str = "1.34.3";
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// Where Kubernetes' own programs are.
#[derive(Clone)]
pub(crate) struct Binaries {
    pub(crate) etcd: PathBuf,
    pub(crate) api_server: PathBuf,
    pub(crate) scheduler: PathBuf,
    pub(crate) controller_manager: PathBuf,
    pub(crate) kubectl: PathBuf,
}

impl Binaries {
    /// Looks in `KUBEBUILDER_ASSETS`, then on `PATH`, and installs them if any is missing.
    pub(crate) async fn locate() -> Result<Self> {
        let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
        let folders: Vec<_> = assets.into_iter().chain(search_path()).collect();
        let missing = match Self::find(&folders) {
            Ok(binaries) => return Ok(binaries),
            Err(missing) => missing,
        };
        Self::cached().await.with_context(|| {
            format!(
                "{missing} in KUBEBUILDER_ASSETS or on PATH, and it could not be installed; put \
                 etcd, kube-apiserver, kube-scheduler, kube-controller-manager and kubectl \
                 ({VERSION}) in either place, or install micromamba"
            )
        })
    }

    async fn cached() -> Result<Self> {
        let prefix = cache()?.join(format!("kubernetes-{VERSION}"));
        let folders = [prefix.join("bin")];
        if let Ok(binaries) = Self::find(&folders) {
            return Ok(binaries);
        }
        let packages = [
            format!("kubernetes-server={VERSION}"),
            format!("kubernetes-client={VERSION}"),
            "etcd".to_owned(),
        ];
        install(&prefix, &packages).await?;
        Self::find(&folders)
    }

    fn find(folders: &[PathBuf]) -> Result<Self> {
        let program = |name| find(folders, name).with_context(|| format!("there is no {name}"));
        Ok(Self {
            etcd: program("etcd")?,
            api_server: program("kube-apiserver")?,
            scheduler: program("kube-scheduler")?,
            controller_manager: program("kube-controller-manager")?,
            kubectl: program("kubectl")?,
        })
    }
}

/// Helm 4, from the cache. One on `PATH` may be Helm 3, which applies in another way.
pub(super) async fn helm() -> Result<PathBuf> {
    cached_tool("helm", "kubernetes-helm", 4).await
}

/// Prometheus, from the cache.
pub(crate) async fn prometheus() -> Result<PathBuf> {
    cached_tool("prometheus", "prometheus", 2).await
}

async fn cached_tool(name: &str, package: &str, major: u32) -> Result<PathBuf> {
    let prefix = cache()?.join(format!("{name}-{major}"));
    let program = prefix.join("bin").join(name);
    if !program.is_file() {
        let installed = install(&prefix, &[format!("{package}={major}")]).await;
        installed.with_context(|| format!("cannot install {name}"))?;
    }
    Ok(program)
}

fn cache() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache.context("neither XDG_CACHE_HOME nor HOME is set")?.join("rollcall"))
}

async fn install(prefix: &Path, packages: &[String]) -> Result<()> {
    let folders = search_path();
    let Some(installer) = INSTALLERS.iter().find_map(|name| find(&folders, name)) else {
        bail!("none of {} is on PATH", INSTALLERS.join(", "));
    };
    eprintln!("Installing {} into {}", packages.join(" "), prefix.display());
    let output = Command::new(&installer)
        .args(["create", "--yes", "--quiet", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(packages)
        .kill_on_drop(true)
        .output()
        .await
        .with_context(|| format!("cannot run {}", installer.display()))?;
    ensure!(
        output.status.success(),
        "{} failed:\n{}",
        installer.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn find(folders: &[PathBuf], name: &str) -> Option<PathBuf> {
    let mut candidates = folders.iter().map(|folder| folder.join(name));
    candidates.find(|path| path.is_file())
}

/// Which `rollcall` to test.
#[derive(clap::Args)]
pub(crate) struct RollcallSource {
    /// Test this binary instead of building the workspace's
    #[arg(long, value_name = "PATH")]
    rollcall: Option<PathBuf>,
}

impl RollcallSource {
    pub(crate) async fn binary(&self) -> Result<PathBuf> {
        self.in_profile("dev").await
    }

    pub(crate) async fn optimized(&self) -> Result<PathBuf> {
        self.in_profile("release").await
    }

    async fn in_profile(&self, profile: &str) -> Result<PathBuf> {
        let Some(path) = &self.rollcall else {
            return build_rollcall(profile).await;
        };
        ensure!(path.is_file(), "--rollcall: no file {}", path.display());
        Ok(std::path::absolute(path)?)
    }
}

/// Cargo says where it put the binary, whatever moved its target folder.
async fn build_rollcall(profile: &str) -> Result<PathBuf> {
    let output = crate::cargo::command()
        .args(["build", "--package=rollcall", "--bin=rollcall", "--profile", profile])
        .arg("--message-format=json-render-diagnostics")
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo")?
        .wait_with_output()
        .await?;
    ensure!(output.status.success(), "rollcall does not build");
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        match message?.text("/executable") {
            "" => {}
            path => return Ok(path.into()),
        }
    }
    bail!("cargo built no rollcall binary")
}
