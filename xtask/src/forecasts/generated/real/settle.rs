//! Decides when a case has come to rest, whether complete or stalled.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::stage::Stage;
use super::state::{State, app_of, is_observed, node_of, seconds_ready};
use crate::api::{Fields, Kind, is_not_found};
use crate::e2e::namespace::{condition, is_terminating, name};

/// Far more than the minute after which the pods of a lost node are collected.
pub(super) const SETTLE_TIMEOUT: Duration = Duration::from_secs(300);
const POLL_PERIOD: Duration = Duration::from_millis(200);
/// Together they outlast a pod's start, and the binder's period.
const BEATS_OF_A_STALL: u32 = 4;

impl Stage<'_> {
    /// Waits until all is complete, or nothing more will happen.
    ///
    /// That is when nothing is known to be under way, and the controllers make no progress in
    /// several beats, though every refused write has been tried again.
    pub(crate) async fn settle(&mut self) -> Result<()> {
        let (start, heartbeat) = (Instant::now(), &self.testbed.heartbeat);
        let (mut progress, mut quiet_since) = (self.state().progress, heartbeat.mark());
        let mut has_retried = false;
        loop {
            tokio::time::sleep(POLL_PERIOD).await;
            let is_draining = self.drain.advance()?;
            let mut awaited = under_way(&self.state());
            if progress != self.state().progress {
                awaited = Some("the objects keep changing".into());
            }
            let beats = heartbeat.beats_since(quiet_since);
            if awaited.is_none() && beats >= 1 {
                if !is_draining && is_all_complete(&self.state()) {
                    return Ok(());
                } else if !has_retried {
                    self.retry_refused_writes().await?;
                    (has_retried, quiet_since) = (true, heartbeat.mark());
                } else if beats + 1 >= BEATS_OF_A_STALL {
                    awaited = self.drain.under_way().await?;
                    if awaited.is_none() && progress == self.state().progress {
                        return Ok(());
                    }
                }
            }
            if let Some(awaited) = awaited {
                ensure!(start.elapsed() < SETTLE_TIMEOUT, "it does not settle: {awaited}");
                (progress, quiet_since, has_retried) =
                    (self.state().progress, heartbeat.mark(), false);
            }
        }
    }

    /// Stock backs off from a refused pod for up to 16 minutes, unless its owner changes.
    async fn retry_refused_writes(&self) -> Result<()> {
        let patch = json!({"metadata": {"annotations": {"retry": fastrand::u64(..).to_string()}}});
        let owners = short_of_pods(&self.state(), &self.case.name);
        for path in owners {
            match self.testbed.api.patch(&path, &patch).await {
                Err(error) if !is_not_found(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_all_complete(state: &State) -> bool {
    state.workloads().all(|(kind, workload)| state.is_complete(kind, workload))
}

/// Their paths. No Deployment is among them, as an edit would end some of stock's own stalls.
fn short_of_pods(state: &State, namespace: &str) -> Vec<String> {
    let sets = state
        .all(Kind::ReplicaSet)
        .filter(|set| set.number("/status/replicas") < set.number("/spec/replicas"))
        .map(|set| (Kind::ReplicaSet, set));
    let others = state.workloads().filter(|(kind, workload)| {
        *kind != Kind::Deployment && !state.is_complete(*kind, workload)
    });
    sets.chain(others).map(|(kind, owner)| kind.object(namespace, name(owner))).collect()
}

/// Something that will change by itself, however long that takes.
fn under_way(state: &State) -> Option<String> {
    let find = |kind: Kind, what: &str, test: &dyn Fn(&Value) -> bool| {
        let found = state.all(kind).find(|object| test(object));
        found.map(|object| format!("the {kind} {} {what}", name(object)))
    };
    let is_stranded =
        |pod: &Value| !node_of(pod).is_empty() && state.get(Kind::Node, node_of(pod)).is_none();
    // Stock counts a DaemonSet's pod as available up to `minReadySeconds` late.
    let is_maturing = |pod: &Value| {
        let needed = state.min_ready_seconds(app_of(pod));
        needed > 0 && seconds_ready(pod).is_some_and(|seconds| seconds <= 2 * needed)
    };
    let unobserved =
        [Kind::Deployment, Kind::ReplicaSet, Kind::DaemonSet, Kind::PodDisruptionBudget]
            .map(|kind| find(kind, "is not observed", &|object| !is_observed(object)));
    let others = [
        find(Kind::Node, "is joining", &is_joining),
        find(Kind::Pod, "is terminating", &is_terminating),
        find(Kind::Pod, "awaits the pod collector", &is_stranded),
        find(Kind::Pod, "awaits the scheduler", &awaits_scheduler),
        find(Kind::Pod, "is not yet available", &is_maturing),
        find(Kind::PersistentVolumeClaim, "is being provisioned", &is_being_provisioned),
        find(Kind::ResourceQuota, "is out of date", &|quota| is_out_of_date(quota, state)),
        find(Kind::HorizontalPodAutoscaler, "has yet to act", &|scaler| {
            is_out_of_bounds(scaler, state)
        }),
    ];
    unobserved.into_iter().chain(others).flatten().next()
}

pub(super) fn is_joining(node: &Value) -> bool {
    node.items("/spec/taints").iter().any(|taint| taint["key"] == "node.kubernetes.io/not-ready")
}

/// An unschedulable pod is tried again as soon as the scheduler is idle. Only errors back off.
fn awaits_scheduler(pod: &Value) -> bool {
    let is_rejected =
        condition(pod, "PodScheduled").is_some_and(|found| found == "False Unschedulable");
    node_of(pod).is_empty() && !is_rejected
}

fn is_being_provisioned(claim: &Value) -> bool {
    let provisioner = &claim["metadata"]["annotations"]["volume.kubernetes.io/storage-provisioner"];
    claim["status"]["phase"] == "Pending" && provisioner.is_string()
}

/// Admission charges a quota for a pod whose creation then fails, until the next resync.
fn is_out_of_date(quota: &Value, state: &State) -> bool {
    let counted = quota.text("/status/used/pods").parse::<usize>();
    quota["spec"]["hard"] != quota["status"]["hard"]
        || counted.is_ok_and(|pods| pods != state.all(Kind::Pod).count())
}

fn is_out_of_bounds(autoscaler: &Value, state: &State) -> bool {
    let bounds = autoscaler.number("/spec/minReplicas")..=autoscaler.number("/spec/maxReplicas");
    let mut workloads = state.workloads().map(|(_, workload)| workload);
    let target =
        workloads.find(|workload| name(workload) == autoscaler.text("/spec/scaleTargetRef/name"));
    // It leaves alone a workload that has no replicas.
    target
        .map(|target| target.number("/spec/replicas"))
        .is_some_and(|size| size != 0 && !bounds.contains(&size))
}
