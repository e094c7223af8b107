//! Evidence that the controllers have caught up.
//!
//! On a busy machine, silence may only mean that nothing has had the CPU. A beat edits one spare
//! object of each controller, and takes a pod through the scheduler, a kubelet, a budget and a
//! quota. Their queues are in order, so once the mirror shows every answer, they have all dealt
//! with what came before the beat.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use rollcall_client::wall_clock;
use rollcall_fixtures::{self as fixtures, object, with};
use rollcall_support::simulated_node;
use serde_json::json;

use super::mirror::Mirror;
use super::settle::SETTLE_TIMEOUT;
use crate::api::{Api, Fields, Kind};
use crate::forecasts::generated::case::CASE_LABEL;
use crate::wait::eventually;

/// Of its namespace, its node and each of its objects.
const NAME: &str = "heartbeat";
const MIN_PERIOD: Duration = Duration::from_secs(1);
const WORKLOAD_KINDS: [Kind; 4] =
    [Kind::Deployment, Kind::ReplicaSet, Kind::DaemonSet, Kind::StatefulSet];

#[derive(Default)]
pub(super) struct Heartbeat {
    started: Cell<u32>,
    finished: Cell<u32>,
}

/// A moment, as the number of beats that had begun by then.
#[derive(Clone, Copy)]
pub(super) struct Mark(u32);

impl Heartbeat {
    pub(super) fn mark(&self) -> Mark {
        Mark(self.started.get())
    }

    /// How many beats have both begun and ended since then.
    pub(super) fn beats_since(&self, mark: Mark) -> u32 {
        self.finished.get().saturating_sub(mark.0)
    }

    /// Ends only with an error.
    pub(super) async fn beat(&self, api: &Api, mirror: &Mirror) -> Result<()> {
        set_up(api).await?;
        loop {
            let (start, beat) = (Instant::now(), self.started.get() + 1);
            self.started.set(beat);
            let edits = try_join_all(WORKLOAD_KINDS.map(|kind| edit(api, mirror, kind, beat)));
            tokio::try_join!(edits, run_a_pod(api, mirror))?;
            self.finished.set(beat);
            tokio::time::sleep_until((start + MIN_PERIOD).into()).await;
        }
    }
}

async fn set_up(api: &Api) -> Result<()> {
    api.create(&Kind::Namespace.everywhere(), &object("v1", "Namespace", NAME)).await?;
    let labels = json!({"metadata": {"labels": {CASE_LABEL: NAME}}});
    api.create(&Kind::Node.everywhere(), &with(simulated_node(NAME, 0, wall_clock()), labels))
        .await?;
    for kind in WORKLOAD_KINDS {
        let idle = fixtures::workload(kind, NAME)
            .selector(json!({"kind": kind.to_string()}))
            .pod_spec(json!({"nodeSelector": {CASE_LABEL: "none"}}));
        let idle = if kind == Kind::DaemonSet { idle } else { idle.replicas(0) };
        api.create(&kind.collection(NAME), &idle).await?;
    }
    let budget = object("policy/v1", "PodDisruptionBudget", NAME)
        .spec(json!({"minAvailable": 0, "selector": {"matchLabels": {"app": NAME}}}));
    api.create(&Kind::PodDisruptionBudget.collection(NAME), &budget).await?;
    let quota = fixtures::quota(NAME, json!({"pods": "10"}));
    api.create(&Kind::ResourceQuota.collection(NAME), &quota).await.map(drop)
}

async fn edit(api: &Api, mirror: &Mirror, kind: Kind, beat: u32) -> Result<()> {
    let patch = json!({"spec": {"minReadySeconds": beat % 2}});
    let generation =
        api.patch(&kind.object(NAME, NAME), &patch).await?.number("/metadata/generation");
    shows(mirror, kind, "/status/observedGeneration", &generation.to_string()).await
}

async fn run_a_pod(api: &Api, mirror: &Mirror) -> Result<()> {
    let pod = fixtures::pod(NAME, NAME).spec(json!({"nodeSelector": {CASE_LABEL: NAME}}));
    // The first is refused until the namespace has its service account.
    let pods = Kind::Pod.collection(NAME);
    eventually("the heartbeat's pod", SETTLE_TIMEOUT, async || api.create(&pods, &pod).await)
        .await?;
    shows(mirror, Kind::Pod, "/status/phase", "Running").await?;
    shows(mirror, Kind::PodDisruptionBudget, "/status/currentHealthy", "1").await?;
    api.delete(&Kind::Pod.object(NAME, NAME), &json!({"gracePeriodSeconds": 0})).await?;
    shows(mirror, Kind::PodDisruptionBudget, "/status/currentHealthy", "0").await?;
    shows(mirror, Kind::ResourceQuota, "/status/used/pods", "0").await
}

async fn shows(mirror: &Mirror, kind: Kind, pointer: &str, expected: &str) -> Result<()> {
    eventually(&format!("the heartbeat's {kind}"), SETTLE_TIMEOUT, async || {
        let state = mirror.of(NAME);
        let found = state.get(kind, NAME).and_then(|object| object.pointer(pointer));
        let found = found.map(ToString::to_string).unwrap_or_default();
        ensure!(found.trim_matches('"') == expected, "{pointer} is {found}, not {expected}");
        Ok(())
    })
    .await
}
