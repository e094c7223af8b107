//! What a script costs `rollcall up`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rollcall_fixtures::object;
use tokio::time::{sleep, timeout};

use super::Cost;
use crate::api::Kind;
use crate::bench::Bench;
use crate::bench::manifests::{is_one_of_many, many};
use crate::bench::player::play;
use crate::bench::report::verdict;
use crate::bench::script::Script;
use crate::cluster::BROKEN_IMAGE;
use crate::control_plane::ControlPlane;
use crate::control_plane::usage::Usage;

/// A sandbox is quiet when it uses less than [`QUIET_SECONDS`] of CPU in this long.
const QUIET_WINDOW: Duration = Duration::from_millis(25);
const QUIET_SECONDS: f64 = 0.0005;
/// Work is over once it has been quiet for longer than events gather. A short run would else be
/// spared the cost of its events, and seem cheap beside a long one.
const AFTERMATH: Duration = Duration::from_millis(550);
const NAMESPACES: usize = 10_000;
const MOST_MIB_ABOVE_IDLE: f64 = 64.0;
/// How long the memory may take to return.
const RETURN_TIMEOUT: Duration = Duration::from_secs(15);

/// The CPU of a script's work, and the peak memory of the whole process.
pub(super) async fn cost(bench: &Bench, script: &Script, limit: Duration) -> Result<Cost> {
    let plane = start(bench, script).await?;
    let played = play_measured(&plane, script, limit).await?;
    Ok(played.map(|[before, after]| [after.cpu_seconds - before.cpu_seconds, after.peak_mib]))
}

pub(super) async fn start(bench: &Bench, script: &Script) -> Result<ControlPlane> {
    let flags = [format!("--nodes={}", script.nodes), format!("--broken-image={BROKEN_IMAGE}")];
    ControlPlane::start_sandbox(&bench.binaries, &bench.rollcall, &flags).await
}

/// What the sandbox had used before the work and after it, unless the time ran out.
pub(super) async fn play_measured(
    plane: &ControlPlane,
    script: &Script,
    limit: Duration,
) -> Result<Option<[Usage; 2]>> {
    let api = plane.api().await?;
    let measure = async {
        api.get_text("/readyz").await?;
        play(&api, &script.set_up).await?;
        let pause = if script.set_up.is_empty() { QUIET_WINDOW } else { AFTERMATH };
        let before = once_quiet_for(pause, plane).await?;
        play(&api, &script.work).await?;
        Ok([before, once_quiet_for(AFTERMATH, plane).await?])
    };
    plane.supervise(async { timeout(limit, measure).await.ok().transpose() }).await
}

async fn once_quiet_for(duration: Duration, plane: &ControlPlane) -> Result<Usage> {
    let (mut last, mut since) = (usage(plane)?, Instant::now());
    while since.elapsed() < duration {
        sleep(QUIET_WINDOW).await;
        let now = usage(plane)?;
        if now.cpu_seconds - std::mem::replace(&mut last, now).cpu_seconds >= QUIET_SECONDS {
            since = Instant::now();
        }
    }
    Ok(last)
}

fn usage(plane: &ControlPlane) -> Result<Usage> {
    Ok(plane.usages()?.first().context("no sandbox runs")?.1)
}

/// Makes many namespaces, deletes them all, and prints how much memory stays.
pub(super) async fn return_to_idle(bench: &Bench, limit: Duration) -> Result<()> {
    let count = bench.size(NAMESPACES);
    let namespaces = many(count, |name| object("v1", "Namespace", name));
    let script = Script::on_nodes(3).create(&namespaces).delete(&namespaces, "Background").until(
        Kind::Namespace.everywhere(),
        0,
        is_one_of_many,
    );
    let plane = start(bench, &script).await?;
    println!("\n| memory, MiB | idle | peak | afterwards | target |\n|{}", " --- |".repeat(5));
    let title = format!("a sandbox that makes and deletes {count} namespaces");
    let Some([idle, mut now]) = play_measured(&plane, &script, limit).await? else {
        println!("| {title} | | | | {} |", verdict(&format!("over {} s", limit.as_secs()), false));
        return Ok(());
    };
    let (most, began) = (idle.resident_mib + MOST_MIB_ABOVE_IDLE, Instant::now());
    while now.resident_mib > most && began.elapsed() < RETURN_TIMEOUT {
        sleep(QUIET_WINDOW).await;
        now = usage(&plane)?;
    }
    let target = verdict(&format!("idle + {MOST_MIB_ABOVE_IDLE}"), now.resident_mib <= most);
    let (idle, peak, afterwards) = (idle.resident_mib, now.peak_mib, now.resident_mib);
    println!("| {title} | {idle:.0} | {peak:.0} | {afterwards:.0} | {target} |");
    Ok(())
}
