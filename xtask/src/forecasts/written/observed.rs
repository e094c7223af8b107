//! What a real rollout does, counted from a watch of its pods.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde_json::Value;

use crate::api::{Fields, Kind};
use crate::bench::is_rolled_out;
use crate::e2e::namespace::Namespace;
use crate::wait::TIMEOUT;

/// The scheduler backs off for at most 10 s, and no pod here takes longer than 6 s.
const STALLED_AFTER: Duration = Duration::from_secs(15);
const POLL_PERIOD: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) struct ObservedRollout {
    pub(super) completes: bool,
    pub(super) min_available: i64,
    /// Without those that are terminating.
    pub(super) peak_pods: i64,
}

impl ObservedRollout {
    /// Makes a change, and watches until the workload is whole or its pods have stopped changing.
    pub(super) async fn watch(
        ns: &Namespace<'_>,
        workload: &Value,
        change: impl Future<Output = Result<()>>,
    ) -> Result<Self> {
        let kind = if workload["kind"] == "DaemonSet" { Kind::DaemonSet } else { Kind::Deployment };
        let (mut pods, version) = Pods::list(ns).await?;
        let mut events = pin!(ns.api.watch(Kind::Pod, version).await?);
        let min_available = pods.available(workload);
        let mut seen = Self { completes: false, min_available, peak_pods: pods.count() };
        change.await?;
        let (mut changed, mut polls) = (Instant::now(), tokio::time::interval(POLL_PERIOD));
        // Of any pod: on a busy machine, the other cases' events can queue ahead of this one's.
        let mut heard = changed;
        loop {
            tokio::select! {
                biased;
                event = events.try_next() => {
                    let event = event?.context("the watch ended")?;
                    heard = Instant::now();
                    if pods.note(ns, &event["object"], event["type"] == "DELETED") {
                        seen.min_available = seen.min_available.min(pods.available(workload));
                        seen.peak_pods = seen.peak_pods.max(pods.count());
                        changed = Instant::now();
                    }
                }
                _ = polls.tick() => {
                    let stored = ns.get(kind, "app").await?;
                    let has_begun = kind == Kind::Deployment || stored.number("/status/desiredNumberScheduled") > 0;
                    seen.completes = has_begun && is_rolled_out(kind, &stored);
                    let has_ended = seen.completes || changed.elapsed() > STALLED_AFTER;
                    // The watch may lag behind the status, so it must first have told all that a list does.
                    if has_ended && Pods::list(ns).await?.0 == pods {
                        return Ok(seen);
                    }
                    ensure!(heard.elapsed() < TIMEOUT, "the watch of the pods has fallen silent");
                }
            }
        }
    }
}

/// The workload's pods that are not terminating: since when each UID is ready.
#[derive(Default, PartialEq)]
struct Pods(BTreeMap<String, Option<i64>>);

impl Pods {
    /// Also returns the version to watch from.
    async fn list(ns: &Namespace<'_>) -> Result<(Self, u64)> {
        let (list, mut pods) =
            (ns.api.get(&Kind::Pod.collection(&ns.name)).await?, Self::default());
        for pod in list.items("/items") {
            pods.note(ns, pod, false);
        }
        Ok((pods, list.text("/metadata/resourceVersion").parse()?))
    }

    /// Returns whether the pod is the workload's.
    fn note(&mut self, ns: &Namespace<'_>, pod: &Value, is_gone: bool) -> bool {
        if pod["metadata"]["namespace"] != *ns.name || pod["metadata"]["labels"]["app"] != "app" {
            return false;
        }
        let uid = pod.text("/metadata/uid").to_owned();
        if is_gone || pod["metadata"]["deletionTimestamp"].is_string() {
            self.0.remove(&uid);
        } else {
            self.0.insert(uid, ready_since(pod));
        }
        true
    }

    fn count(&self) -> i64 {
        self.0.len() as i64
    }

    fn available(&self, workload: &Value) -> i64 {
        let cutoff = Timestamp::now().as_second() - workload.number("/spec/minReadySeconds");
        self.0.values().flatten().filter(|since| **since <= cutoff).count() as i64
    }
}

/// In seconds since 1970.
fn ready_since(pod: &Value) -> Option<i64> {
    let ready = pod
        .items("/status/conditions")
        .iter()
        .find(|it| it["type"] == "Ready" && it["status"] == "True")?;
    ready.text("/lastTransitionTime").parse().ok().map(Timestamp::as_second)
}
