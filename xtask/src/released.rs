//! The last release, taken from the repository's history: its manifests and its binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::api::Fields;
use crate::cargo;
use crate::control_plane::output_of;

const COMMIT: &str = "8d143ef04dbc7f941f27d75c387dccfe97edc3b9";

/// Which release to upgrade from.
#[derive(clap::Args)]
pub(crate) struct ReleaseSource {
    /// Upgrade from this build of the last release, instead of building it from git's history
    #[arg(long, value_name = "PATH")]
    released: Option<PathBuf>,
}

pub(crate) struct Release {
    pub(crate) binary: PathBuf,
    checkout: TempDir,
}

impl ReleaseSource {
    pub(crate) async fn prepare(&self) -> Result<Release> {
        let checkout = check_out().await?;
        let binary = match &self.released {
            Some(path) => {
                ensure!(path.is_file(), "--released: no file {}", path.display());
                std::path::absolute(path)?
            }
            None => build_once(checkout.path()).await?,
        };
        Ok(Release { binary, checkout })
    }
}

impl Release {
    /// A file of its `deploy/`.
    pub(crate) fn manifest(&self, name: &str) -> PathBuf {
        self.checkout.path().join("deploy").join(name)
    }
}

async fn check_out() -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let archive = folder.path().join("release.tar");
    let mut git = Command::new("git");
    git.current_dir(cargo::WORKSPACE).args(["archive", COMMIT, "--output"]).arg(&archive);
    output_of(git).await.with_context(|| {
        format!(
            "git cannot read the last release, commit {COMMIT:.7}; use a clone with the whole \
             history, or run `git fetch --unshallow`"
        )
    })?;
    let mut tar = Command::new("tar");
    tar.current_dir(&folder).arg("-xf").arg(&archive);
    output_of(tar).await.context("cannot unpack the last release")?;
    Ok(folder)
}

/// Builds beside the workspace, whose compiled dependencies it shares, and keeps the binary.
async fn build_once(checkout: &Path) -> Result<PathBuf> {
    let mut metadata = cargo::command();
    metadata.args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = output_of(metadata.into_std()).await?.parse()?;
    let target = Path::new(metadata.text("/target_directory")).join("released");
    let binary = target.join(format!("rollcall-{COMMIT:.7}"));
    if binary.is_file() {
        return Ok(binary);
    }
    eprintln!("Building the last release, {COMMIT:.7}");
    let mut build = cargo::command();
    build.args(["build", "--locked", "--package=rollcall", "--bin=rollcall", "--manifest-path"]);
    build.arg(checkout.join("Cargo.toml")).arg("--target-dir").arg(&target);
    build.env("CARGO_BUILD_BUILD_DIR", metadata.text("/build_directory"));
    // Cargo would take the release's crates for the workspace's, which have the same names and
    // relative paths. It keeps what a wrapper compiled apart, and `env` is one that does nothing.
    build.env("RUSTC_WORKSPACE_WRAPPER", "env");
    build.env("CARGO_INCREMENTAL", "0");
    ensure!(build.status().await?.success(), "the last release, {COMMIT:.7}, does not build");
    fs::rename(target.join("debug/rollcall"), &binary)?;
    Ok(binary)
}
