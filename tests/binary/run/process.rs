//! A running `rollcall run`, and a sandbox that leaves the workloads to it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use rollcall_fixtures::deployment;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::sandbox::{Sandbox, rollcall};

/// Only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(90);

pub(crate) struct Rollcall {
    process: Child,
    log: NamedTempFile,
}

impl Rollcall {
    pub(crate) fn start(kubeconfig: &Path, flags: &[&str]) -> Self {
        let (log, mut command) = (NamedTempFile::new().unwrap(), rollcall());
        command.args(["run", "--logging-format=json"]);
        command.arg("--kubeconfig").arg(kubeconfig).args(flags);
        Self { process: command.env_clear().stderr(log.reopen().unwrap()).spawn().unwrap(), log }
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Waits for a message with these words, and returns what follows them. Every line must be JSON.
    pub(crate) async fn says(&self, words: &str) -> String {
        until(words, || {
            self.log().split_inclusive('\n').filter(|line| line.ends_with('\n')).find_map(|line| {
                let entry: Value = line.parse().unwrap();
                Some(entry["message"].as_str()?.split_once(words)?.1.to_owned())
            })
        })
        .await
    }

    /// Waits until a page, with its HTTP head, has this text.
    pub(crate) async fn shows(&self, path: &str, text: &str) {
        let address = self.says("are at http://").await;
        until(text, || fetch(&address, path).contains(text).then_some(())).await
    }

    pub(crate) async fn page(&self, path: &str) -> String {
        fetch(&self.says("are at http://").await, path)
    }

    pub(super) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub(super) async fn exit_code(&mut self) -> Option<i32> {
        until("the exit", || self.process.try_wait().unwrap()).await.code()
    }
}

impl Drop for Rollcall {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        // Shown only if the test fails.
        print!("{}", self.log());
    }
}

fn fetch(address: &str, path: &str) -> String {
    assert!(address.starts_with("127.0.0.1:"), "the pages are at {address}");
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

pub(super) async fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < TIMEOUT, "waited in vain for {what:?}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// It holds the Deployment `web`, with nothing to run it.
pub(super) async fn unmanaged_sandbox() -> Sandbox {
    let sandbox = Sandbox::start(&["--controllers=*,-deployment,-replicaset"]).await;
    sandbox.send("POST", "deployments", &deployment("web").replicas(2)).await;
    sandbox
}

/// Scales `web`, and waits until that is done.
pub(super) async fn scale(sandbox: &Sandbox, replicas: u32) {
    sandbox.patch("deployments/web", json!({"spec": {"replicas": replicas}})).await;
    sandbox.until("deployments/web", |it| it["status"]["availableReplicas"] == replicas).await;
}
