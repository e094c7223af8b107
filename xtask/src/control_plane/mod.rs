//! A real etcd and kube-apiserver on loopback, and the managers that run against them.
//!
//! Dropping a [`ControlPlane`] kills its processes and removes its files.

mod audit;
mod binaries;
mod credentials;
mod etcd;
mod process;
mod rollcall;
pub(crate) mod usage;

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::fs;
use std::fs::Permissions;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;

use crate::api::Api;
use crate::control_plane::usage::Usage;
use crate::wait::eventually;
pub(crate) use audit::Call;
pub(crate) use binaries::{Binaries, RollcallSource, prometheus};
pub(crate) use credentials::User;
pub(crate) use process::{Process, output_of};
pub(crate) use rollcall::LONG_LEASE;

/// Stock's names for the controllers that rollcall replaces.
pub(crate) const WORKLOAD_CONTROLLERS: [&str; 4] =
    ["deployment", "replicaset", "replicationcontroller", "daemonset"];

/// And for those that it replaces only when asked by name.
pub(crate) const OPT_IN_CONTROLLERS: [&str; 5] =
    ["statefulset", "job", "ttl-after-finished", "cronjob", "disruption"];

/// High enough that no manager ever waits for its own rate limit.
const RATE_LIMIT: [&str; 2] = ["--kube-api-qps=5000", "--kube-api-burst=5000"];
const API_SERVER: &str = "kube-apiserver";
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// How a real API server is run.
#[derive(Clone, Copy, Default)]
pub(crate) struct ServerOptions {
    /// With an audit log, [`ControlPlane::calls`] tells what each user has asked of it.
    pub(crate) is_audited: bool,
    /// Unless its memory is measured, it trades memory for CPU, which is what bounds every run.
    pub(crate) is_memory_measured: bool,
    /// Whether it runs all of its default admission plugins.
    pub(crate) has_default_admission: bool,
    /// Further flags.
    pub(crate) flags: &'static [&'static str],
}

pub(crate) struct ControlPlane {
    // Dropped first, so that nothing still writes to the folders when they go.
    processes: RefCell<Vec<Process>>,
    pub(crate) binaries: Binaries,
    state: TempDir,
    logs: TempDir,
    keep_logs: Cell<bool>,
    api_server_flags: Vec<OsString>,
    /// For clients, and for peers.
    etcd_ports: [u16; 2],
    server: ServerOptions,
    /// The real API server's port of loopback.
    pub(crate) api_port: u16,
    /// When the API server first answered.
    pub(crate) serving_since: Instant,
}

impl ControlPlane {
    /// Starts etcd and the API server, and waits until they serve.
    pub(crate) async fn start(binaries: &Binaries) -> Result<Self> {
        Self::start_with(binaries, ServerOptions::default()).await
    }

    pub(crate) async fn start_with(binaries: &Binaries, server: ServerOptions) -> Result<Self> {
        let mut plane = Self::empty(binaries)?;
        plane.server = server;
        let [etcd_port, peer_port, api_port] = free_ports()?;
        plane.etcd_ports = [etcd_port, peer_port];
        plane.start_etcd()?;
        let mut command = plane.api_server(api_port, etcd_port)?;
        command.args(server.flags);
        if server.is_audited {
            command.args(audit::flags(plane.state.path(), plane.logs())?);
        }
        plane.api_server_flags = command.get_args().map(Into::into).collect();
        plane.api_port = api_port;
        plane.start_api_server()?;
        plane.once_serving().await
    }

    /// Starts `rollcall up` in their place. It knows only the admin.
    pub(crate) async fn start_sandbox(
        binaries: &Binaries,
        rollcall: &Path,
        flags: &[String],
    ) -> Result<Self> {
        let plane = Self::empty(binaries)?;
        let mut command = local_command(rollcall);
        command.args(["up", "--kubeconfig"]).arg(plane.kubeconfig(User::Admin)).args(flags);
        plane.spawn("sandbox", command)?;
        plane.once_serving().await
    }

    fn empty(binaries: &Binaries) -> Result<Self> {
        Ok(Self {
            processes: RefCell::default(),
            binaries: binaries.clone(),
            state: private_folder("rollcall-state-")?,
            logs: private_folder("rollcall-logs-")?,
            keep_logs: Cell::new(false),
            api_server_flags: Vec::new(),
            etcd_ports: [0; 2],
            server: ServerOptions::default(),
            api_port: 0,
            serving_since: Instant::now(),
        })
    }

    async fn once_serving(mut self) -> Result<Self> {
        self.supervise(self.until_serving()).await?;
        self.serving_since = Instant::now();
        Ok(self)
    }

    /// Waits until the API server is ready.
    pub(crate) async fn until_serving(&self) -> Result<()> {
        eventually("the API server to serve", START_TIMEOUT, async || {
            self.api().await?.get_text("/readyz").await.map(drop)
        })
        .await
    }

    /// What each process has used so far.
    pub(crate) fn usages(&self) -> Result<Vec<(&'static str, Usage)>> {
        self.processes
            .borrow()
            .iter()
            .map(|process| Ok((process.name, Usage::of(process.id())?)))
            .collect()
    }

    /// The CPU that all of them have used so far.
    pub(crate) fn cpu_seconds(&self) -> Result<f64> {
        Ok(self.usages()?.iter().map(|(_, usage)| usage.cpu_seconds).sum())
    }

    pub(crate) fn kubeconfig(&self, user: User) -> PathBuf {
        user.kubeconfig(self.state.path())
    }

    /// A new connection as the admin.
    pub(crate) async fn api(&self) -> Result<Api> {
        Api::connect(&self.kubeconfig(User::Admin)).await
    }

    pub(crate) fn logs(&self) -> &Path {
        self.logs.path()
    }

    /// Leaves the logs behind when the control plane goes, and says where.
    pub(crate) fn keep_logs(&self) -> &Path {
        self.keep_logs.set(true);
        self.logs()
    }

    /// Prints the end of each log, and keeps them all.
    pub(crate) fn show_logs(&self) {
        self.keep_logs.set(true);
        self.processes.borrow().iter().for_each(Process::print_log_tail);
    }

    /// The real kubectl as the admin, kept away from the user's own cache and preferences.
    pub(crate) fn kubectl(&self) -> Command {
        let mut command = self.client(&self.binaries.kubectl, User::Admin);
        command.env("KUBECACHEDIR", self.state.path().join("kubectl"));
        command.env("KUBERC", "off");
        command
    }

    /// A shell in which `kubectl` is the same.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = local_command(Path::new("sh"));
        command.arg("-c").arg(format!("kubectl() {{ \"$KUBECTL\" \"$@\"; }}\n{script}"));
        command.env("KUBECTL", &self.binaries.kubectl);
        command.env("KUBECONFIG", self.kubeconfig(User::Admin));
        command.env("KUBECACHEDIR", self.state.path().join("kubectl")).env("KUBERC", "off");
        command
    }

    /// The real Helm, likewise.
    pub(crate) async fn helm(&self) -> Result<Command> {
        let mut command = self.client(&binaries::helm().await?, User::Admin);
        for variable in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"] {
            command.env(variable, self.state.path().join("helm"));
        }
        Ok(command)
    }

    /// Starts kube-controller-manager with only these controllers.
    pub(crate) fn start_stock(&self, controllers: &[&str]) -> Result<()> {
        self.start_stock_with(controllers, &[])
    }

    pub(crate) fn start_stock_with(&self, controllers: &[&str], flags: &[&str]) -> Result<()> {
        let mut command = self.stock(controllers);
        command.args(flags);
        self.spawn("kube-controller-manager", command)
    }

    /// kube-controller-manager, not yet started.
    pub(crate) fn stock(&self, controllers: &[&str]) -> Command {
        let mut command = self.component(&self.binaries.controller_manager);
        command.arg(format!("--controllers={}", controllers.join(",")));
        command
    }

    pub(crate) fn start_scheduler(&self) -> Result<()> {
        self.spawn("kube-scheduler", self.component(&self.binaries.scheduler))
    }

    /// Runs `work`, giving up as soon as a process dies. A failure shows and keeps the logs.
    pub(crate) async fn supervise<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let result = tokio::select! {
            result = work => result,
            death = self.first_death() => Err(death),
        };
        if result.is_err() {
            self.show_logs();
        }
        result
    }

    async fn first_death(&self) -> anyhow::Error {
        loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            let mut processes = self.processes.borrow_mut();
            if let Err(death) = processes.iter_mut().try_for_each(Process::check_running) {
                return death;
            }
        }
    }

    fn api_server(&self, port: u16, etcd_port: u16) -> Result<Command> {
        // The server makes this pair before it reads its service account key, so one serves both.
        let certificates = self.state.path().join("certificates");
        let certificate = certificates.join("apiserver.crt");
        let key = certificates.join("apiserver.key");
        fs::create_dir(&certificates)?;
        let tokens = credentials::write(self.state.path(), port, &certificate)?;

        let mut command = local_command(&self.binaries.api_server);
        for (flag, path) in [
            ("--cert-dir", &certificates),
            ("--service-account-key-file", &key),
            ("--service-account-signing-key-file", &key),
            ("--token-auth-file", &tokens),
        ] {
            command.arg(flag).arg(path);
        }
        command
            .arg(format!("--etcd-servers={}", http_url(etcd_port)))
            .arg(format!("--secure-port={port}"))
            .arg(format!("--service-account-issuer=https://127.0.0.1:{port}"))
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--allow-privileged=true",
                "--authorization-mode=RBAC",
                "--enable-priority-and-fairness=false",
            ]);
        if !self.server.has_default_admission {
            // These wait for controllers that not every control plane here runs.
            command.arg("--disable-admission-plugins=ServiceAccount,TaintNodesByCondition");
        }
        Ok(command)
    }

    pub(crate) fn kill_api_server(&self) {
        self.kill(API_SERVER);
    }

    /// Ends a process with SIGKILL.
    pub(crate) fn kill(&self, name: &str) {
        self.processes.borrow_mut().retain(|process| process.name != name);
    }

    pub(crate) fn start_api_server(&self) -> Result<()> {
        self.start_api_server_with(&[])
    }

    /// With more flags, in place of the one that runs.
    pub(crate) fn start_api_server_with(&self, flags: &[String]) -> Result<()> {
        let mut command = local_command(&self.binaries.api_server);
        command.args(&self.api_server_flags).args(flags);
        if !self.server.is_memory_measured {
            command.env("GOGC", "400");
        }
        self.spawn(API_SERVER, command)
    }

    fn component(&self, program: &Path) -> Command {
        let mut command = self.client(program, User::Admin);
        command.args(["--secure-port=0", "--leader-elect=false"]);
        command.args(RATE_LIMIT);
        command
    }

    /// Any program that takes `--kubeconfig`.
    pub(crate) fn client(&self, program: &Path, user: User) -> Command {
        let mut command = local_command(program);
        command.arg("--kubeconfig").arg(self.kubeconfig(user));
        command
    }

    /// Starts a process that must stay up, in place of any of the same name.
    pub(crate) fn spawn(&self, name: &'static str, command: Command) -> Result<()> {
        let mut processes = self.processes.borrow_mut();
        processes.retain(|process| process.name != name);
        processes.push(Process::spawn(name, command, self.logs())?);
        Ok(())
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.logs.disable_cleanup(self.keep_logs.get());
    }
}

/// A command whose traffic no proxy takes off loopback.
pub(crate) fn local_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for variable in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        command.env_remove(variable);
    }
    command
}

fn private_folder(prefix: &str) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix);
    builder.permissions(Permissions::from_mode(0o700));
    Ok(builder.tempdir()?)
}

fn http_url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// All are held at once, so that they differ.
pub(crate) fn free_ports() -> Result<[u16; 3]> {
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let port = |listener: &TcpListener| listener.local_addr().map(|address| address.port());
    let (first, second, third) = (listen()?, listen()?, listen()?);
    Ok([port(&first)?, port(&second)?, port(&third)?])
}
