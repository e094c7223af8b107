//! Upgrading from the last release, with workloads of every kind at rest and in mid-rollout.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures_util::{Stream, TryStreamExt};
use jiff::Timestamp;
use rollcall_fixtures::{Manifest, claim_template, cron_job, job, workload};
use serde_json::{Value, json};

use super::managers::Rollcall;
use super::workloads::{
    AWKWARD_TEXT, KINDS, RUN_SECONDS, WorkloadGroup, canary, complete, end_pod, gated, identity,
    let_pods_be_ready, make_overdue,
};
use super::{managers, rival};
use crate::api::{Fields, Kind};
use crate::control_plane::{LONG_LEASE, OPT_IN_CONTROLLERS, User};
use crate::e2e::namespace::{Namespace, REVISION, becomes, changes, image, is, is_terminating};
use crate::released::Release;

pub(super) const NAME: &str = "upgrade::from_the_last_release";
const RESTING_SET: &str = "resting-statefulset";
const ROLLING_SET: &str = "rolling-statefulset";
/// The workloads whose first pods a rollout replaces. Any other pod must stay.
const REPLACED: [&str; 3] = ["rolling-deployment", "rolling-daemonset", ROLLING_SET];

pub(super) async fn from_the_last_release(ns: &Namespace<'_>, release: &Release) -> Result<()> {
    let plane = &ns.cluster.plane;
    let controllers = format!("--controllers=*,{}", OPT_IN_CONTROLLERS.join(","));
    let flags = [&LONG_LEASE[..], &[&controllers]].concat();
    grant_released_roles(ns, release).await?;
    let command = plane.rollcall(&release.binary, &plane.kubeconfig(User::Rollcall));
    let released = Rollcall::spawn(ns, "released", command, &flags).await?;

    let (resting, rolling) = create_services(ns).await?;
    create_batch_work(ns).await?;
    let mut outdated = ns.list(Kind::Pod).await?;
    outdated.retain(|pod| REPLACED.contains(&app(pod)));
    let pod_states = ns.states(Kind::Pod).await?;
    begin_rollouts(ns, rolling).await?;

    // The release still leads, now under the new roles.
    plane.grant_role().await?;
    plane.grant_opt_in_role().await?;
    let mut command = managers::command(ns, &plane.kubeconfig(User::Twin))?;
    // The release read schedules in UTC, whatever the process's zone.
    command.env("TZ", "UTC");
    let upgraded = Rollcall::spawn(ns, "upgraded", command, &flags).await?;
    canary(ns, "released").await?;
    let mut early = plane.calls(User::Twin, Timestamp::UNIX_EPOCH)?;
    early.retain(|call| call.is_write());
    ensure!(early.is_empty(), "the standby wrote {early:?}");
    let before = lasting_objects(ns).await?;

    // It stops in the middle of a step. Its lease is longer than the wait for its successor.
    for workload in REPLACED {
        let_pods_be_ready(ns, workload).await?;
    }
    released.stop().await?;
    upgraded.until_leading().await?;

    rolling.complete().await?;
    complete(ns, Kind::StatefulSet, ROLLING_SET).await?;
    // A new generation, once observed, shows that the new leader has judged these too.
    let harmless = json!({"spec": {"minReadySeconds": 1}});
    resting.patch_all(harmless.clone()).await?;
    ns.patch(Kind::StatefulSet, RESTING_SET, harmless).await?;
    resting.complete().await?;
    complete(ns, Kind::StatefulSet, RESTING_SET).await?;
    finish_batch_work(ns).await?;
    ns.kubectl("wait pdb/guard --for=jsonpath={.status.disruptionsAllowed}=1 --timeout=60s")
        .await?;

    is("objects added or removed", changes(&before, &lasting_objects(ns).await?), [""; 0])?;
    let outdated = outdated.iter().map(identity).collect();
    let removed = removed_pods(ns, pod_states).await?;
    is("pods removed beyond the rollouts, or left by them", changes(&outdated, &removed), [""; 0])?;
    rival::is_not_reported(ns, &upgraded).await
}

async fn grant_released_roles(ns: &Namespace<'_>, release: &Release) -> Result<()> {
    let plane = &ns.cluster.plane;
    let files = ["rbac.yaml", "flow-control.yaml", "rbac-opt-in.yaml"];
    plane.apply_roles(&files.map(|file| release.manifest(file))).await?;
    let last_granted = json!({"verb": "watch", "group": "batch", "resource": "cronjobs"});
    plane.until_allowed(User::Rollcall, last_granted).await
}

/// Two of each kind that keeps pods running, all complete. The resting ones have a history.
async fn create_services<'a>(
    ns: &'a Namespace<'a>,
) -> Result<(WorkloadGroup<'a>, WorkloadGroup<'a>)> {
    let resting = WorkloadGroup::create(ns, "resting").await?;
    let rolling = WorkloadGroup::create(ns, "rolling").await?;
    for name in [RESTING_SET, ROLLING_SET] {
        ns.apply(&stateful_set(name)).await?;
        complete(ns, Kind::StatefulSet, name).await?;
    }
    ns.kubectl(&format!("create pdb guard --selector=app={RESTING_SET} --max-unavailable=1"))
        .await?;
    rolling.complete().await?;
    resting.complete().await?;
    resting.set_image("app:with-history").await?;
    ns.kubectl(&format!("set image statefulset/{RESTING_SET} main=app:with-history")).await?;
    resting.complete().await?;
    complete(ns, Kind::StatefulSet, RESTING_SET).await?;
    let is_any_terminating = async || Ok(ns.list(Kind::Pod).await?.iter().any(is_terminating));
    becomes("replaced pods to go", is_any_terminating, false).await?;
    Ok((resting, rolling))
}

fn stateful_set(name: &str) -> Manifest {
    let set = gated(workload(Kind::StatefulSet, name)).container(json!({"args": [AWKWARD_TEXT]}));
    // Nothing binds the claims, so the scheduler would not place these pods.
    set.replicas(3).pod_spec(json!({"nodeName": "node-1"})).spec(json!({
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        "volumeClaimTemplates": [claim_template()],
    }))
}

/// Leaves a Job with 2 of its 6 pods done and 2 running, and two CronJobs that have made this
/// year's run: one is over, and one is under way.
async fn create_batch_work(ns: &Namespace<'_>) -> Result<()> {
    let endless = |name, count| job(name).completions(count, 2).pod_annotation(RUN_SECONDS, "9999");
    ns.apply(&endless("task", 6)).await?;
    for name in ["over", "under-way"] {
        let cron_job = cron_job(name, "@yearly", &endless(name, 1));
        ns.api.create(&Kind::CronJob.collection(&ns.name), &cron_job).await?;
        make_overdue(ns, name).await?;
    }
    end_pods(ns, "over", 1).await?;
    until_run_succeeded(ns, "over").await?;
    end_pods(ns, "task", 2).await?;
    becomes("the Job's pods", async || Ok(pods_of(ns, "task").await?.len()), 4).await?;
    becomes("the run's pods", async || Ok(pods_of(ns, "under-way").await?.len()), 1).await
}

async fn finish_batch_work(ns: &Namespace<'_>) -> Result<()> {
    end_pods(ns, "under-way", 1).await?;
    until_run_succeeded(ns, "under-way").await?;
    end_pods(ns, "task", 4).await?;
    end_pods(ns, "task", 6).await?;
    ns.kubectl("wait job/task --for=condition=Complete --timeout=60s").await?;
    let task = ns.get(Kind::Job, "task").await?;
    let counts = ["/status/succeeded", "/status/failed"].map(|count| task.number(count));
    is("the Job's successes and failures", counts, [6, 0])?;
    for (workload, pods) in [("task", 6), ("over", 1), ("under-way", 1)] {
        is(&format!("pods of {workload}"), pods_of(ns, workload).await?.len(), pods)?;
    }
    Ok(())
}

/// Waits until a workload has made `count` pods, and lets them succeed.
async fn end_pods(ns: &Namespace<'_>, workload: &str, count: usize) -> Result<()> {
    let made = async || Ok(pods_of(ns, workload).await?.len());
    becomes(&format!("pods of {workload}"), made, count).await?;
    for pod in pods_of(ns, workload).await? {
        end_pod(ns, &pod).await?;
    }
    Ok(())
}

async fn until_run_succeeded(ns: &Namespace<'_>, cron_job: &str) -> Result<()> {
    let success = "--for=jsonpath={.status.lastSuccessfulTime}";
    ns.kubectl(&format!("wait cronjob/{cron_job} {success} --timeout=60s")).await.map(drop)
}

/// Leaves each rolling workload with both old and new pods.
async fn begin_rollouts(ns: &Namespace<'_>, rolling: WorkloadGroup<'_>) -> Result<()> {
    rolling.set_image("app:2").await?;
    ns.kubectl(&format!("set image statefulset/{ROLLING_SET} main=app:2")).await?;
    for kind in KINDS.into_iter().chain([Kind::StatefulSet]) {
        let workload = rolling.name(kind);
        let images = async || {
            let pods = pods_of(ns, &workload).await?;
            Ok(pods.iter().map(|pod| image(pod).to_owned()).collect::<BTreeSet<_>>().len())
        };
        becomes(&format!("the images of {workload}"), images, 2).await?;
    }
    Ok(())
}

/// Every revision with its number, every Job and every claim.
async fn lasting_objects(ns: &Namespace<'_>) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for kind in [Kind::ReplicaSet, Kind::ControllerRevision, Kind::Job, Kind::PersistentVolumeClaim]
    {
        for object in ns.list(kind).await? {
            let numbers = (object.text(REVISION), object.number("/revision"));
            found.insert(format!("{kind} {} {numbers:?}", identity(&object)));
        }
    }
    Ok(found)
}

/// The pods that the watch has shown at any time, and that are now gone or going.
async fn removed_pods(
    ns: &Namespace<'_>,
    mut states: impl Stream<Item = Result<Vec<Value>>> + Unpin,
) -> Result<BTreeSet<String>> {
    // Its pods tell that the watch has caught up.
    canary(ns, "upgraded").await?;
    let mut seen = BTreeSet::new();
    loop {
        let pods = states.try_next().await?.context("the watch ended")?;
        seen.extend(pods.iter().map(identity));
        if pods.iter().any(|pod| app(pod) == "canary-upgraded") {
            let staying = pods.iter().filter(|pod| !is_terminating(pod)).map(identity).collect();
            return Ok(&seen - &staying);
        }
    }
}

async fn pods_of(ns: &Namespace<'_>, workload: &str) -> Result<Vec<Value>> {
    Ok(ns.list(Kind::Pod).await?.into_iter().filter(|pod| app(pod) == workload).collect())
}

fn app(pod: &Value) -> &str {
    pod.text("/metadata/labels/app")
}
