//! etcd is restored from a backup, under a leader and a standby.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use rollcall_fixtures::deployment;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::managers::Rollcall;
use crate::api::{Fields, Kind};
use crate::control_plane::User;
use crate::e2e::namespace::{Namespace, becomes, is};

/// More revisions than a server and the drill use up after the restore.
const LOST_REVISIONS: u64 = 300;

/// The leader meets a server that is behind its caches. The standby is frozen until the server has
/// overtaken it, so that its watches would work again and hide what they missed.
pub(super) async fn no_copy_acts_on_a_lost_timeline(ns: &Namespace<'_>) -> Result<()> {
    let plane = &ns.cluster.plane;
    let (leader, mut standby) = (Rollcall::leader(ns).await?, Rollcall::standby(ns).await?);
    let kept = create(ns, "kept").await?;
    pods_become(ns, &["kept"]).await?;
    plane.back_up_etcd().await?;
    write_until(ns, kept + LOST_REVISIONS).await?;
    let lost = create(ns, "lost").await?;
    pods_become(ns, &["kept", "lost"]).await?;

    standby.process.signal(Signal::STOP)?;
    plane.restore_etcd().await?;
    create(ns, "for-leader").await?;
    pods_become(ns, &["for-leader", "kept"]).await?;
    leader.stop().await?;

    let hidden = create(ns, "for-standby").await?;
    ensure!(hidden < lost, "the server was at {hidden} already, so nothing was hidden");
    write_until(ns, lost + LOST_REVISIONS).await?;
    let thawed = Timestamp::now();
    standby.process.signal(Signal::CONT)?;
    pods_become(ns, &["for-leader", "for-standby", "kept"]).await?;
    is("ReplicaSets", ns.list(Kind::ReplicaSet).await?.len(), 3)?;
    let calls = plane.calls(User::Twin, thawed)?;
    let first = calls.iter().find(|call| call.resource != "leases" && call.verb != "watch");
    is("the standby's first request", first.map(|call| &*call.verb), Some("list"))?;
    standby.stop().await
}

/// Makes a Deployment of one pod, and gives its revision.
async fn create(ns: &Namespace<'_>, name: &str) -> Result<u64> {
    let manifest = deployment(name).replicas(1);
    revision(&ns.api.create(&Kind::Deployment.collection(&ns.name), &manifest).await?)
}

/// Pods need not run: stock's scheduler is left with the caches of the lost timeline.
async fn pods_become(ns: &Namespace<'_>, expected: &[&str]) -> Result<()> {
    let apps = async || {
        let pods = ns.live_pods().await?;
        Ok(pods.iter().map(|pod| pod.text("/metadata/labels/app").to_owned()).collect::<Vec<_>>())
    };
    becomes("the pods", apps, expected).await
}

async fn write_until(ns: &Namespace<'_>, wanted: u64) -> Result<()> {
    let mut reached = 0;
    while reached < wanted {
        let patch = json!({"metadata": {"annotations": {"revision": reached.to_string()}}});
        let path = format!("{}/{}", Kind::Namespace.everywhere(), ns.name);
        reached = revision(&ns.api.patch(&path, &patch).await?)?;
    }
    Ok(())
}

fn revision(object: &Value) -> Result<u64> {
    Ok(object.text("/metadata/resourceVersion").parse()?)
}
