//! What a real rollout does, counted from a watch of its pods.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde_json::Value;

use crate::api::{Fields, Kind};
use crate::bench::is_rolled_out;
use crate::e2e::namespace::Namespace;

/// The scheduler backs off for at most 10 s, and no pod here takes longer than 6 s.
const STALLED_AFTER: Duration = Duration::from_secs(15);
const GLANCE: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) struct Witness {
    pub(super) completes: bool,
    pub(super) min_available: i64,
    /// Without those that are terminating.
    pub(super) peak_pods: i64,
}

impl Witness {
    /// Makes a change, and watches until the workload is whole or its pods have stopped changing.
    pub(super) async fn watch(
        ns: &Namespace<'_>,
        workload: &Value,
        change: impl Future<Output = Result<()>>,
    ) -> Result<Self> {
        let kind = if workload["kind"] == "DaemonSet" { Kind::DaemonSet } else { Kind::Deployment };
        let list = ns.api.get(&Kind::Pod.collection(&ns.name)).await?;
        let mut events =
            pin!(ns.api.watch(Kind::Pod, list.text("/metadata/resourceVersion").parse()?).await?);
        let (mut pods, mut changed) = (BTreeMap::new(), Instant::now());
        let mut note = |pod: &Value, is_gone: bool| {
            if pod["metadata"]["namespace"] != *ns.name || pod["metadata"]["labels"]["app"] != "app"
            {
                return None;
            }
            let uid = pod.text("/metadata/uid").to_owned();
            if is_gone || pod["metadata"]["deletionTimestamp"].is_string() {
                pods.remove(&uid);
            } else {
                pods.insert(uid, ready_since(pod));
            }
            let cutoff = Timestamp::now().as_second() - workload.number("/spec/minReadySeconds");
            Some([
                pods.values().flatten().filter(|since| **since <= cutoff).count() as i64,
                pods.len() as i64,
            ])
        };
        let [min_available, peak_pods] = list
            .items("/items")
            .iter()
            .filter_map(|pod| note(pod, false))
            .last()
            .unwrap_or_default();
        let mut seen = Self { completes: false, min_available, peak_pods };
        change.await?;
        let mut glances = tokio::time::interval(GLANCE);
        while changed.elapsed() < STALLED_AFTER && !(seen.completes && changed.elapsed() > GLANCE) {
            tokio::select! {
                biased;
                event = events.try_next() => {
                    let event = event?.context("the watch ended")?;
                    if let Some([available, all]) = note(&event["object"], event["type"] == "DELETED") {
                        (seen.min_available, seen.peak_pods) = (seen.min_available.min(available), seen.peak_pods.max(all));
                        changed = Instant::now();
                    }
                }
                _ = glances.tick() => {
                    let stored = ns.get(kind, "app").await?;
                    let has_begun = kind == Kind::Deployment || stored.number("/status/desiredNumberScheduled") > 0;
                    seen.completes = has_begun && is_rolled_out(kind, &stored);
                }
            }
        }
        Ok(seen)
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
