//! `rollcall up` beside a real control plane: how soon each serves, and what filling it costs.

use std::time::{Duration, Instant};

use anyhow::Result;
use rollcall_fixtures::workload;

use super::growth::MOST_GROWTH;
use super::player::play;
use super::report::{self, Target, verdict};
use super::script::Script;
use super::testbed::Contender;
use super::{Bench, manifests, medians};
use crate::api::Kind;
use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::{ControlPlane, ServerOptions};

const REST: Duration = Duration::from_secs(2);
/// Of the cluster that is compared with a real one. It has as many nodes.
pub(super) const DEPLOYMENTS: usize = 100;
pub(super) const REPLICAS: usize = 30;
const MOST_MIB: f64 = 500.0;

pub(super) async fn run(bench: &Bench) -> Result<()> {
    let started = bench.contest_without_workers(async |contender| start(bench, contender).await);
    let figures = [
        ("serving, ms", Target::AtMost(100.0)),
        ("first Deployment available, ms", Target::Any),
        ("idle memory, MiB", Target::AtMost(25.0)),
    ];
    report::print("an empty sandbox", &started.await?, figures);

    let count = bench.size(DEPLOYMENTS);
    let filled =
        bench.contest_without_workers(async |it| cost_to_fill(bench, it, count).await).await?;
    let figures = [
        ("CPU, s", Some(1.0 / 120.0)),
        ("CPU with the start, s", None),
        ("wall time, s", None),
        ("peak memory, MiB", None),
    ];
    let title =
        format!("{count} Deployments of {REPLICAS} pods become available, on {count} nodes");
    report::print(&title, &filled, figures);

    let large = async || cost_to_fill(bench, Contender::Rollcall, 10 * count).await;
    let [cpu, _, wall, peak] = medians(bench.repeats, large).await?;
    let [cpu_factor, wall_factor, peak_factor] =
        [(cpu, 0), (wall, 2), (peak, 3)].map(|(figure, index)| figure / filled.rollcall[index]);
    let growth = verdict(&format!("{MOST_GROWTH}x"), cpu_factor <= MOST_GROWTH);
    let memory = verdict(&MOST_MIB.to_string(), peak <= MOST_MIB);
    println!("\n| ten times that | rollcall | factor | target |\n| --- | --- | --- | --- |");
    println!("| CPU, s | {cpu:.2} | {cpu_factor:.1} | {growth} |");
    println!("| wall time, s | {wall:.1} | {wall_factor:.1} | |");
    println!("| peak memory, MiB | {peak:.0} | {peak_factor:.1} | {memory} |");
    Ok(())
}

pub(super) async fn launch(bench: &Bench, contender: Contender, nodes: usize) -> Result<Cluster> {
    let manager = match contender {
        Contender::Stock { .. } => Manager::Stock,
        Contender::Rollcall => Manager::Sandbox,
    };
    let server = ServerOptions { is_memory_measured: true, ..ServerOptions::default() };
    let spec = ClusterSpec { server, nodes, ..ClusterSpec::new(manager) };
    Cluster::launch(spec, &bench.binaries, Some(bench.rollcall.clone())).await
}

async fn start(bench: &Bench, contender: Contender) -> Result<[f64; 3]> {
    let began = Instant::now();
    let cluster = launch(bench, contender, 3).await?;
    let serving = cluster.plane.serving_since - began;
    let script = Script::default().deploy(&[manifests::small("web", 3)]);
    cluster.run(play(&cluster.plane.api().await?, &script.work)).await?;
    let available = began.elapsed();
    tokio::time::sleep(REST).await;
    let memory = cluster.plane.usages()?.iter().map(|(_, usage)| usage.resident_mib).sum();
    Ok([serving.as_secs_f64() * 1000.0, available.as_secs_f64() * 1000.0, memory])
}

async fn cost_to_fill(bench: &Bench, contender: Contender, count: usize) -> Result<[f64; 4]> {
    const KUBELETS: &str = "kubelets";
    let plane = launch(bench, contender, count).await?.plane;
    if matches!(contender, Contender::Stock { .. }) {
        plane.spawn(KUBELETS, plane.unlimited_rollcall(&bench.rollcall, &["kubelet"]))?;
    }
    let used = || {
        let counted = plane.usages()?.into_iter().filter(|(name, _)| *name != KUBELETS);
        anyhow::Ok(counted.fold([0.0; 2], |[cpu, peak], (_, usage)| {
            [cpu + usage.cpu_seconds, peak + usage.peak_mib]
        }))
    };
    // Once a pod has run, every program has started.
    let first = Script::default().deploy(&[workload(Kind::ReplicaSet, "first").replicas(1)]);
    plane.supervise(play(&plane.api().await?, &first.work)).await?;
    let ([before, _], began) = (used()?, Instant::now());
    fill(&plane, count).await?;
    let [cpu, peak] = used()?;
    Ok([cpu - before, cpu, began.elapsed().as_secs_f64(), peak])
}

/// Creates so many Deployments, and waits until all their pods are available.
pub(super) async fn fill(plane: &ControlPlane, count: usize) -> Result<()> {
    let all = manifests::many(count, |name| manifests::deployment(name, REPLICAS));
    let script = Script::default().create(&[manifests::config()]).deploy(&all);
    plane.supervise(play(&plane.api().await?, &script.work)).await
}
