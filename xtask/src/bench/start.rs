//! What a manager costs when it starts, and when it has nothing to do.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::arena::{Arena, Contender, Limit};
use super::{Bench, Report, manifests};
use crate::api::Kind;

const DEPLOYMENTS: usize = 1000;
const REPLICAS: usize = 30;
/// Where the Deployment goes that is made just before each start.
const LATECOMERS: &str = "latecomers";

pub(super) async fn on_a_full_cluster(
    bench: &Bench,
    namespaces: usize,
    report: &mut Report,
) -> Result<()> {
    let arena = Arena::new(bench, DEPLOYMENTS.try_into()?).await?;
    fill(&arena, namespaces).await?;
    let mut names = (0..).map(|number| format!("late-{number}"));
    let outcome = bench.contest(bench.repeats.get(), async |contender| {
        let late = manifests::within(
            LATECOMERS,
            manifests::deployment(&names.next().unwrap_or_default(), 3),
        );
        arena.create_all(Kind::Deployment, [late].into_iter()).await?;
        let (since, mut manager) = (Timestamp::now(), None);
        let start = async { arena.start(contender, Limit::Lifted).map(|it| manager = Some(it)) };
        let available = arena.until_rolled_out(Kind::Deployment, 1, start).await?;
        let Some(manager) = &mut manager else { anyhow::bail!("nothing was started") };
        let usage = manager.once_quiet().await?;
        let needless =
            arena.writes_since(since)?.iter().filter(|it| it.namespace != LATECOMERS).count();
        Ok([
            available.as_secs_f64(),
            usage.cpu_seconds,
            usage.resident_mib,
            usage.peak_mib,
            needless as f64,
        ])
    });
    let outcome = outcome.await?;
    let target = |ratio: f64| Some(ratio).filter(|_| namespaces == 1);
    let place =
        if namespaces == 1 { "1 namespace".to_owned() } else { format!("{namespaces} namespaces") };
    report.add(
        &format!("start on 30,000 pods in {place}"),
        &outcome,
        [
            ("a new Deployment is available, s", target(0.2)),
            ("CPU until quiet, s", target(0.1)),
            ("memory at rest, MiB", target(0.05)),
            ("peak memory, MiB", target(0.05)),
            ("writes to settled objects", None),
        ],
    );
    Ok(())
}

pub(super) async fn on_an_empty_cluster(bench: &Bench, report: &mut Report) -> Result<()> {
    let arena = Arena::new(bench, 0).await?;
    let outcome = bench.contest(bench.repeats.get(), async |contender| {
        Ok([arena.start(contender, Limit::Lifted)?.once_quiet().await?.resident_mib])
    });
    report.add("idle", &outcome.await?, [("memory, MiB", Some(0.2))]);
    Ok(())
}

async fn fill(arena: &Arena<'_>, namespaces: usize) -> Result<()> {
    eprintln!("making {} pods, which takes minutes", DEPLOYMENTS * REPLICAS);
    for name in (0..namespaces).map(|index| format!("team-{index}")).chain([LATECOMERS.to_owned()])
    {
        arena.add_namespace(&name).await?;
    }
    let deployments = (0..DEPLOYMENTS).map(|index| {
        let mut deployment = manifests::deployment(&format!("app-{index}"), REPLICAS);
        // That spares the server a binding for each pod.
        deployment["spec"]["template"]["spec"]["nodeName"] = json!(format!("node-{index}"));
        manifests::within(&format!("team-{}", index % namespaces), deployment)
    });
    let mut manager = arena.start(Contender::Rollcall, Limit::Lifted)?;
    arena
        .until_rolled_out(
            Kind::Deployment,
            DEPLOYMENTS,
            arena.create_all(Kind::Deployment, deployments),
        )
        .await?;
    manager.once_quiet().await.map(drop)
}
