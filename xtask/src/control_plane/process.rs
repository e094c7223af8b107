//! A child process that logs to a file and never outlives its handle.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use crate::wait::eventually;

const EXIT_TIMEOUT: Duration = Duration::from_secs(60);
const TAIL_LINES: usize = 8;
const TAIL_LINE_CHARS: usize = 240;

pub(crate) struct Process {
    pub(super) name: &'static str,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Appends to `<logs>/<name>.log`, so that a restart keeps what came before.
    pub(crate) fn spawn(name: &'static str, mut command: Command, logs: &Path) -> Result<Self> {
        let log = logs.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { name, child, log })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn check_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("{} stopped ({status})", self.name),
            None => Ok(()),
        }
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> Result<()> {
        // The id of a process that has been reaped may be another's.
        self.check_running()?;
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub(crate) async fn exit(&mut self) -> Result<ExitStatus> {
        let what = format!("{} to exit", self.name);
        eventually(&what, EXIT_TIMEOUT, async || self.child.try_wait()?.context("it still runs"))
            .await
    }

    /// Sends SIGTERM, and waits for the end.
    pub(crate) async fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.exit().await
    }

    pub(crate) fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.log)?)
    }

    pub(super) fn print_log_tail(&self) {
        eprintln!("--- the end of {}", self.log.display());
        let log = self.log().unwrap_or_else(|error| error.to_string());
        let lines: Vec<_> = log.lines().collect();
        for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            eprintln!("{line:.TAIL_LINE_CHARS$}");
        }
    }
}

/// Runs a command to its end, and returns what it printed if it succeeds.
pub(crate) async fn output_of(command: Command) -> Result<String> {
    let described = format!("{:?}", command.get_args().collect::<Vec<_>>());
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await?;
    let printed = String::from_utf8(output.stdout)?;
    if !output.status.success() {
        bail!("{described}: {printed}{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(printed)
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Err(error) = self.child.kill().and_then(|()| self.child.wait()) {
            eprintln!("cannot stop {} ({}): {error}", self.name, self.child.id());
        }
    }
}
