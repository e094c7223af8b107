//! What a manager costs when it starts, and when it has nothing to do.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::testbed::{Contender, Limit, Testbed};
use super::{Bench, manifests, report};
use crate::api::Kind;

const DEPLOYMENTS: usize = 1000;
const REPLICAS: usize = 30;
const TEAMS: &str = "team-";

/// Go collects an idle heap every 2 minutes, and then gives the memory back by degrees.
const COLLECTION: std::time::Duration = std::time::Duration::from_secs(180);

pub(super) async fn on_a_full_cluster(bench: &Bench, namespaces: usize) -> Result<()> {
    let deployments = bench.size(DEPLOYMENTS);
    let testbed = Testbed::new(bench, deployments).await?;
    fill(&testbed, deployments, namespaces).await?;
    // The wait for Go's collector is long, so memory is judged in one of the two jobs only.
    let is_memory_judged = namespaces == 1;
    let (mut starts, mut most_needless) = (0, [0.0_f64; 2]);
    let mut stock_at_rest = None;
    let outcome = bench.contest(bench.repeats.get(), async |contender| {
        // In a namespace of its own, so that every write elsewhere is to a settled object.
        starts += 1;
        let namespace = format!("late-{starts}-comer");
        testbed.add_namespace(&namespace).await?;
        let late = manifests::deployment("late", 3).namespace(&namespace).json;
        testbed.create_all(Kind::Deployment, [late].into_iter()).await?;
        let (since, mut manager) = (Timestamp::now(), None);
        let start = async {
            testbed.start(contender, Limit::Lifted).map(|started| manager = Some(started))
        };
        let available = testbed.until_rolled_out(Kind::Deployment, &namespace, 1, start).await?;
        let Some(manager) = &mut manager else { anyhow::bail!("nothing was started") };
        let cpu = manager.once_quiet().await?.cpu_seconds;
        let writes = testbed.writes_since(since).await?;
        let needless = writes.iter().filter(|write| write.namespace != namespace).count() as f64;
        let most = &mut most_needless[usize::from(matches!(contender, Contender::Rollcall))];
        *most = most.max(needless);
        let at_rest = manager.usage()?;
        if is_memory_judged
            && matches!(contender, Contender::Stock { .. })
            && stock_at_rest.is_none()
        {
            tokio::time::sleep(COLLECTION.div_f64(bench.shrink.get() as f64)).await;
            stock_at_rest = Some(manager.usage()?.resident_mib);
        }
        Ok([available.as_secs_f64(), cpu, at_rest.resident_mib, at_rest.peak_mib, needless])
    });
    let mut outcome = outcome.await?;
    // One such write is a fault, which a median would hide.
    outcome.rollcall[4] = most_needless[1];
    if let Some(figures) = &mut outcome.stock {
        figures[2] = stock_at_rest.map_or(figures[2], |at_rest| figures[2].min(at_rest));
        figures[4] = most_needless[0];
    }
    let target = |ratio: f64| Some(ratio).filter(|_| namespaces == 1);
    let place =
        if namespaces == 1 { "1 namespace".to_owned() } else { format!("{namespaces} namespaces") };
    report::print(
        &format!("start on {} pods in {place}", deployments * REPLICAS),
        &outcome,
        [
            ("a new Deployment is available, s", target(0.2)),
            ("CPU until quiet, s", Some(0.1)),
            (
                if is_memory_judged { "memory at rest, MiB" } else { "memory once quiet, MiB" },
                target(0.04),
            ),
            ("peak memory, MiB", target(0.05)),
            ("writes to settled objects, in the worst run", Some(0.0)),
        ],
    );
    Ok(())
}

pub(super) async fn on_an_empty_cluster(bench: &Bench) -> Result<()> {
    let testbed = Testbed::new(bench, 0).await?;
    let outcome = bench.contest(bench.repeats.get(), async |contender| {
        Ok([testbed.start(contender, Limit::Lifted)?.once_quiet().await?.resident_mib])
    });
    report::print("idle", &outcome.await?, [("memory, MiB", Some(0.2))]);
    Ok(())
}

async fn fill(testbed: &Testbed<'_>, count: usize, namespaces: usize) -> Result<()> {
    eprintln!("making {} pods, which takes minutes", count * REPLICAS);
    for name in (0..namespaces).map(|index| format!("{TEAMS}{index}")) {
        testbed.add_namespace(&name).await?;
    }
    let deployments = (0..count).map(|index| {
        let deployment = manifests::deployment(&format!("app-{index}"), REPLICAS);
        // That spares the server a binding for each pod.
        let deployment = deployment.pod_spec(json!({"nodeName": format!("node-{index}")}));
        deployment.namespace(&format!("{TEAMS}{}", index % namespaces)).json
    });
    let mut manager = testbed.start_unmeasured()?;
    testbed
        .until_rolled_out(
            Kind::Deployment,
            TEAMS,
            count,
            testbed.create_all(Kind::Deployment, deployments),
        )
        .await?;
    manager.once_quiet().await.map(drop)
}
