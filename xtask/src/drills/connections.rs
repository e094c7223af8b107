//! A leader whose way to the API server breaks. It must recover without a restart.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::managers::{Rollcall, edited_kubeconfig};
use super::proxy::Proxy;
use super::workloads::{WorkloadGroup, canary};
use crate::api::{Api, Kind};
use crate::control_plane::{LONG_LEASE, User};
use crate::e2e::namespace::{Namespace, becomes, changes, is};
use crate::wait::{TIMEOUT, eventually};

/// After this, a ping has gone unanswered.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// Short enough to be lost by a leader that waits for a ping to tell that its connection is dead.
const LEASE: [&str; 2] = ["--leader-elect-lease-duration=40s", "--leader-elect-renew-deadline=30s"];

pub(super) async fn a_silent_watch_is_replaced(ns: &Namespace<'_>) -> Result<()> {
    let proxy = Proxy::to(ns.cluster.plane.api_port).await?;
    let kubeconfig = edited_kubeconfig(ns, "proxied", |it| {
        it["clusters"][0]["cluster"]["server"] = json!(format!("https://{}", proxy.address));
    })?;
    let mut copy = Rollcall::start(ns, "leader", &kubeconfig, &LEASE).await?;
    // This leaves idle connections in its pool.
    let group = WorkloadGroup::create(ns, "web").await?;
    group.complete().await?;

    proxy.silence_open_connections();
    let silenced = Timestamp::now();
    group.set_image("app:2").await?;
    let sets = async || {
        let count = ns.list(Kind::ReplicaSet).await?.len();
        is("ReplicaSets", count, 3)
    };
    let noticed = eventually("the edit to be seen", LONGEST_SILENCE + TIMEOUT, sets).await;
    copy.process.check_running().and(noticed)?;
    // Each connection has its own pings.
    eventually("the rollouts", LONGEST_SILENCE + TIMEOUT, async || group.complete().await).await?;
    println!(
        "        the rollouts were done {:.0?} after the watches fell silent",
        Timestamp::now().duration_since(silenced).unsigned_abs()
    );
    ensure!(copy.has_said("cannot follow pods")?, "it said {:?}", copy.messages()?);
    let calls = ns.cluster.plane.calls(User::Rollcall, silenced)?;
    is("lists since then", calls.iter().filter(|call| call.verb == "list").count(), 0)?;
    copy.stop().await
}

pub(super) async fn the_api_server_restarts(ns: &Namespace<'_>) -> Result<()> {
    let (leader, standby) = (Rollcall::leader(ns).await?, Rollcall::standby(ns).await?);
    let group = WorkloadGroup::create(ns, "web").await?;
    group.complete().await?;
    let pods = ns.pod_names().await?;

    ns.cluster.plane.kill_api_server();
    let codes = async || Ok([leader.page("/healthz").await?.0, leader.page("/readyz").await?.0]);
    becomes("/healthz and /readyz without a server", codes, [200, 503]).await?;
    ns.cluster.plane.start_api_server()?;
    ns.cluster.plane.until_serving().await?;
    becomes("/healthz and /readyz", codes, [200, 200]).await?;

    group.patch_all(json!({"spec": {"minReadySeconds": 1}})).await?;
    group.complete().await?;
    is("pods changed", changes(&pods, &ns.pod_names().await?), [""; 0])?;
    leader.until_leading().await?;
    // The standby's caches have come through too.
    leader.stop().await?;
    group.set_image("app:2").await?;
    group.complete().await?;
    standby.stop().await
}

pub(super) async fn a_rotated_token_is_used(ns: &Namespace<'_>) -> Result<()> {
    let file = ns.cluster.plane.kubeconfig(User::Rollcall).with_file_name("token");
    let as_user =
        |name, user| edited_kubeconfig(ns, name, |config| config["users"][0]["user"] = user);
    let old = token_bound_to(ns, "old").await?;
    fs::write(&file, &old)?;
    let kubeconfig = as_user("rotating", json!({"tokenFile": file}))?;
    let copy = Rollcall::start(ns, "leader", &kubeconfig, &LONG_LEASE).await?;
    canary(ns, "before").await?;

    fs::write(&file, token_bound_to(ns, "new").await?)?;
    ns.kubectl("delete secret old --namespace=kube-system").await?;
    let with_old_token = Api::connect(&as_user("revoked", json!({"token": old.trim()}))?).await?;
    let answer = async || {
        let request = http::Request::get(Kind::Node.everywhere()).body(Vec::new());
        Ok(with_old_token.exchange(request?).await?.status())
    };
    becomes("the old token to be refused", answer, 401).await?;
    canary(ns, "after").await?;
    let refusals = copy.page("/metrics").await?.1;
    ensure!(!refusals.contains("code=\"401\""), "it went on with the old token:\n{refusals}");
    copy.stop().await
}

/// A token of rollcall's service account, which is good while this Secret exists.
async fn token_bound_to(ns: &Namespace<'_>, secret: &str) -> Result<String> {
    ns.kubectl(&format!("create secret generic {secret} --namespace=kube-system")).await?;
    let binding = format!("--bound-object-kind=Secret --bound-object-name={secret}");
    ns.kubectl(&format!("create token rollcall --namespace=kube-system {binding}")).await
}
