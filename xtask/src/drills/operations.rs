//! Living beside stock, being monitored, and being asked for too much.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rollcall_fixtures::workload;
use serde_json::json;

use super::managers;
use super::managers::Rollcall;
use super::workloads::{WorkloadGroup, canary};
use crate::api::{Fields, Kind};
use crate::control_plane::usage::Usage;
use crate::control_plane::{OPT_IN_CONTROLLERS, WORKLOAD_CONTROLLERS, free_ports};
use crate::e2e::namespace::{Namespace, becomes, is};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
/// Full lanes of connections and the largest batches of pods take about half of this.
const MOST_GROWTH_MIB: f64 = 32.0;

pub(super) async fn metrics_are_named_as_stocks_and_its_lease_is_untouched(
    ns: &Namespace<'_>,
) -> Result<()> {
    let [port, ..] = free_ports()?;
    let flags = [
        &*format!("--secure-port={port}"),
        "--bind-address=127.0.0.1",
        "--authorization-always-allow-paths=/metrics",
        "--leader-elect=true",
        "--leader-elect-lease-duration=180s",
        "--leader-elect-renew-deadline=150s",
    ];
    let all = format!(
        "--controllers={}",
        [&WORKLOAD_CONTROLLERS[..], &OPT_IN_CONTROLLERS].concat().join(",")
    );
    let _stock = managers::stock(ns, &[&flags[..], &[&all]].concat())?;
    WorkloadGroup::create(ns, "web").await?.complete().await?;
    let stocks_lease = async || ns.api.get(&format!("{LEASES}/kube-controller-manager")).await;
    let before = stocks_lease().await?;

    ns.cluster.plane.grant_opt_in_role().await?;
    let copy = Rollcall::with_flags(ns, &[&all]).await?;
    becomes("the queues' metrics", async || copy.metric("workqueue_depth").await, 0.0).await?;
    let ours = series(&copy.page("/metrics").await?.1);
    let scrape =
        format!("get --raw=/metrics --server=https://127.0.0.1:{port} --insecure-skip-tls-verify");
    let stocks = series(&ns.kubectl(&scrape).await?);
    let (own, shared): (Vec<_>, Vec<_>) = ours.iter().partition(|it| it.starts_with("rollcall_"));
    let unknown: Vec<_> = shared.iter().filter(|it| !stocks.contains(**it)).collect();
    ensure!(unknown.is_empty(), "stock has none of {unknown:#?}");
    is(
        "shapes of series, stock's and rollcall's own",
        [shared.len(), own.len()],
        [11 * 11 + 5 + 7, 11 + 1],
    )?;

    let holder = async || {
        Ok(ns.api.get(&format!("{LEASES}/rollcall")).await?.text("/spec/holderIdentity").len())
    };
    ensure!(holder().await? > 0, "nobody holds the Lease rollcall");
    copy.stop().await?;
    becomes("the Lease rollcall to be free", holder, 0).await?;
    let after = stocks_lease().await?;
    for field in ["holderIdentity", "acquireTime", "leaseTransitions"] {
        is(field, &after["spec"][field], &before["spec"][field])?;
    }
    is("writers of stock's Lease", after.items("/metadata/managedFields").len(), 1)
}

/// Each series by its name and its labels' names, and the name of its queue if it has one.
fn series(page: &str) -> BTreeSet<String> {
    let shape = |line: &str| {
        let Some((name, labels)) = line.split_once('{') else {
            return Some(line.split_once(' ')?.0.to_owned());
        };
        let labels = labels.rsplit_once('}')?.0.split(',').filter_map(|label| {
            match label.split_once('=')? {
                ("name", _) if !name.starts_with("leader_election") => Some(label),
                (key, _) => Some(key),
            }
        });
        Some(format!("{name} {:?}", labels.collect::<BTreeSet<_>>()))
    };
    page.lines().filter(|line| !line.starts_with('#')).filter_map(shape).collect()
}

pub(super) async fn two_billion_replicas_cost_nothing(ns: &Namespace<'_>) -> Result<()> {
    let copy = Rollcall::leader(ns).await?;
    let limited = Namespace::create(ns.cluster, "limited").await?;
    let other = Namespace::create(ns.cluster, "other").await?;
    limited.kubectl("create quota pods --hard=pods=10").await?;
    limited.kubectl("wait quota/pods --for=jsonpath={.status.used.pods}=0 --timeout=90s").await?;
    canary(&other, "before").await?;
    let before = Usage::of(copy.process.id())?;

    for (namespace, suffix, pods) in [(&limited, "limited", 10), (ns, "unlimited", 500)] {
        for kind in [Kind::Deployment, Kind::ReplicaSet, Kind::ReplicationController] {
            let huge =
                workload(kind, &format!("huge-{kind}").to_lowercase()).replicas(2_000_000_000);
            // The scheduler and the kubelets are not under test.
            namespace.apply(&huge.pod_spec(json!({"schedulerName": "none"}))).await?;
        }
        becomes("its pods", async || Ok(namespace.pod_names().await?.len() >= pods), true).await?;
        canary(&other, suffix).await?;
        let growth = Usage::of(copy.process.id())?.peak_mib - before.peak_mib;
        println!(
            "        {suffix} by quota, peak memory grew by {growth:.1} MiB from {:.1}",
            before.peak_mib
        );
        ensure!(growth < MOST_GROWTH_MIB, "memory grew by {growth:.1} MiB");
    }
    copy.stop().await
}
