//! `rollcall up` beside a real control plane: how soon each serves, and in how much memory.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;

use super::report::verdict;
use super::{manifests, medians};
use crate::api::{Api, Fields, Kind};
use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::{Binaries, ServerOptions};

/// Makes a Deployment with a name and a number of replicas.
type Builder = fn(&str, usize) -> rollcall_fixtures::Manifest;

const REST: Duration = Duration::from_secs(2);
pub(super) const NODES: usize = 1000;
pub(super) const DEPLOYMENTS: usize = 1000;
pub(super) const REPLICAS: usize = 30;

pub(super) async fn run(
    binaries: &Binaries,
    rollcall: &Path,
    repeats: NonZero<usize>,
) -> Result<()> {
    let real = medians(repeats, async || start(Manager::Stock, binaries, rollcall).await).await?;
    let sandbox =
        medians(repeats, async || start(Manager::Sandbox, binaries, rollcall).await).await?;
    println!(
        "\n| sandbox | real control plane | rollcall up | ratio | target |\n| --- | --- | --- | --- | --- |"
    );
    let judge = |value: f64, most: u32| verdict(&most.to_string(), value <= most.into());
    let figures = [
        ("serving, ms", Some(100)),
        ("first Deployment available, ms", None),
        ("idle memory, MiB", Some(25)),
    ];
    for ((figure, most), (real, own)) in figures.into_iter().zip(real.into_iter().zip(sandbox)) {
        let target = most.map(|most| judge(own, most)).unwrap_or_default();
        println!("| {figure} | {real:.0} | {own:.0} | 1/{:.0} | {target} |", real / own);
    }
    for (size, manifest) in
        [("small", manifests::small as Builder), ("production-size", manifests::deployment)]
    {
        let [seconds, peak] =
            medians(repeats, async || fill(binaries, rollcall, manifest).await).await?;
        let (pods, time, memory) = (DEPLOYMENTS * REPLICAS, judge(seconds, 15), judge(peak, 500));
        println!(
            "| {NODES} nodes and {pods} {size} pods available, s | | {seconds:.1} | | {time} |"
        );
        println!("| its peak memory, MiB | | {peak:.0} | | {memory} |");
    }
    Ok(())
}

async fn start(manager: Manager, binaries: &Binaries, rollcall: &Path) -> Result<[f64; 3]> {
    let began = Instant::now();
    let server = ServerOptions { is_memory_measured: true, ..ServerOptions::default() };
    let plan = ClusterSpec { server, ..ClusterSpec::new(manager) };
    let cluster = Cluster::launch(plan, binaries, Some(rollcall.to_owned())).await?;
    let serving = cluster.plane.serving_since - began;
    cluster.run(deploy(&cluster.plane.api().await?, manifests::small, 1, 3)).await?;
    let available = began.elapsed();
    tokio::time::sleep(REST).await;
    let memory = cluster.plane.usages()?.iter().map(|(_, usage)| usage.resident_mib).sum();
    Ok([serving.as_secs_f64() * 1000.0, available.as_secs_f64() * 1000.0, memory])
}

async fn fill(binaries: &Binaries, rollcall: &Path, manifest: Builder) -> Result<[f64; 2]> {
    let began = Instant::now();
    let plan = ClusterSpec { nodes: NODES, ..ClusterSpec::new(Manager::Sandbox) };
    let cluster = Cluster::launch(plan, binaries, Some(rollcall.to_owned())).await?;
    let api = cluster.plane.api().await?;
    // The production-size pods mount it.
    api.create(
        "/api/v1/namespaces/default/configmaps",
        &rollcall_fixtures::object("v1", "ConfigMap", "config"),
    )
    .await?;
    cluster.run(deploy(&api, manifest, DEPLOYMENTS, REPLICAS)).await?;
    Ok([
        began.elapsed().as_secs_f64(),
        cluster.plane.usages()?.iter().map(|(_, usage)| usage.peak_mib).sum(),
    ])
}

/// Creates Deployments, and waits until all their pods are available.
pub(super) async fn deploy(
    api: &Api,
    manifest: Builder,
    count: usize,
    replicas: usize,
) -> Result<()> {
    let list = api.get(&Kind::Deployment.everywhere()).await?;
    let mut events =
        pin!(api.watch(Kind::Deployment, list.text("/metadata/resourceVersion").parse()?).await?);
    let create = async {
        for index in 0..count {
            api.create(
                &Kind::Deployment.collection("default"),
                &manifest(&format!("app-{index}"), replicas),
            )
            .await?;
        }
        anyhow::Ok(())
    };
    let wait = async {
        let mut available = HashSet::new();
        while available.len() < count {
            let event = events.try_next().await?.context("the watch ended")?;
            if event["object"]["status"]["availableReplicas"] == replicas {
                available.insert(event.text("/object/metadata/name").to_owned());
            }
        }
        Ok(())
    };
    tokio::try_join!(create, wait).map(drop)
}
