//! A real Prometheus on loopback. It scrapes only itself, under the labels that a case gives it.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::control_plane::{ControlPlane, free_ports, local_command, prometheus};

pub(super) struct Prometheus {
    pub(super) url: String,
    address: String,
    targets: PathBuf,
    _folder: TempDir,
}

impl Prometheus {
    pub(super) async fn start(plane: &ControlPlane) -> Result<Self> {
        let (folder, [port, ..]) = (tempfile::tempdir()?, free_ports()?);
        let (address, targets) = (format!("127.0.0.1:{port}"), folder.path().join("targets"));
        fs::create_dir(&targets)?;
        let config = json!({"scrape_configs": [{
            "job_name": "canaries",
            "scrape_interval": "5s",
            "file_sd_configs": [{"files": [targets.join("*.json")], "refresh_interval": "1s"}],
            "metric_relabel_configs": [{"source_labels": ["job"], "action": "drop"}],
        }]});
        fs::write(folder.path().join("prometheus.yml"), config.to_string())?;
        let mut command = local_command(&prometheus().await?);
        command.current_dir(folder.path()).args(["--web.listen-address", &address]);
        plane.spawn("prometheus", command)?;
        Ok(Self { url: format!("http://{address}"), address, targets, _folder: folder })
    }

    /// Soon the series `up` with these labels is 1, or else 0, since its page does not exist.
    pub(super) fn report(&self, mut labels: Value, is_up: bool) -> Result<()> {
        labels["__metrics_path__"] = if is_up { "/metrics" } else { "/missing" }.into();
        let file = self.targets.join(format!("{}.json", fastrand::u64(..)));
        Ok(fs::write(file, json!([{"targets": [self.address], "labels": labels}]).to_string())?)
    }
}
