//! Decides when the managers have finished with a step.
//!
//! Agreement is believed after a short silence, if the statuses account for the pods. A difference
//! is believed only after a long one. Silence is measured by the heartbeat, not by the clock alone, so
//! a slow machine costs time and not a false alarm.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::diff::differences;
use super::stage::Stage;
use super::state::{Pod, State, size_of, template_of};
use crate::api::{Fields, Kind};

/// Longer than rollcall debounces a status on a quick server.
pub(super) const SHORT_SILENCE: Duration = Duration::from_millis(250);
/// Longer than rollcall holds an event.
pub(super) const FINAL_SILENCE: Duration = Duration::from_millis(1200);
/// Longer than any back-off that a story provokes.
const LONG_SILENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const RUNAWAY: Duration = Duration::from_secs(120);

/// Waits until both sides rest, and says whether they agree.
pub(super) async fn both(
    stock: &mut Stage<'_>,
    subject: &mut Stage<'_>,
    silence: Duration,
) -> Result<bool> {
    let start = Instant::now();
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        ensure!(start.elapsed() < RUNAWAY, "a manager never stops writing");
        let quiet = stock.silence_since(start).min(subject.silence_since(start));
        if quiet < silence {
            continue;
        }
        stock.read().await?;
        subject.read().await?;
        let agree = differences(stock.state(), subject.state()).is_empty();
        if quiet >= LONG_SILENCE || (agree && has_caught_up(stock.state())) {
            return Ok(agree);
        }
    }
}

/// Waits until `stage` rests, and says whether it did so in the `expected` state.
pub(super) async fn at(stage: &mut Stage<'_>, expected: &State) -> Result<bool> {
    let start = Instant::now();
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        ensure!(start.elapsed() < RUNAWAY, "a manager never stops writing");
        let quiet = stage.silence_since(start);
        if quiet < SHORT_SILENCE {
            continue;
        }
        stage.read().await?;
        let arrived = differences(stage.state(), expected).is_empty();
        if arrived || quiet >= LONG_SILENCE {
            return Ok(arrived);
        }
    }
}

/// Tells rest from two managers that are equally late.
pub(super) fn has_caught_up(state: &State) -> bool {
    let mut objects = state.objects.values();
    if objects.any(|object| object.body.number("/status/generationsBehind") != 0) {
        return false;
    }
    let workload = state.workload();
    let active = || state.pods().filter(Pod::is_active);
    if state.is_about(Kind::Job) || state.is_about(Kind::CronJob) {
        let running = state.of_kind(Kind::Job).map(|(_, job)| job.number("/status/active"));
        running.sum::<i64>() <= active().map(|_| 1).sum()
    } else if state.is_about(Kind::StatefulSet) {
        workload.number("/status/replicas") == state.pods().map(|_| 1).sum::<i64>()
    } else if state.is_about(Kind::DaemonSet) {
        daemons_are_counted(state)
    } else if state.is_about(Kind::Deployment) {
        let counted =
            |set| is_counted(set, active().filter(|pod| pod.template == template_of(set)));
        let sum = |field| state.replica_sets().map(|set| set.number(field)).sum::<i64>();
        let fields = ["/status/replicas", "/status/readyReplicas", "/status/availableReplicas"];
        state.replica_sets().all(counted) && fields.iter().all(|it| workload.number(it) == sum(it))
    } else {
        is_counted(workload, active())
    }
}

fn is_counted<'a>(set: &Value, pods: impl Iterator<Item = Pod<'a>>) -> bool {
    let (all, ready) =
        pods.fold((0, 0), |(all, ready), pod| (all + 1, ready + i64::from(pod.health.is_ready())));
    all == size_of(set)
        && all == set.number("/status/replicas")
        && ready == set.number("/status/readyReplicas")
}

fn daemons_are_counted(state: &State) -> bool {
    let nodes_with = |fits: fn(&Pod) -> bool| {
        let pods = state.pods().filter(|pod| pod.owned && fits(pod));
        let nodes: BTreeSet<_> = pods.map(|pod| pod.node).collect();
        nodes.iter().map(|_| 1).sum::<i64>()
    };
    let status = &state.workload()["status"];
    let scheduled = status.number("/currentNumberScheduled");
    // Only the oldest pod of a node counts, and the state does not tell which that is.
    let surely_ready = scheduled - nodes_with(|pod| !pod.health.is_ready());
    let maybe_ready = nodes_with(|pod| pod.health.is_ready());
    nodes_with(|pod| pod.health.has_ended()) == 0
        && scheduled == status.number("/desiredNumberScheduled")
        && scheduled + status.number("/numberMisscheduled") == nodes_with(|_| true)
        && (surely_ready..=maybe_ready).contains(&status.number("/numberReady"))
}
