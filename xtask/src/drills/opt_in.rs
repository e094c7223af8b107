//! Handing StatefulSets, Jobs, CronJobs and disruption budgets from one manager to the other.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rollcall_fixtures::{job, stateful_set};
use serde_json::json;

use super::managers::Rollcall;
use super::workloads::{
    AWKWARD_TEXT, RUN_SECONDS, complete, end_pod, gated, identity, make_overdue,
};
use crate::api::{Fields, Kind};
use crate::control_plane::{OPT_IN_CONTROLLERS, Process};
use crate::e2e::namespace::{Namespace, becomes, image, is, name};

/// Stock starts the work, and then they take turns.
pub(super) async fn hand_over_there_and_back(ns: &Namespace<'_>) -> Result<()> {
    let plane = &ns.cluster.plane;
    plane.grant_opt_in_role().await?;
    let stock =
        || Process::spawn("stock-workloads", plane.stock(&OPT_IN_CONTROLLERS), plane.logs());
    let mut first = stock()?;
    create(ns).await?;
    let before = begin_round(ns, "app:2").await?;
    first.terminate().await?;

    let controllers = format!("--controllers={}", OPT_IN_CONTROLLERS.join(","));
    let copy = Rollcall::with_flags(ns, &[&controllers]).await?;
    end_round(ns, &before, 2).await?;
    let before = begin_round(ns, "app:3").await?;
    ensure!(!copy.has_said("also running")?, "stock's earlier work was taken for a rival's");
    copy.stop().await?;

    let _last = stock()?;
    end_round(ns, &before, 4).await?;
    ns.kubectl("wait job/task --for=condition=Complete --timeout=60s").await?;
    is("failures", ns.get(Kind::Job, "task").await?.number("/status/failed"), 0)?;
    is("Jobs, with the one run", ns.list(Kind::Job).await?.len(), 2)
}

async fn create(ns: &Namespace<'_>) -> Result<()> {
    for name in ["resting", "rolling"] {
        let set = gated(stateful_set(name).replicas(3));
        ns.apply(&set.container(json!({"args": [AWKWARD_TEXT]}))).await?;
        complete(ns, Kind::StatefulSet, name).await?;
    }
    ns.apply(&job("task").completions(4, 2).pod_annotation(RUN_SECONDS, "9999")).await?;
    ns.kubectl("create pdb guard --selector=app=resting --max-unavailable=1").await?;
    // Its run of this year is overdue.
    ns.kubectl("create cronjob yearly --image=app:1 --schedule=@yearly").await?;
    make_overdue(ns, "yearly").await?;
    ns.kubectl("wait cronjob/yearly --for=jsonpath={.status.lastSuccessfulTime} --timeout=60s")
        .await
        .map(drop)
}

/// Leaves a rollout under way and two pods of the Job running, and returns what must outlast that.
async fn begin_round(ns: &Namespace<'_>, new_image: &str) -> Result<BTreeSet<String>> {
    ns.kubectl(&format!("set image statefulset/rolling main={new_image}")).await?;
    let top = async || Ok(image(&ns.get(Kind::Pod, "rolling-2").await?).to_owned());
    becomes("the image of the last pod", top, new_image).await?;
    becomes("active pods", async || ns.number(Kind::Job, "task", "/status/active").await, 2)
        .await?;
    lasting(ns).await
}

async fn end_round(ns: &Namespace<'_>, before: &BTreeSet<String>, successes: i64) -> Result<()> {
    complete(ns, Kind::StatefulSet, "rolling").await?;
    is("what was there", &lasting(ns).await?, before)?;
    for pod in ns.live_pods().await?.iter().filter(|pod| name(pod).starts_with("task")) {
        end_pod(ns, pod).await?;
    }
    becomes(
        "successes",
        async || ns.number(Kind::Job, "task", "/status/succeeded").await,
        successes,
    )
    .await?;
    let budget = ns.get(Kind::PodDisruptionBudget, "guard").await?;
    is("the budget", budget.number("/status/disruptionsAllowed"), 1)
}

/// Every revision and Job, and every pod but the two that the rollout is yet to replace.
async fn lasting(ns: &Namespace<'_>) -> Result<BTreeSet<String>> {
    let all = [
        ns.list(Kind::Pod).await?,
        ns.list(Kind::ControllerRevision).await?,
        ns.list(Kind::Job).await?,
    ]
    .concat();
    let kept = all.iter().filter(|it| !["rolling-0", "rolling-1"].contains(&name(it)));
    Ok(kept.map(|object| format!("{} {}", identity(object), object["revision"])).collect())
}
