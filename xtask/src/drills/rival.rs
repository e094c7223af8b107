//! Stock's workload controllers left on by mistake, and writers that must not be taken for them.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rollcall_fixtures::{job, list};
use serde_json::json;

use super::managers;
use super::managers::Rollcall;
use super::workloads::{KINDS, WorkloadGroup, canary, complete, is_observed};
use crate::api::{Fields, Kind};
use crate::control_plane::Process;
use crate::e2e::namespace::{Namespace, becomes, is, name};
use crate::wait::{TIMEOUT, eventually};

const WARNING: &str = "kube-controller-manager is also running this";
const CONTESTED: &str = "rollcall_contested_objects";
/// How long rollcall leaves a kind alone after stock's last write.
const YIELD: Duration = Duration::from_secs(60);

pub(super) async fn stock_is_reported_and_left_alone(ns: &Namespace<'_>) -> Result<()> {
    let (mut stock, copy) = (managers::stock(ns, &[])?, Rollcall::leader(ns).await?);
    let group = WorkloadGroup::create(ns, "shared").await?;
    // Stock shows only when it is the first to write a status, so the edits go on until it has been.
    let (mut edits, mut last_edit) = (0, Instant::now());
    eventually("an event on each kind", TIMEOUT * 3, async || {
        (edits, last_edit) = (edits + 1, Instant::now());
        group.patch_all(json!({"spec": {"minReadySeconds": edits % 2}})).await?;
        group.complete().await?;
        let reported = reported(ns).await?;
        ensure!(
            KINDS.iter().all(|kind| reported.contains(&group.name(*kind))),
            "only {reported:?}"
        );
        Ok(())
    })
    .await?;
    println!("        stock was reported on all four kinds after {edits} edits");
    for (kind, queue) in
        KINDS.into_iter().zip(["deployment", "daemonset", "replicaset", "replicationmanager"])
    {
        ensure!(copy.has_said(&format!("{WARNING} {kind},"))?, "the log has nothing on the {kind}");
        let series = format!("{CONTESTED}{{name=\"{queue}\"}}");
        becomes(&series, async || Ok(copy.metric(&series).await? >= 1.0), true).await?;
    }

    stock.terminate().await?;
    group.set_image("app:2").await?;
    // No kind is left for a workload that would show that rollcall has seen the edits.
    tokio::time::sleep(Duration::from_secs(2)).await;
    for kind in KINDS {
        let was_run = is_observed(&ns.get(kind, &group.name(kind)).await?);
        ensure!(!was_run || last_edit.elapsed() > YIELD, "rollcall did not leave the {kind} alone");
    }
    eventually("rollcall to take them back", YIELD + TIMEOUT, async || {
        is(CONTESTED, copy.metric(CONTESTED).await?, 0.0)
    })
    .await?;
    group.complete().await
}

pub(super) async fn stock_under_another_name_has_its_jobs_run_once(
    ns: &Namespace<'_>,
) -> Result<()> {
    const JOBS: usize = 8;
    let plane = &ns.cluster.plane;
    plane.grant_opt_in_role().await?;
    // As where it is built into another program, whose name it then writes under.
    let mut command = plane.stock(&["job"]);
    command.arg0("a-distribution");
    let _stock = Process::spawn("stock-workloads", command, plane.logs())?;
    let run = async |name: &str| {
        ns.apply(&job(name).completions(1, 2)).await?;
        ns.kubectl(&format!("wait job/{name} --for=condition=Complete --timeout=120s")).await
    };
    run("by-stock-alone").await?;
    let copy = Rollcall::with_flags(ns, &["--controllers=job"]).await?;
    copy.until_leading().await?;

    // Stock shows only when it makes a pod, and rollcall may be the quicker.
    let mut names = (0..).map(|number| format!("shared-{number}"));
    eventually("stock to be seen", TIMEOUT * 2, async || {
        run(&names.next().unwrap_or_default()).await?;
        is("the warning", copy.has_said(WARNING)?, true)
    })
    .await?;
    let before = ns.pod_names().await?;
    let jobs = (0..JOBS).map(|number| job(&format!("later-{number}")).completions(1, 2));
    ns.apply(&list(jobs)).await?;
    ns.kubectl("wait jobs --all --for=condition=Complete --timeout=120s").await?;
    let pods = ns.list(Kind::Pod).await?;
    let later = pods.iter().filter(|pod| !before.contains(name(pod)));
    let makers: Vec<_> = later.map(|pod| pod.text("/metadata/managedFields/0/manager")).collect();
    is("the makers of the later pods", makers, ["a-distribution"; JOBS])
}

pub(super) async fn users_and_the_garbage_collector_are_none(ns: &Namespace<'_>) -> Result<()> {
    let mut stock = managers::stock(ns, &[])?;
    let group = WorkloadGroup::create(ns, "ours").await?;
    group.complete().await?;
    stock.terminate().await?;
    let set = group.name(Kind::ReplicaSet);
    let mut saved = ns.get(Kind::ReplicaSet, &set).await?;
    let copy = Rollcall::leader(ns).await?;

    group.set_image("app:2").await?;
    group.complete().await?;
    // The saved copy brings back the record of stock's last status write.
    saved["metadata"]["resourceVersion"].take();
    ns.submit("replace", &saved).await?;
    for kind in KINDS {
        let object = format!("{kind}/{}", group.name(kind));
        ns.kubectl(&format!("annotate {object} by=user")).await?;
        let patch = json!({"status": {"observedGeneration": 0}});
        ns.kubectl(&format!("patch {object} --subresource=status --type=merge --patch={patch}"))
            .await?;
    }
    group.complete().await?;

    // The garbage collector writes under stock's name, to owners and dependents alike.
    let everything = KINDS.map(|kind| format!("{kind}/{}", group.name(kind))).join(" ");
    ns.kubectl(&format!("delete {everything} --cascade=orphan")).await?;
    WorkloadGroup::create(ns, group.prefix).await?;
    complete(ns, Kind::Deployment, &group.name(Kind::Deployment)).await?;
    ns.kubectl(&format!("delete {everything} --cascade=foreground")).await?;
    canary(ns, "last").await?;
    is_not_reported(ns, &copy).await
}

pub(super) async fn is_not_reported(ns: &Namespace<'_>, copy: &Rollcall) -> Result<()> {
    is("the warning in the log", copy.messages()?.iter().find(|it| it.contains(WARNING)), None)?;
    is("objects with a CompetingManager event", reported(ns).await?, BTreeSet::new())?;
    becomes(CONTESTED, async || copy.metric(CONTESTED).await, 0.0).await
}

async fn reported(ns: &Namespace<'_>) -> Result<BTreeSet<String>> {
    let events = ns.list(Kind::Event).await?;
    let warnings =
        events.iter().filter(|it| it["reason"] == "CompetingManager" && it["type"] == "Warning");
    Ok(warnings.map(|it| it.text("/involvedObject/name").to_owned()).collect())
}
