//! A second process, which ends the command of `up --` if rollcall is killed.
//!
//! It reads the command's process id from a pipe, and waits for the pipe to close. rollcall holds
//! the other end, and when it stops in good order it ends the watchdog first.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};

/// The name under which rollcall runs as the watchdog.
pub(crate) const NAME: &str = "rollcall-watchdog";

/// The time between SIGTERM and SIGKILL. With the cluster gone, there is little to clean up.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Watchdog(Child);

impl Watchdog {
    /// It also removes the temporary folder, if there is one.
    pub(super) fn start(temporary_folder: Option<&Path>) -> io::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        // In a group of its own, it is spared the signals that are meant for rollcall's.
        command.arg0(NAME).args(temporary_folder).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    pub(super) fn guard(&mut self, command: Pid) -> io::Result<()> {
        let pipe = self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        pipe.write_all(command.as_raw_nonzero().to_string().as_bytes())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Err(cause) = self.0.kill().and_then(|()| self.0.wait()) {
            crate::process::tell(format_args!("warning: cannot end {NAME}: {cause}"));
        }
    }
}

/// The watchdog's own life.
pub(crate) fn run() -> Result<ExitCode> {
    let mut id = String::new();
    io::stdin().read_to_string(&mut id)?;
    let mut doomed = with_descendants(parse_pid(&id));
    // A signal fails only for a process that has ended, or that is not ours to end.
    doomed.retain(|process| kill_process(*process, Signal::TERM).is_ok());
    thread::sleep(GRACE);
    doomed.retain(|process| kill_process(*process, Signal::KILL).is_ok());
    if let Some(folder) = env::args_os().nth(1) {
        fs::remove_file(Path::new(&folder).join(super::kubeconfig::TEMPORARY_NAME))?;
        fs::remove_dir(folder)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Only Linux lists a process's children. Elsewhere, this is the process alone.
fn with_descendants(root: Option<Pid>) -> Vec<Pid> {
    let (mut family, mut unvisited) = (Vec::new(), Vec::from_iter(root));
    while let Some(process) = unvisited.pop() {
        let threads = fs::read_dir(format!("/proc/{}/task", process.as_raw_nonzero()));
        for thread in threads.into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            unvisited.extend(children.split_whitespace().filter_map(parse_pid));
        }
        family.push(process);
    }
    family
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|id| *id > 1)?)
}
