//! The namespaces that keep the node apart: its root has no rights on the machine, its network has
//! no way out, and its processes and mounts end with its first process.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use super::execute;
use super::tools::Tools;

/// The id on the machine of the namespace's root. It and the following ones own nothing there.
const FIRST_ID: u32 = 100_000;
const IDS: u32 = 65_536;
pub(super) const NODE_NAME: &str = "node-1";
/// On a link whose ends are both in the namespace.
pub(super) const NODE_ADDRESS: &str = "10.200.0.1";

/// A process that ends when its standard input closes, as it does even if xtask is killed.
struct ChildGuard(Child);

impl ChildGuard {
    fn spawn(command: &mut Command) -> Result<Self> {
        // Ctrl-C reaches only xtask, which then ends it in good order.
        let child = command.stdin(Stdio::piped()).process_group(0).spawn();
        Ok(Self(child.with_context(|| format!("cannot run {}", command.get_program().display()))?))
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        if let Err(error) = self.0.wait() {
            eprintln!("cannot wait for process {}: {error}", self.0.id());
        }
    }
}

/// Runs `xtask node --inside` in new namespaces. Only the logs of a failure stay behind.
pub(super) async fn run_inside(tools: &Tools) -> Result<ExitCode> {
    let mut scratch = tempfile::Builder::new().prefix("rollcall-node-").tempdir()?;
    let owner = format!("{FIRST_ID}:{FIRST_ID}");
    execute("chown", [Path::new("-R"), owner.as_ref(), &tools.folder, scratch.path()]).await?;
    let user_namespace = new_user_namespace()?;

    let mut command = Command::new("nsenter");
    command.args(["--user", "--target", &user_namespace.0.id().to_string(), "unshare"]);
    command.args(["--net", "--mount", "--pid", "--uts", "--ipc", "--kill-child", "--mount-proc"]);
    command.arg(tools.programs().join("xtask")).args(["node", "--inside"]).arg(&tools.folder);
    command.current_dir(&scratch).env_clear().env("PATH", env::join_paths(tools.search_path())?);
    command.env("TMPDIR", scratch.path()).env("HOME", "/run");
    let mut inside = ChildGuard::spawn(&mut command)?;
    let status = loop {
        match inside.0.try_wait()? {
            Some(status) => break status,
            None => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    };
    let has_logs = fs::read_dir(&scratch)?.next().is_some();
    scratch.disable_cleanup(has_logs && !status.success());
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A process that only holds the namespace open. Its ids can be mapped only from outside.
fn new_user_namespace() -> Result<ChildGuard> {
    let mut unshare = Command::new("unshare");
    let mut holder = ChildGuard::spawn(unshare.args(["--user", "cat"]).stdout(Stdio::piped()))?;
    let (Some(input), Some(output)) = (&mut holder.0.stdin, &mut holder.0.stdout) else {
        bail!("unshare has no pipes");
    };
    // Once cat echoes, the namespace is there.
    let echo = input.write_all(b"\n").and_then(|()| output.read_exact(&mut [0]));
    echo.context("this machine does not allow a user namespace")?;
    for map in ["uid_map", "gid_map"] {
        let path = format!("/proc/{}/{map}", holder.0.id());
        fs::write(&path, format!("0 {FIRST_ID} {IDS}\n"))
            .with_context(|| format!("cannot write {path}"))?;
    }
    Ok(holder)
}

/// Does the work inside, until the run outside closes the standard input.
pub(super) async fn while_wanted(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    // What follows would wreck the machine itself.
    let ids = fs::read_to_string("/proc/self/uid_map")?;
    let is_mapped = ids.split_whitespace().eq([0, FIRST_ID, IDS].map(|id| id.to_string()));
    ensure!(is_mapped && std::process::id() == 1, "--inside is only for `node` itself to give");
    let mut tether = pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut ignored = Vec::new();
    tokio::select! {
        code = work => code,
        closed = tether.read_to_end(&mut ignored) => Ok(closed.map(|_| ExitCode::FAILURE)?),
    }
}

/// Gives the namespaces the folders, name and address that a node has.
pub(super) async fn furnish() -> Result<()> {
    for folder in ["/etc", "/opt", "/run", "/var/lib", "/var/log"] {
        execute("mount", ["-t", "tmpfs", "-o", "mode=755", "tmpfs", folder]).await?;
    }
    // The kubelet's mounts must reach the containers. They cannot reach the machine.
    execute("mount", ["--make-rshared", "/"]).await?;
    fs::write("/etc/passwd", "root:x:0:0::/run:/bin/sh\n")?;
    fs::write("/etc/group", "root:x:0:\n")?;
    fs::write("/etc/hosts", format!("127.0.0.1 localhost\n{NODE_ADDRESS} {NODE_NAME}\n"))?;
    fs::write("/etc/resolv.conf", "")?;
    fs::write("/etc/machine-id", format!("{:032x}\n", fastrand::u128(..)))?;
    rustix::system::sethostname(NODE_NAME.as_bytes())?;
    for step in [
        "link set lo up",
        "link add node type veth peer name peer",
        &format!("address add {NODE_ADDRESS}/24 dev node"),
        "link set node up",
        "link set peer up",
    ] {
        execute("ip", step.split(' ')).await?;
    }
    Ok(())
}
