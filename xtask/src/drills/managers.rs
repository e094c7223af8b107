//! The managers that a drill runs: copies of `rollcall run`, and stock's workload controllers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::api::Fields;
use crate::control_plane::{LONG_LEASE, Process, User, WORKLOAD_CONTROLLERS};
use crate::e2e::namespace::{Namespace, becomes, is};
use crate::wait::{TIMEOUT, eventually};

/// A running `rollcall run`, which logs in JSON.
pub(super) struct Rollcall {
    pub(super) process: Process,
    /// Of its pages.
    address: String,
}

impl Rollcall {
    /// Starts one with a long lease, and waits until it leads.
    pub(super) async fn leader(ns: &Namespace<'_>) -> Result<Self> {
        let copy = Self::with_flags(ns, &[]).await?;
        copy.until_leading().await?;
        Ok(copy)
    }

    /// Starts one with a long lease and these flags, and does not wait until it leads.
    pub(super) async fn with_flags(ns: &Namespace<'_>, flags: &[&str]) -> Result<Self> {
        let kubeconfig = ns.cluster.plane.kubeconfig(User::Rollcall);
        Self::start(ns, "leader", &kubeconfig, &[&LONG_LEASE, flags].concat()).await
    }

    /// Starts a second one, as [`User::Twin`].
    pub(super) async fn standby(ns: &Namespace<'_>) -> Result<Self> {
        Self::start(ns, "standby", &ns.cluster.plane.kubeconfig(User::Twin), &LONG_LEASE).await
    }

    /// Waits until it is ready.
    pub(super) async fn start(
        ns: &Namespace<'_>,
        name: &'static str,
        kubeconfig: &Path,
        flags: &[&str],
    ) -> Result<Self> {
        Self::spawn(ns, name, command(ns, kubeconfig)?, flags).await
    }

    /// Likewise for any `rollcall run`, such as another release's.
    pub(super) async fn spawn(
        ns: &Namespace<'_>,
        name: &'static str,
        mut command: Command,
        flags: &[&str],
    ) -> Result<Self> {
        command.arg("--logging-format=json").args(flags);
        let process = Process::spawn(name, command, ns.cluster.plane.logs())?;
        let mut copy = Self { process, address: String::new() };
        eventually("rollcall to be ready", TIMEOUT, async || {
            let messages = copy.messages()?;
            let address =
                messages.iter().rev().find_map(|message| message.split_once("are at http://"));
            copy.address = address.with_context(|| format!("it says {messages:?}"))?.1.to_owned();
            is("/readyz", copy.page("/readyz").await?.0, 200)
        })
        .await?;
        Ok(copy)
    }

    pub(super) async fn until_leading(&self) -> Result<()> {
        becomes("leadership", async || self.metric("leader_election_master_status").await, 1.0)
            .await
    }

    /// Sends SIGTERM, and expects a clean exit.
    pub(super) async fn stop(mut self) -> Result<()> {
        is("the exit code after SIGTERM", self.process.terminate().await?.code(), Some(0))
    }

    /// The messages of its log, every line of which must be JSON.
    pub(super) fn messages(&self) -> Result<Vec<String>> {
        let message = |line: &str| {
            let entry: Value = line.parse().with_context(|| format!("it logged {line:?}"))?;
            ensure!(
                entry["level"].is_string() && entry["timestamp"].is_string(),
                "it logged {line}"
            );
            Ok(entry.text("/message").to_owned())
        };
        self.process.log()?.lines().map(message).collect()
    }

    pub(super) fn has_said(&self, words: &str) -> Result<bool> {
        Ok(self.messages()?.iter().any(|message| message.contains(words)))
    }

    /// The status code and the body.
    pub(super) async fn page(&self, path: &str) -> Result<(u16, String)> {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).await?, String::new());
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
        stream.read_to_string(&mut reply).await?;
        let (head, body) = reply.split_once("\r\n\r\n").context("the reply has no body")?;
        Ok((head.split(' ').nth(1).context("the reply has no code")?.parse()?, body.to_owned()))
    }

    /// The sum of the series that begin like this, of which there must be one.
    pub(super) async fn metric(&self, prefix: &str) -> Result<f64> {
        let page = self.page("/metrics").await?.1;
        let series = page.lines().filter(|line| line.starts_with(prefix));
        let values: Vec<_> = series.filter_map(|line| line.rsplit(' ').next()).collect();
        ensure!(!values.is_empty(), "there is no {prefix} in:\n{page}");
        Ok(values.iter().map(|value| value.parse::<f64>()).sum::<Result<_, _>>()?)
    }
}

/// `rollcall run`, not yet started.
pub(super) fn command(ns: &Namespace<'_>, kubeconfig: &Path) -> Result<Command> {
    let binary = ns.cluster.rollcall.as_deref().context("there is no rollcall binary")?;
    Ok(ns.cluster.plane.rollcall(binary, kubeconfig))
}

/// Starts stock's workload controllers, apart from its others.
pub(super) fn stock(ns: &Namespace<'_>, flags: &[&str]) -> Result<Process> {
    let mut command = ns.cluster.plane.stock(&WORKLOAD_CONTROLLERS);
    command.args(flags);
    Process::spawn("stock-workloads", command, ns.cluster.plane.logs())
}

/// Writes a variant of rollcall's kubeconfig beside it.
pub(super) fn edited_kubeconfig(
    ns: &Namespace<'_>,
    name: &str,
    edit: impl FnOnce(&mut Value),
) -> Result<PathBuf> {
    let original = ns.cluster.plane.kubeconfig(User::Rollcall);
    let mut kubeconfig = std::fs::read_to_string(&original)?.parse()?;
    edit(&mut kubeconfig);
    let path = original.with_file_name(name);
    std::fs::write(&path, kubeconfig.to_string())?;
    Ok(path)
}
