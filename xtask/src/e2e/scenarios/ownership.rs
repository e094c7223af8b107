//! Owner references, as stock's garbage collector acts on them.

use std::collections::BTreeSet;

use anyhow::Result;
use rollcall_fixtures::{daemon_set, deployment, list, workload};

use crate::api::{Fields, Kind};
use crate::e2e::NODES;
use crate::e2e::namespace::{Namespace, becomes, is, name};

const WORKLOADS: &str = "deployment/web daemonset/agent replicationcontroller/legacy";
const DEPENDENTS: [Kind; 3] = [Kind::ReplicaSet, Kind::ControllerRevision, Kind::Pod];

pub(super) async fn deletion_cascades(ns: &Namespace<'_>) -> Result<()> {
    for cascade in ["background", "foreground"] {
        apply_all(ns).await?;
        ns.kubectl(&format!("delete {WORKLOADS} --cascade={cascade} --timeout=60s")).await?;
        let left = async || dependents(ns).await;
        becomes(&format!("a {cascade} deletion"), left, BTreeSet::new()).await?;
    }
    Ok(())
}

pub(super) async fn orphans_are_adopted_again(ns: &Namespace<'_>) -> Result<()> {
    apply_all(ns).await?;
    let before = dependents(ns).await?;

    ns.kubectl(&format!("delete {WORKLOADS} --cascade=orphan --timeout=60s")).await?;
    let owners: BTreeSet<_> = dependents(ns).await?.into_iter().map(|(_, owner)| owner).collect();
    is("owners after orphaning", Vec::from_iter(owners), ["", "ReplicaSet"])?;

    apply_all(ns).await?;
    becomes("the same objects under new owners", async || dependents(ns).await, before).await
}

async fn apply_all(ns: &Namespace<'_>) -> Result<()> {
    let items = [
        deployment("web").replicas(2),
        daemon_set("agent"),
        workload(Kind::ReplicationController, "legacy").replicas(2),
    ];
    ns.apply(&list(items)).await?;
    ns.rolled_out("deployment/web").await?;
    ns.rolled_out("daemonset/agent").await?;
    becomes("all pods", async || Ok(ns.pod_names().await?.len()), 2 + NODES + 2).await
}

/// The name of every dependent, with the kind of its owner.
async fn dependents(ns: &Namespace<'_>) -> Result<BTreeSet<(String, String)>> {
    let mut found = BTreeSet::new();
    for kind in DEPENDENTS {
        for object in ns.list(kind).await? {
            let owner = object.text("/metadata/ownerReferences/0/kind");
            found.insert((name(&object).to_owned(), owner.to_owned()));
        }
    }
    Ok(found)
}
