//! The written cases: each names its cause and its fixes, and the figures must be exact.

mod cases;
mod fixes;
mod observed;

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use rollcall_client::wall_clock;
use rollcall_fixtures::with;
use rollcall_support::simulated_node;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::Command;

use self::cases::Case;
use self::observed::ObservedRollout;
use crate::api::{Fields, Kind};
use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::{Binaries, User};
use crate::e2e::namespace::Namespace;
use crate::e2e::{report, summary};
use crate::wait::{TIMEOUT, eventually};

pub(super) async fn run(
    filter: &str,
    jobs: usize,
    binaries: &Binaries,
    rollcall: PathBuf,
) -> Result<ExitCode> {
    let plan = ClusterSpec { nodes: 0, ..ClusterSpec::new(Manager::Stock) };
    let cluster = Cluster::launch(plan, binaries, Some(rollcall)).await?;
    let cases = stream::iter(cases::all().into_iter().filter(|case| case.name.contains(filter)));
    let results = cases.map(|case| report(case.name, play(&cluster, case)));
    let results: Vec<_> =
        cluster.run(async { Ok(results.buffer_unordered(jobs).collect().await) }).await?;
    summary(results.iter().filter(|passed| **passed).count(), results.len(), filter)
}

async fn play(cluster: &Cluster, case: Case) -> Result<()> {
    let ns = &Namespace::create(cluster, case.name).await?;
    let (workload, target) = set_up(ns, &case).await?;
    let new = with(workload.clone(), case.change.clone());
    let mut file = NamedTempFile::new()?;
    write!(file, "{new}")?;
    let path = file.path().to_string_lossy();
    let (code, plan) = ask(ns, &["plan", "--broken-image=*:broken", "-f", &path]).await?;
    let forecast = &plan["workloads"][0];
    ensure!(
        forecast["reason"] == json!(case.stalls),
        "the forecast is not what the case is about: {plan:#}"
    );
    ensure!(code == if case.stalls.is_some() { 3 } else { 0 }, "plan exited with {code}");

    let real = ObservedRollout::watch(ns, &new, ns.apply(&new)).await?;
    let [fewest, most] = ["/minAvailable", "/peakPods"].map(|it| forecast.number(it));
    let is_peak_right = real.peak_pods == most || case.races && real.peak_pods < most;
    ensure!(
        real.completes == case.stalls.is_none() && real.min_available == fewest && is_peak_right,
        "forecast {} with {fewest} to {most} pods, but {real:?}",
        forecast["verdict"]
    );

    let (code, explained) = ask(ns, &["explain", &target]).await?;
    let explanation = &explained["workloads"][0];
    ensure!(explanation["reason"] == json!(case.stalls), "explain says {explained:#}");
    ensure!(code == if case.stalls.is_some() { 3 } else { 0 }, "explain exited with {code}");
    fixes::check_proved("plan", forecast, case.fixes)?;
    if matches!(case.stalls, Some("Quota" | "Unschedulable")) {
        fixes::check_proved("explain", explanation, case.fixes)?;
    }
    if case.stalls.is_some() {
        fixes::end_stall(ns, &case, &target, [explanation, forecast]).await?;
    }
    Ok(())
}

async fn add_nodes(ns: &Namespace<'_>, case: &Case, indexes: Range<u32>) -> Result<()> {
    for index in indexes {
        let mut node = simulated_node(&format!("{}-{index}", ns.name), index, wall_clock());
        node["metadata"]["labels"]["case"] = json!(ns.name);
        node["status"]["allocatable"]["cpu"] = json!(case.cpu);
        ns.api.create(&Kind::Node.everywhere(), &node).await?;
    }
    Ok(())
}

/// Returns the workload as it was applied, and its name for kubectl.
async fn set_up(ns: &Namespace<'_>, case: &Case) -> Result<(Value, String)> {
    add_nodes(ns, case, 0..case.nodes).await?;
    let confine = json!({"spec": {"template": {"spec": {"nodeSelector": {"case": ns.name}}}}});
    for other in &case.others {
        match other.text("/kind") {
            "Deployment" => {
                ns.apply(&with(other.json.clone(), confine.clone())).await?;
                ns.rolled_out(&format!("deployment/{}", other.text("/metadata/name"))).await?;
            }
            _ => ns.apply(other).await?,
        }
    }
    let workload = with(case.workload.json.clone(), confine.clone());
    let first = ObservedRollout::watch(ns, &workload, ns.apply(&workload)).await?;
    ensure!(first.completes, "it does not come up: {first:?}");
    let target = format!("{}/app", workload.text("/kind").to_lowercase());
    if let Some(prelude) = &case.prelude {
        ns.apply(&with(workload.clone(), prelude.clone())).await?;
        eventually("the first change to stall", TIMEOUT, async || {
            ensure!(ask(ns, &["explain", &target]).await?.0 == 3, "it is not stuck");
            Ok(())
        })
        .await?;
    }
    Ok((workload, target))
}

/// rollcall's exit code and its JSON.
async fn ask(ns: &Namespace<'_>, arguments: &[&str]) -> Result<(i32, Value)> {
    let mut command = Command::new(ns.cluster.rollcall.as_ref().context("no rollcall binary")?);
    command.args(arguments).args(["-o", "json", "-n", &ns.name]).kill_on_drop(true);
    let output =
        command.env("KUBECONFIG", ns.cluster.plane.kubeconfig(User::Admin)).output().await?;
    let printed = serde_json::from_slice(&output.stdout);
    Ok((
        output.status.code().unwrap_or(-1),
        printed.with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?,
    ))
}
