//! `cargo xtask drills`: what an operator does to rollcall, and what befalls it, with real processes.
//!
//! Each drill starts and stops managers as it likes, so each has a control plane of its own.

mod certificates;
mod connections;
mod dry_run;
mod hand_over;
mod leaders;
mod managers;
mod newer_server;
mod operations;
mod opt_in;
mod proxy;
mod restore;
mod rival;
mod upgrade;
mod workloads;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt, stream};

use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::ServerOptions;
use crate::control_plane::{Binaries, RollcallSource};
use crate::e2e::namespace::Namespace;
use crate::e2e::{report, summary};
use crate::released::ReleaseSource;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the drills whose name contains this
    filter: Option<String>,
    /// How many drills run at once
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    #[command(flatten)]
    rollcall: RollcallSource,
    #[command(flatten)]
    release: ReleaseSource,
}

struct Drill {
    name: &'static str,
    /// For kube-apiserver.
    flags: &'static [&'static str],
    play: for<'a> fn(&'a Namespace<'a>) -> LocalBoxFuture<'a, Result<()>>,
}

macro_rules! drills {
    ($($drill:path $(: $flags:path)?),* $(,)?) => {
        &[$(Drill { name: stringify!($drill), flags: [$($flags,)? &[]][0], play: |namespace| Box::pin($drill(namespace)) }),*]
    };
}

/// The first two mostly wait, so the others run meanwhile.
const ALL: &[Drill] = drills![
    connections::a_silent_watch_is_replaced,
    rival::stock_is_reported_and_left_alone,
    rival::stock_under_another_name_has_its_jobs_run_once,
    newer_server::every_kind_works_under_the_shipped_roles: newer_server::FLAGS,
    hand_over::from_stock_and_back,
    hand_over::to_stock_and_back,
    opt_in::hand_over_there_and_back,
    dry_run::tells_what_taking_over_would_write,
    rival::users_and_the_garbage_collector_are_none,
    leaders::a_standby_follows_a_release,
    leaders::a_kill_in_mid_rollout_keeps_the_budgets,
    leaders::a_frozen_leader_writes_nothing,
    connections::the_api_server_restarts,
    restore::no_copy_acts_on_a_lost_timeline,
    certificates::it_accepts_what_kubectl_does,
    connections::a_rotated_token_is_used,
    operations::metrics_are_named_as_stocks_and_its_lease_is_untouched,
    operations::two_billion_replicas_cost_nothing,
];

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let (binaries, rollcall) = (Binaries::locate().await?, options.rollcall.binary().await?);
    // It may have to be built, which would starve the drills.
    let is_upgrading = upgrade::NAME.contains(filter);
    let release = if is_upgrading { Some(options.release.prepare().await?) } else { None };
    let upgrade = release.iter().map(|release| {
        let drill = async |ns: &Namespace<'_>| upgrade::from_the_last_release(ns, release).await;
        report(upgrade::NAME, on_a_new_cluster(&binaries, &rollcall, &[], drill)).left_future()
    });
    let others = ALL
        .iter()
        .filter(|drill| drill.name.contains(filter))
        .map(|drill| report(drill.name, play(drill, &binaries, &rollcall)).right_future());
    let chosen = stream::iter(upgrade.chain(others));
    let results: Vec<_> = chosen.buffer_unordered(options.jobs.into()).collect().await;
    summary(results.iter().filter(|passed| **passed).count(), results.len(), filter)
}

async fn play(drill: &Drill, binaries: &Binaries, rollcall: &Path) -> Result<()> {
    on_a_new_cluster(binaries, rollcall, drill.flags, async |ns| {
        ns.cluster.plane.grant_role().await?;
        (drill.play)(ns).await
    })
    .await
}

async fn on_a_new_cluster(
    binaries: &Binaries,
    rollcall: &Path,
    flags: &'static [&'static str],
    drill: impl AsyncFnOnce(&Namespace<'_>) -> Result<()>,
) -> Result<()> {
    let server = ServerOptions { is_audited: true, flags, ..ServerOptions::default() };
    let plan = ClusterSpec { server, ..ClusterSpec::new(Manager::None) };
    let cluster = Cluster::launch(plan, binaries, Some(rollcall.to_owned())).await?;
    cluster.run(async { drill(&Namespace::create(&cluster, "drill").await?).await }).await
}
