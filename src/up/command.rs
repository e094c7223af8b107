//! The command that `rollcall up -- COMMAND` runs.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use rustix::termios::tcgetpgrp;
use tokio::process::Command;

use super::kubeconfig::Kubeconfig;
use super::watchdog::Watchdog;
use crate::process::{self, StopSignals};

/// Gives the command's exit status as a shell would. A signal is passed on, and the cluster stays
/// up while the command cleans up after itself.
pub(super) async fn run(
    program: &OsStr,
    arguments: &[OsString],
    kubeconfig: &Kubeconfig,
    signals: &mut StopSignals,
) -> Result<ExitCode> {
    let watchdog = Watchdog::start(kubeconfig.temporary_folder());
    let mut child = match Command::new(program)
        .args(arguments)
        .env("KUBECONFIG", kubeconfig.path())
        .kill_on_drop(true)
        .spawn()
    {
        Ok(child) => child,
        Err(cause) => {
            process::tell(format_args!("error: cannot run {program:?}: {cause}"));
            return Ok(ExitCode::from(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let guard =
        |mut watchdog: Watchdog| pid.map_or(Ok(()), |pid| watchdog.guard(pid)).map(|()| watchdog);
    let _watchdog = watchdog.and_then(guard).inspect_err(|cause| {
        process::tell(format_args!(
            "warning: the command will outlive rollcall if that is killed: {cause}"
        ));
    });
    loop {
        tokio::select! {
            status = child.wait() => {
                let status = status.context("cannot wait for the command")?;
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                return Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from));
            }
            signal = signals.next() => {
                let signal = Signal::from_named_raw(signal.as_raw_value());
                if let Some((pid, signal)) = pid.zip(signal.filter(|it| !came_from_terminal(*it))) {
                    kill_process(pid, signal).context("cannot pass a signal on to the command")?;
                }
            }
        }
    }
}

/// A terminal signals its whole foreground group, the command included. Many test runners give up
/// their clean-up on a second interrupt.
fn came_from_terminal(signal: Signal) -> bool {
    let is_foreground = |terminal| tcgetpgrp(terminal) == Ok(getpgrp());
    [Signal::INT, Signal::QUIT].contains(&signal) && File::open("/dev/tty").is_ok_and(is_foreground)
}
