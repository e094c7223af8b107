//! Handing a cluster from one manager to the other, with workloads at rest and in mid-rollout.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::managers::Rollcall;
use super::workloads::{KINDS, WorkloadGroup, identity};
use super::{managers, rival};
use crate::api::{Fields, Kind};
use crate::control_plane::Process;
use crate::e2e::namespace::{Namespace, REVISION, becomes, changes, image, is, name};

enum ActiveManager {
    Stock(Process),
    Rollcall(Rollcall),
}

pub(super) async fn from_stock_and_back(ns: &Namespace<'_>) -> Result<()> {
    there_and_back(ns, ActiveManager::Stock(managers::stock(ns, &[])?)).await
}

pub(super) async fn to_stock_and_back(ns: &Namespace<'_>) -> Result<()> {
    there_and_back(ns, ActiveManager::Rollcall(Rollcall::leader(ns).await?)).await
}

async fn there_and_back(ns: &Namespace<'_>, mut in_charge: ActiveManager) -> Result<()> {
    let (resting, rolling) =
        (WorkloadGroup::create(ns, "resting").await?, WorkloadGroup::create(ns, "rolling").await?);
    resting.complete().await?;
    resting.set_image("app:with-history").await?;
    resting.complete().await?;
    rolling.complete().await?;
    let resting_pods = async || pods(ns, |pod| name(pod).starts_with(resting.prefix)).await;
    let pods_at_rest = resting_pods().await?;

    for (new_image, min_ready_seconds) in [("app:2", 1), ("app:3", 0)] {
        rolling.set_image(new_image).await?;
        for kind in KINDS {
            let images = async || {
                let mut own = ns.live_pods().await?;
                own.retain(|pod| name(pod).starts_with(&rolling.name(kind)));
                Ok([true, false]
                    .map(|is_new| own.iter().any(|pod| (image(pod) == new_image) == is_new)))
            };
            becomes("both new and old pods", images, [true; 2]).await?;
        }
        let new_pods = async || pods(ns, |pod| image(pod) == new_image).await;
        let (early_pods, revisions_before) = (new_pods().await?, revisions(ns).await?);

        in_charge = hand_over(ns, in_charge).await?;
        rolling.complete().await?;
        // A new generation, once observed, shows that the manager has judged these too.
        resting.patch_all(json!({"spec": {"minReadySeconds": min_ready_seconds}})).await?;
        resting.complete().await?;

        is("pods changed at rest", changes(&pods_at_rest, &resting_pods().await?), [""; 0])?;
        is("revisions changed", changes(&revisions_before, &revisions(ns).await?), [""; 0])?;
        let final_pods = new_pods().await?;
        ensure!(
            early_pods.is_subset(&final_pods),
            "of {early_pods:?}, some are not in {final_pods:?}"
        );
        // Three each of the Deployment and the DaemonSet, and one each of the others.
        is("pods of the new image", final_pods.len(), 8)?;
        if let ActiveManager::Rollcall(copy) = &in_charge {
            rival::is_not_reported(ns, copy).await?;
        }
    }
    Ok(())
}

async fn hand_over(ns: &Namespace<'_>, from: ActiveManager) -> Result<ActiveManager> {
    Ok(match from {
        ActiveManager::Stock(mut stock) => {
            stock.terminate().await?;
            ActiveManager::Rollcall(Rollcall::leader(ns).await?)
        }
        ActiveManager::Rollcall(copy) => {
            copy.stop().await?;
            ActiveManager::Stock(managers::stock(ns, &[])?)
        }
    })
}

async fn pods(ns: &Namespace<'_>, is_chosen: impl Fn(&Value) -> bool) -> Result<BTreeSet<String>> {
    Ok(ns.live_pods().await?.iter().filter(|pod| is_chosen(pod)).map(identity).collect())
}

/// Every ReplicaSet and ControllerRevision, with its number.
async fn revisions(ns: &Namespace<'_>) -> Result<BTreeSet<String>> {
    let all = [ns.list(Kind::ReplicaSet).await?, ns.list(Kind::ControllerRevision).await?].concat();
    Ok(all
        .iter()
        .map(|it| format!("{} {} {}", identity(it), it.text(REVISION), it["revision"]))
        .collect())
}
