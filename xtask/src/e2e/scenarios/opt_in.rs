//! StatefulSets, Jobs and disruption budgets under kubectl.

use anyhow::{Context, Result, ensure};
use rollcall_fixtures::{job, stateful_set};
use serde_json::json;

use crate::api::{Fields, Kind};
use crate::e2e::namespace::{Namespace, becomes, is};

pub(super) async fn a_stateful_set_rolls_and_undoes(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&stateful_set("db").replicas(3)).await?;
    ns.rolled_out("statefulset/db").await?;
    for (command, image) in
        [("set image statefulset/db main=app:2", "app:2"), ("rollout undo statefulset/db", "app:1")]
    {
        ns.kubectl(command).await?;
        ns.rolled_out("statefulset/db").await?;
        becomes("images", async || ns.images().await, [image; 3]).await?;
    }
    is("history", ns.history("statefulset/db").await?, ["2 <none>", "3 <none>"])
}

pub(super) async fn a_job_completes_and_expires(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&job("task").completions(3, 2)).await?;
    ns.kubectl("wait job/task --for=condition=Complete --timeout=120s").await?;
    is("successes", ns.get(Kind::Job, "task").await?.number("/status/succeeded"), 3)?;
    is("pods", ns.list(Kind::Pod).await?.len(), 3)?;
    ns.patch(Kind::Job, "task", json!({"spec": {"ttlSecondsAfterFinished": 0}})).await?;
    becomes(
        "Jobs and pods",
        async || Ok(ns.list(Kind::Job).await?.len() + ns.list(Kind::Pod).await?.len()),
        0,
    )
    .await
}

pub(super) async fn a_drain_waits_for_the_budget(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&stateful_set("drained").replicas(1)).await?;
    ns.rolled_out("statefulset/drained").await?;
    ns.kubectl("create pdb guard --selector=app=drained --min-available=1").await?;
    let node = async || {
        anyhow::Ok(ns.get(Kind::Pod, "drained-0").await?.text("/spec/nodeName").to_owned())
    };
    let first = node().await?;
    let drain = format!("drain {first} --pod-selector=app=drained --timeout=2s");
    let refusal = ns.kubectl(&drain).await.err().context("the budget was broken")?.to_string();
    ensure!(refusal.contains("would violate the pod's disruption budget"), "{refusal}");
    ns.kubectl("scale statefulset/drained --replicas=2").await?;
    ns.kubectl("wait pdb/guard --for=condition=DisruptionAllowed").await?;
    ns.kubectl(&drain.replace("2s", "60s")).await?;
    ns.rolled_out("statefulset/drained").await?;
    ensure!(node().await? != first, "the pod is still on {first}");
    ns.kubectl(&format!("uncordon {first}")).await.map(drop)
}
