//! A real control plane on which stock and rollcall take turns, and nothing else differs.

use std::collections::HashSet;
use std::fmt;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rollcall_client::wall_clock;
use rollcall_fixtures::object;
use rollcall_support::simulated_node;
use serde_json::Value;

use super::script::{Step, collection};
use super::{Bench, manifests, player};
use crate::api::{Api, Fields, Kind};
use crate::control_plane::usage::Usage;
use crate::control_plane::{
    Call, ControlPlane, Process, ServerOptions, User, WORKLOAD_CONTROLLERS,
};

const LIFTED: [&str; 2] = ["--kube-api-qps=10000", "--kube-api-burst=10000"];
const ROLLOUT_TIMEOUT: Duration = Duration::from_secs(1200);
/// A process is quiet when it uses less than [`QUIET_SECONDS`] of CPU in this long.
const QUIET_WINDOW: Duration = Duration::from_secs(2);
const QUIET_SECONDS: f64 = 0.05;
/// Longer than rollcall holds an event, which is up to 10 s.
const SILENCE: Duration = Duration::from_secs(11);

#[derive(Clone, Copy)]
pub(super) enum Contender {
    Stock { workers: u32 },
    Rollcall,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Limit {
    Lifted,
    Default,
}

pub(super) struct Testbed<'b> {
    bench: &'b Bench,
    plane: ControlPlane,
    /// Those that both managers run.
    controllers: &'static [&'static str],
    pub(super) api: Api,
}

/// A manager that runs until this is dropped.
pub(super) struct RunningManager(Process);

impl<'b> Testbed<'b> {
    /// With simulated nodes, whose kubelets and scheduler are a process of their own.
    pub(super) async fn new(bench: &'b Bench, nodes: usize) -> Result<Self> {
        let server = ServerOptions { is_audited: true, ..ServerOptions::default() };
        let plane = ControlPlane::start_with(&bench.binaries, server).await?;
        let testbed =
            Self { bench, api: plane.api().await?, plane, controllers: &WORKLOAD_CONTROLLERS };
        let node = |index| simulated_node(&format!("node-{index}"), index, wall_clock());
        testbed.create_all(Kind::Node, (0..nodes.try_into()?).map(node)).await?;
        let flags = ["--controllers=kubelet,scheduler".to_owned()];
        testbed.plane.start_standalone(&bench.rollcall, &flags)?;
        Ok(testbed)
    }

    pub(super) fn with_controllers(self, controllers: &'static [&'static str]) -> Self {
        Self { controllers, ..self }
    }

    /// Starts rollcall to make a starting state. Its requests stay out of the audit log.
    pub(super) fn start_unmeasured(&self) -> Result<RunningManager> {
        let command = self.plane.unlimited_rollcall(&self.bench.rollcall, self.controllers);
        Ok(RunningManager(Process::spawn("unmeasured", command, self.plane.logs())?))
    }

    pub(super) fn start(&self, contender: Contender, limit: Limit) -> Result<RunningManager> {
        let mut command = match contender {
            Contender::Rollcall => {
                self.plane.rollcall(&self.bench.rollcall, &self.plane.kubeconfig(User::Measured))
            }
            Contender::Stock { workers } => {
                let mut command =
                    self.plane.client(&self.plane.binaries.controller_manager, User::Measured);
                command.arg("--secure-port=0");
                let kinds = [
                    "deployment",
                    "replicaset",
                    "rc",
                    "daemonset",
                    "statefulset",
                    "job",
                    "cron-job",
                ];
                command.args(kinds.map(|kind| format!("--concurrent-{kind}-syncs={workers}")));
                command
            }
        };
        command.arg(format!("--controllers={}", self.controllers.join(",")));
        command.arg("--leader-elect=false").args(LIFTED.iter().filter(|_| limit == Limit::Lifted));
        Ok(RunningManager(Process::spawn("measured", command, self.plane.logs())?))
    }

    pub(super) async fn create_all(
        &self,
        kind: Kind,
        objects: impl Iterator<Item = Value>,
    ) -> Result<()> {
        let create = async |object: Value| {
            self.api
                .create(&kind.collection(object.text("/metadata/namespace")), &object)
                .await
                .map(drop)
        };
        stream::iter(objects).map(create).buffer_unordered(8).try_collect().await
    }

    /// With the ConfigMap that the pods mount.
    pub(super) async fn add_namespace(&self, name: &str) -> Result<()> {
        let objects = [object("v1", "Namespace", name), manifests::config().namespace(name)];
        for object in &objects {
            self.api.create(&collection(object), object).await?;
        }
        Ok(())
    }

    pub(super) async fn play(&self, steps: &[Step]) -> Result<()> {
        let played = tokio::time::timeout(ROLLOUT_TIMEOUT, player::play(&self.api, steps));
        self.plane.supervise(async { played.await.context("the work never ended")? }).await
    }

    /// The events of a kind from now on.
    pub(super) async fn watch(&self, kind: Kind) -> Result<impl Stream<Item = Result<Value>>> {
        self.api.watch(kind, self.resource_version(kind).await?).await
    }

    async fn resource_version(&self, kind: Kind) -> Result<u64> {
        let list = self.api.get(&format!("{}?limit=1", kind.everywhere())).await?;
        Ok(list.text("/metadata/resourceVersion").parse()?)
    }

    /// Does `work`, and then waits until so many workloads of a kind have finished rolling out.
    pub(super) async fn until_rolled_out(
        &self,
        kind: Kind,
        namespace_prefix: &str,
        count: usize,
        work: impl Future<Output = Result<()>>,
    ) -> Result<Duration> {
        let mut version = self.resource_version(kind).await?;
        let mut events = pin!(self.api.watch(kind, version).await?);
        let began = Instant::now();
        let wait = async {
            let mut finished = HashSet::new();
            while finished.len() < count {
                // A busy server ends a watch that has fallen behind.
                let Some(event) = events.try_next().await? else {
                    events.set(self.api.watch(kind, version).await?);
                    continue;
                };
                let seen = event.text("/object/metadata/resourceVersion").parse();
                version = seen.with_context(|| format!("the watch failed: {event}"))?;
                if event.text("/object/metadata/namespace").starts_with(namespace_prefix)
                    && is_rolled_out(kind, &event["object"])
                {
                    finished.insert(event.text("/object/metadata/uid").to_owned());
                }
            }
            Ok(began.elapsed())
        };
        let both = tokio::time::timeout(ROLLOUT_TIMEOUT, async { tokio::try_join!(work, wait) });
        self.plane.supervise(async { Ok(both.await.context("the rollout never ended")??.1) }).await
    }

    /// The manager's writes, as the API server counted them, once it has made its last.
    pub(super) async fn writes_since(&self, since: Timestamp) -> Result<Vec<Call>> {
        loop {
            let (mut calls, now) = (self.plane.calls(User::Measured, since)?, Timestamp::now());
            calls.retain(Call::is_write);
            let latest = calls.iter().map(|call| call.received).max().unwrap_or(since);
            match SILENCE.checked_sub(now.duration_since(latest).unsigned_abs()) {
                Some(left) => tokio::time::sleep(left).await,
                None => return Ok(calls),
            }
        }
    }

    /// The CPU seconds that etcd, the API server and the nodes have used.
    pub(super) fn others_cpu(&self) -> Result<f64> {
        self.plane.cpu_seconds()
    }
}

pub(crate) fn is_rolled_out(kind: Kind, workload: &Value) -> bool {
    let (wanted, counts) = match kind {
        Kind::DaemonSet => (
            "/status/desiredNumberScheduled",
            ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"],
        ),
        // These have no revisions, and so no count of updated pods.
        Kind::ReplicaSet | Kind::ReplicationController => {
            ("/spec/replicas", ["replicas", "readyReplicas", "availableReplicas"])
        }
        _ => ("/spec/replicas", ["replicas", "updatedReplicas", "availableReplicas"]),
    };
    workload.number("/status/observedGeneration") == workload.number("/metadata/generation")
        && counts.iter().all(|count| workload["status"][count] == workload.number(wanted))
}

impl RunningManager {
    pub(super) fn usage(&mut self) -> Result<Usage> {
        self.0.check_running().with_context(|| self.0.log().unwrap_or_default())?;
        Usage::of(self.0.id())
    }

    /// What it has used by the time that it is quiet.
    pub(super) async fn once_quiet(&mut self) -> Result<Usage> {
        let mut before = self.usage()?;
        loop {
            tokio::time::sleep(QUIET_WINDOW).await;
            let now = self.usage()?;
            if now.cpu_seconds - std::mem::replace(&mut before, now).cpu_seconds < QUIET_SECONDS {
                return Ok(now);
            }
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stock { workers } => write!(f, "stock with {workers} workers"),
            Self::Rollcall => f.write_str("rollcall"),
        }
    }
}
