//! Two copies, of which the leader is stopped, killed or frozen.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::json;

use super::managers::Rollcall;
use super::workloads::{canary, complete, gated, let_pods_be_ready};
use crate::api::Kind;
use crate::control_plane::{Call, User};
use crate::e2e::budget;
use crate::e2e::namespace::{Namespace, becomes, is};

const SHORT_LEASE: [&str; 3] = [
    "--leader-elect-lease-duration=12s",
    "--leader-elect-renew-deadline=10s",
    "--leader-elect-retry-period=500ms",
];
/// A sixth of the lease that is released. The promise is 1 s; the rest is for a busy machine.
const WELL_BEFORE_EXPIRY: SignedDuration = SignedDuration::from_secs(30);

pub(super) async fn a_standby_follows_a_release(ns: &Namespace<'_>) -> Result<()> {
    let (leader, standby) = (Rollcall::leader(ns).await?, Rollcall::standby(ns).await?);
    canary(ns, "first").await?;
    is("writes of the standby", writes(ns, User::Twin, Timestamp::UNIX_EPOCH)?.len(), 0)?;
    is("its leadership", standby.metric("leader_election_master_status").await?, 0.0)?;

    let signalled = Timestamp::now();
    leader.stop().await?;
    scale(ns, "canary-first", 4).await?;
    complete(ns, Kind::Deployment, "canary-first").await?;

    let release =
        writes(ns, User::Rollcall, signalled)?.pop().context("the leader wrote nothing")?;
    is("the leader's last write", &*release.resource, "leases")?;
    let calls = ns.cluster.plane.calls(User::Twin, signalled)?;
    ensure!(calls.iter().all(|it| it.verb != "list"), "its caches were not warm: {calls:?}");
    let first = calls.iter().find(|it| it.is_write() && it.resource != "leases");
    let delay =
        first.context("the standby wrote nothing")?.received.duration_since(release.received);
    println!("        the standby's first write came {} ms after the release", delay.as_millis());
    ensure!(delay < WELL_BEFORE_EXPIRY, "the standby waited for {delay:#}");
    Ok(())
}

pub(super) async fn a_kill_in_mid_rollout_keeps_the_budgets(ns: &Namespace<'_>) -> Result<()> {
    let (mut leader, _standby) = short_lived_leader_and_standby(ns).await?;
    ns.apply(&gated(budget::web())).await?;
    complete(ns, Kind::Deployment, "web").await?;
    budget::holds_during(ns, async {
        ns.kubectl("set image deployment/web main=app:2").await?;
        let images = ["app:1", "app:1", "app:1", "app:1", "app:1", "app:2", "app:2", "app:2"];
        becomes("the first step", async || ns.images().await, images).await?;
        // The kill comes as the leader takes its next step.
        let_pods_be_ready(ns, "web").await?;
        leader.process.signal(Signal::KILL)?;
        complete(ns, Kind::Deployment, "web").await
    })
    .await
}

pub(super) async fn a_frozen_leader_writes_nothing(ns: &Namespace<'_>) -> Result<()> {
    let (mut leader, standby) = short_lived_leader_and_standby(ns).await?;
    canary(ns, "first").await?;
    leader.process.signal(Signal::STOP)?;
    canary(ns, "second").await?;
    // It wakes to work that is undone, and to a lease that is free.
    standby.stop().await?;
    scale(ns, "canary-first", 4).await?;

    let thawed = Timestamp::now();
    leader.process.signal(Signal::CONT)?;
    is("the exit code", leader.process.exit().await?.code(), Some(1))?;
    // By the time that another copy is ready, this one's last request has long arrived.
    let _successor = Rollcall::standby(ns).await?;
    let late = writes(ns, User::Rollcall, thawed)?;
    ensure!(late.is_empty(), "it wrote {late:?}");
    ensure!(leader.has_said("lost the lease")?, "it said {:?}", leader.messages()?);
    complete(ns, Kind::Deployment, "canary-first").await
}

async fn short_lived_leader_and_standby(ns: &Namespace<'_>) -> Result<(Rollcall, Rollcall)> {
    let kubeconfig = ns.cluster.plane.kubeconfig(User::Rollcall);
    let leader = Rollcall::start(ns, "leader", &kubeconfig, &SHORT_LEASE).await?;
    leader.until_leading().await?;
    Ok((leader, Rollcall::standby(ns).await?))
}

async fn scale(ns: &Namespace<'_>, name: &str, replicas: u32) -> Result<()> {
    ns.patch(Kind::Deployment, name, json!({"spec": {"replicas": replicas}})).await
}

fn writes(ns: &Namespace<'_>, user: User, since: Timestamp) -> Result<Vec<Call>> {
    Ok(ns.cluster.plane.calls(user, since)?.into_iter().filter(Call::is_write).collect())
}
