//! A control plane's etcd, and its backup.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::Signal;

use super::{ControlPlane, http_url, local_command, output_of};

const NAME: &str = "etcd";

impl ControlPlane {
    pub(super) fn start_etcd(&self) -> Result<()> {
        let [url, peer_url] = self.etcd_ports.map(http_url);
        let mut command = local_command(&self.binaries.etcd);
        command
            .arg("--data-dir")
            .arg(self.etcd_data())
            .arg(format!("--listen-client-urls={url}"))
            .arg(format!("--advertise-client-urls={url}"))
            .arg(format!("--listen-peer-urls={peer_url}"))
            .args(["--unsafe-no-fsync", "--quota-backend-bytes=8000000000"]);
        self.spawn(NAME, command)
    }

    /// Copies etcd's data while it is frozen.
    pub(crate) async fn back_up_etcd(&self) -> Result<()> {
        let mut copy = Command::new("cp");
        copy.arg("-Rp").arg(self.etcd_data()).arg(self.etcd_backup());
        self.signal_etcd(Signal::STOP)?;
        let copied = output_of(copy).await;
        self.signal_etcd(Signal::CONT).and(copied.map(drop))
    }

    /// Stops the API server and etcd, puts the backup in place, and waits until both serve again.
    pub(crate) async fn restore_etcd(&self) -> Result<()> {
        self.kill_api_server();
        self.processes.borrow_mut().retain(|process| process.name != NAME);
        std::fs::remove_dir_all(self.etcd_data())?;
        std::fs::rename(self.etcd_backup(), self.etcd_data())?;
        self.start_etcd()?;
        self.start_api_server()?;
        self.until_serving().await
    }

    fn signal_etcd(&self, signal: Signal) -> Result<()> {
        let mut processes = self.processes.borrow_mut();
        let etcd = processes.iter_mut().find(|process| process.name == NAME);
        etcd.context("there is no etcd")?.signal(signal)
    }

    fn etcd_data(&self) -> PathBuf {
        self.state.path().join(NAME)
    }

    fn etcd_backup(&self) -> PathBuf {
        self.state.path().join("etcd-backup")
    }
}
