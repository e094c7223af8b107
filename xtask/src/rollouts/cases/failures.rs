//! Releases that fail.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::api::{Fields, Kind};
use crate::cluster::BROKEN_IMAGE;
use crate::e2e::namespace::{image, name};
use crate::rollouts::trial::{STAGE_TIMEOUT, Trial};
use crate::rollouts::workload::{NAME, STEPS};
use crate::wait::eventually;

const CRASH: &str = "rollcall/crash";
const RESTARTS: &str = "/status/containerStatuses/0/restartCount";
const CHECK: &str = r#"up{namespace="{{namespace}}", app="{{workload}}", hash="{{revision}}"}"#;

pub(super) async fn abort(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    trial.promote(3).await?;
    trial.holds(2, 3).await?;
    trial.rollcall(&["abort", &trial.target()]).await?;
    trial.aborts("Requested").await?;

    trial.release("app:1", u32::MAX).await?;
    trial.completes().await
}

pub(super) async fn crash_and_mend(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.edit(|manifest| manifest.pod_annotation(CRASH, "true"));
    trial.release("app:2", 2).await?;
    trial.tells("RolloutStep").await?;
    hurry_restarts(trial).await?;
    trial.aborts("CrashLoop").await?;

    trial.edit(|manifest| manifest.pod_annotation(CRASH, "false"));
    trial.release("app:3", 2).await?;
    trial.holds(1, 2).await?;
    trial.finish().await?;
    trial.ns.rolled_out(&trial.target()).await
}

/// The strategy has its way until the release fails.
pub(super) async fn crash_without_steps(trial: &mut Trial<'_>) -> Result<()> {
    let policy = json!({"annotations": {STEPS: null, "rollcall/on-failure": "abort"}});
    trial.edit(|manifest| manifest.metadata(policy));
    trial.install().await?;
    trial.edit(|manifest| manifest.pod_annotation(CRASH, "true"));
    trial.release("app:2", u32::MAX).await?;
    hurry_restarts(trial).await?;
    trial.aborts("CrashLoop").await
}

/// A kubelet's back-off would take five minutes to get to the sixth restart.
async fn hurry_restarts(trial: &Trial<'_>) -> Result<()> {
    let attempt = async || {
        let pods = trial.ns.live_pods().await?;
        let pod =
            pods.iter().find(|pod| pod.number(RESTARTS) > 0).context("no pod has restarted")?;
        let mut containers = pod["status"]["containerStatuses"].clone();
        containers[0]["restartCount"] = 6.into();
        let status = json!({"status": {"containerStatuses": containers}});
        trial.ns.patch(Kind::Pod, &format!("{}/status", name(pod)), status).await
    };
    // Without the policy, the guard first takes back the pods that are too many.
    tokio::time::sleep(Duration::from_secs(5)).await;
    eventually("a crash", STAGE_TIMEOUT, attempt).await
}

pub(super) async fn deadline_undoes(trial: &mut Trial<'_>) -> Result<()> {
    trial.edit(|manifest| manifest.annotation("rollcall/on-failure", "undo"));
    trial.install().await?;
    match trial.kind {
        Kind::Deployment => trial.edit(|it| it.spec(json!({"progressDeadlineSeconds": 10}))),
        _ => trial.edit(|it| it.annotation("rollcall/progress-deadline", "10s")),
    }
    trial.release(BROKEN_IMAGE, 2).await?;
    trial.aborts("ProgressDeadlineExceeded").await?;
    trial.edit(|manifest| manifest.image("app:1"));
    trial.completes().await
}

/// No data holds a step past its time, 1 passes it, and 0 aborts.
pub(super) async fn check(trial: &mut Trial<'_>) -> Result<()> {
    trial.edit(|manifest| manifest.annotation("rollcall/check", CHECK));
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    trial.tells("CheckUnanswered").await?;
    trial.stays(Duration::from_secs(3)).await;
    trial.allow(u32::MAX);
    report(trial, true).await?;
    trial.completes().await?;

    trial.release("app:3", 2).await?;
    trial.holds(1, 2).await?;
    report(trial, false).await?;
    trial.aborts("CheckFailed").await
}

/// Gives Prometheus a series with the labels of the new pods.
async fn report(trial: &Trial<'_>, is_up: bool) -> Result<()> {
    let pods = trial.ns.live_pods().await?;
    let pod = pods.iter().find(|pod| image(pod) == trial.image()).context("no pod is new")?;
    let hash = match trial.kind {
        Kind::Deployment => pod.text("/metadata/labels/pod-template-hash"),
        _ => pod.text("/metadata/labels/controller-revision-hash"),
    };
    let labels = json!({"namespace": trial.ns.name, "app": NAME, "hash": hash});
    trial.rig.prometheus.report(labels, is_up)
}
