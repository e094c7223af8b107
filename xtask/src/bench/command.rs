//! What a command costs as a whole process.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use crate::control_plane::ControlPlane;

/// Rust's standard library does not give a child's `rusage`. A child also inherits the peak memory
/// of its parent, which therefore must be smaller than this program.
const LAUNCHER: &str = "
import os, signal, sys, time
report, limit, *command = sys.argv[1:]
began = time.monotonic()
pid = os.posix_spawn(command[0], command, os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
signal.alarm(int(limit))
_, status, used = os.wait4(pid, 0)
signal.alarm(0)
figures = [used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, time.monotonic() - began]
with open(report, 'w') as file:
    print([os.waitstatus_to_exitcode(status), figures], file=file)
";

pub(super) struct Finished {
    /// Negative if a signal ended it.
    pub(super) code: i32,
    pub(super) output: Output,
    pub(super) cpu_seconds: f64,
    pub(super) peak_mib: f64,
    pub(super) wall_seconds: f64,
}

impl Finished {
    pub(super) fn expect_code(&self, code: i32) -> Result<()> {
        let [printed, errors] =
            [&self.output.stdout, &self.output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(self.code == code, "exit code {}, not {code}: {errors}{printed:.2000}", self.code);
        Ok(())
    }
}

/// Runs a program, and kills it after `limit`.
pub(super) async fn run(program: &Path, args: &[OsString], limit: Duration) -> Result<Finished> {
    let report = tempfile::NamedTempFile::new()?;
    let mut launcher = python(LAUNCHER);
    launcher.arg(report.path()).arg(limit.as_secs().to_string()).arg(program).args(args);
    let output = finish(launcher).await?;
    let (code, [cpu_seconds, peak_mib, wall_seconds]) = serde_json::from_reader(report)?;
    Ok(Finished { code, output, cpu_seconds, peak_mib, wall_seconds })
}

/// The CPU seconds of Python's `json.load` alone, without the interpreter's start and end.
pub(super) async fn json_load_seconds(file: &Path) -> Result<f64> {
    let mut load = python(
        "
import json, os, sys, time
began = time.process_time()
loaded = json.load(open(sys.argv[1], encoding='utf-8'))
print(time.process_time() - began, flush=True)
os._exit(0)
",
    );
    load.arg(file);
    Ok(serde_json::from_slice(&finish(load).await?.stdout)?)
}

/// Writes what the real kubectl prints of a cluster, in the format of the file's extension.
pub(super) async fn dump(plane: &ControlPlane, kinds: &str, file: &Path) -> Result<()> {
    let mut kubectl = Command::from(plane.kubectl());
    kubectl.args(["get", kinds, "-A", "-o"]).args(file.extension()).stdout(File::create(file)?);
    // It holds the whole dump until the end, so collecting garbage often only slows it.
    kubectl.env("GOGC", "400").env("GOMEMLIMIT", "6GiB");
    ensure!(kubectl.kill_on_drop(true).status().await?.success(), "kubectl could not dump {kinds}");
    Ok(())
}

fn python(source: &str) -> Command {
    let mut python = Command::new("python3");
    python.args(["-I", "-S", "-c", source]).kill_on_drop(true);
    python
}

async fn finish(mut python: Command) -> Result<Output> {
    let output = python.output().await.context("cannot run python3")?;
    ensure!(output.status.success(), "python3: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}
