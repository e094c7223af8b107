//! `kubectl drain` of cordoned nodes, in order of name, a few at a time.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::Testbed;
use super::state::{app_of, is_daemon, node_of};
use crate::api::{Fields, Kind, status_code};
use crate::e2e::namespace::name;

pub(super) struct Drain<'a> {
    testbed: &'a Testbed,
    namespace: &'a str,
    log: PathBuf,
    parallel: usize,
    waiting: VecDeque<String>,
    running: Vec<(String, Child)>,
    /// As kubectl does with a selector, it goes on after a node that fails.
    failed: Vec<String>,
}

impl<'a> Drain<'a> {
    /// A drain of no nodes.
    pub(super) fn new(testbed: &'a Testbed, namespace: &'a str, log: PathBuf) -> Self {
        let (waiting, running, failed) = Default::default();
        Self { testbed, namespace, log, parallel: 1, waiting, running, failed }
    }

    pub(super) fn start(&mut self, nodes: Vec<String>, parallel: usize) {
        (self.waiting, self.parallel) = (nodes.into(), parallel);
    }

    /// Ends kubectl, so that nothing is evicted until the next [`Self::advance`] starts over.
    pub(super) fn rewind(&mut self) {
        let running = self.running.drain(..).map(|(node, _)| node);
        let nodes = running.chain(self.failed.drain(..)).chain(self.waiting.drain(..));
        self.waiting = nodes.collect::<BTreeSet<_>>().into_iter().collect();
    }

    /// Gives up on the nodes in hand as `--timeout` does, if others wait. Returns whether it did.
    pub(super) fn time_out(&mut self) -> bool {
        let goes_on = !self.waiting.is_empty();
        if goes_on {
            self.failed.extend(self.running.drain(..).map(|(node, _)| node));
        }
        goes_on
    }

    /// Starts the nodes whose turn has come, and returns whether any is being drained.
    pub(super) fn advance(&mut self) -> Result<bool> {
        for (node, mut kubectl) in std::mem::take(&mut self.running) {
            match kubectl.try_wait()? {
                None => self.running.push((node, kubectl)),
                Some(status) if status.success() => {}
                Some(_) => self.failed.push(node),
            }
        }
        while self.running.len() < self.parallel
            && let Some(node) = self.waiting.pop_front()
        {
            let log = File::options().create(true).append(true).open(&self.log)?;
            let mut kubectl = Command::from(self.testbed.cluster.plane.kubectl());
            kubectl.args(["drain", &node, "--ignore-daemonsets", "--delete-emptydir-data"]);
            kubectl.stdout(log.try_clone()?).stderr(log).kill_on_drop(true);
            self.running.push((node, kubectl.spawn()?));
        }
        Ok(!self.running.is_empty())
    }

    /// kubectl tries again every 5 s. Dry runs of its evictions tell whether that will help.
    pub(super) async fn under_way(&self) -> Result<Option<String>> {
        for (node, _) in &self.running {
            let (pods, mut waits_for_a_budget) = (self.pods_on(node), false);
            for pod in &pods {
                let path =
                    format!("{}/eviction?dryRun=All", Kind::Pod.object(self.namespace, name(pod)));
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name(pod)}});
                match self.testbed.api.create(&path, &eviction).await {
                    Err(error) if status_code(&error) == Some(429) => waits_for_a_budget = true,
                    // The pod has two budgets, and kubectl gives up on it.
                    Err(error) if status_code(&error) == Some(500) => {}
                    Err(error) if status_code(&error) != Some(404) => return Err(error),
                    _ => return Ok(Some(format!("{} can be evicted", name(pod)))),
                }
            }
            if !waits_for_a_budget || pods.iter().any(is_unmanaged) {
                return Ok(Some(format!("kubectl is about to be done with {node}")));
            }
        }
        Ok(None)
    }

    /// The workloads and bare pods that keep a node from being emptied, once the case has settled.
    pub(super) fn blockers(&self) -> BTreeSet<String> {
        let mut blockers = BTreeSet::new();
        for node in self.running.iter().map(|(node, _)| node).chain(&self.failed) {
            let mut pods = self.pods_on(node);
            // kubectl then tries none of the others.
            if pods.iter().any(is_unmanaged) {
                pods.retain(is_unmanaged);
            }
            blockers.extend(pods.iter().map(|pod| app_of(pod).to_owned()));
        }
        blockers
    }

    fn pods_on(&self, node: &str) -> Vec<Value> {
        let state = self.testbed.mirror.of(self.namespace);
        state
            .all(Kind::Pod)
            .filter(|pod| node_of(pod) == node && !is_daemon(pod))
            .cloned()
            .collect()
    }
}

fn is_unmanaged(pod: &Value) -> bool {
    pod.items("/metadata/ownerReferences").is_empty()
}
