//! What a rollout costs. Each run rolls the same workloads on to another template.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use rollcall_fixtures::Manifest;
use serde_json::json;

use super::testbed::{Limit, Testbed};
use super::{Bench, Outcome, manifests, report};
use crate::api::{Fields, Kind};

const NAMESPACE: &str = "bench";

pub(super) async fn deployments(bench: &Bench, limit: Limit) -> Result<()> {
    let count = bench.size(100);
    let workloads = manifests::many(count, |name| manifests::deployment(name, 10));
    let outcome = roll(bench, Kind::Deployment, workloads, count, limit).await?;
    let (proviso, targets) = match limit {
        Limit::Lifted => ("", [Some(0.7), Some(0.125), Some(0.7)]),
        Limit::Default => (", at the default rate limits", [None; 3]),
    };
    report::print(
        &format!("roll {count} Deployments of 10 pods{proviso}"),
        &outcome,
        figures(targets),
    );
    Ok(())
}

pub(super) async fn daemon_set(bench: &Bench) -> Result<()> {
    let set = manifests::workload(Kind::DaemonSet, "agent").unavailable(10);
    let nodes = bench.size(2000);
    let outcome = roll(bench, Kind::DaemonSet, vec![set], nodes, Limit::Lifted).await?;
    report::print(
        &format!("roll a DaemonSet over {nodes} nodes, 10 at a time"),
        &outcome,
        figures([Some(0.55), Some(0.045), None]),
    );
    Ok(())
}

fn figures([wall, cpu, writes]: [Option<f64>; 3]) -> [(&'static str, Option<f64>); 4] {
    [
        ("wall time, s", wall),
        ("CPU, s", cpu),
        ("API writes", writes),
        ("CPU of the servers and nodes, s", None),
    ]
}

async fn roll(
    bench: &Bench,
    kind: Kind,
    workloads: Vec<Manifest>,
    nodes: usize,
    limit: Limit,
) -> Result<Outcome<4>> {
    eprintln!("making {nodes} nodes, and the pods to roll");
    let testbed = Testbed::new(bench, nodes).await?;
    bring_up(&testbed, kind, &workloads).await?;
    let (repeats, mut number) = (if limit == Limit::Lifted { bench.repeats.get() } else { 1 }, 0);
    let job = async |contender| {
        // So that every run finds the same history.
        forget_idle_sets(&testbed).await?;
        let mut manager = testbed.start(contender, limit)?;
        let before = manager.once_quiet().await?;
        let (since, others_before) = (Timestamp::now(), testbed.others_cpu()?);
        number += 1;
        let wall = release(&testbed, kind, &workloads, number).await?;
        let (writes, mut by_resource) =
            (testbed.writes_since(since).await?, BTreeMap::<_, u32>::new());
        let cpu = manager.usage()?.cpu_seconds - before.cpu_seconds;
        writes.iter().for_each(|call| *by_resource.entry(&call.resource).or_default() += 1);
        eprintln!("  writes: {by_resource:?}");
        Ok([wall.as_secs_f64(), cpu, writes.len() as f64, testbed.others_cpu()? - others_before])
    };
    bench.contest(repeats, job).await
}

/// Has rollcall make the starting state.
pub(super) async fn bring_up(
    testbed: &Testbed<'_>,
    kind: Kind,
    workloads: &[Manifest],
) -> Result<()> {
    testbed.add_namespace(NAMESPACE).await?;
    let mut manager = testbed.start_unmeasured()?;
    let placed = workloads.iter().map(|workload| workload.clone().namespace(NAMESPACE).json);
    testbed
        .until_rolled_out(kind, NAMESPACE, workloads.len(), testbed.create_all(kind, placed))
        .await?;
    manager.once_quiet().await.map(drop)
}

/// Gives each workload a new template, and returns how long it takes until all have rolled out.
pub(super) async fn release(
    testbed: &Testbed<'_>,
    kind: Kind,
    workloads: &[Manifest],
    number: u32,
) -> Result<Duration> {
    let annotations = json!({"release": number.to_string()});
    let patch = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
    let edit = async |workload: &Manifest| {
        let path = kind.object(NAMESPACE, workload.text("/metadata/name"));
        testbed.api.patch(&path, &patch).await.map(drop)
    };
    let edits = stream::iter(workloads).map(edit).buffer_unordered(8).try_collect();
    testbed.until_rolled_out(kind, NAMESPACE, workloads.len(), edits).await
}

pub(super) async fn forget_idle_sets(testbed: &Testbed<'_>) -> Result<()> {
    let sets = testbed.api.get(&Kind::ReplicaSet.collection(NAMESPACE)).await?;
    for set in sets.items("/items").iter().filter(|set| set.number("/spec/replicas") == 0) {
        testbed
            .api
            .delete(&Kind::ReplicaSet.object(NAMESPACE, set.text("/metadata/name")), &json!({}))
            .await?;
    }
    Ok(())
}
