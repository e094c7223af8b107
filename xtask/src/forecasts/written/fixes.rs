//! The fixes of a stall: the case's own must be offered, and the first must really end it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::add_nodes;
use super::cases::Case;
use crate::api::Fields;
use crate::control_plane::output_of;
use crate::e2e::namespace::Namespace;

/// Checks that a command's report on a workload proves these fixes, and no others.
pub(super) fn check_proved(command: &str, report: &Value, expected: &[&str]) -> Result<()> {
    let proved = report.items("/fixes").iter().filter(|fix| fix["isProved"] == true);
    let proved: Vec<_> = proved.map(|fix| fix.text("/change")).collect();
    // Whole words, so that 1 is not taken for 10.
    let begins_with =
        |(change, words): (&&str, &&str)| format!("{change} ").starts_with(&format!("{words} "));
    ensure!(
        proved.len() == expected.len() && proved.iter().zip(expected).all(begins_with),
        "{command} should prove {expected:?}, but proves {proved:?}"
    );
    Ok(())
}

/// Applies the first fix that claims to end the stall, and waits for the rollout.
pub(super) async fn end_stall(
    ns: &Namespace<'_>,
    case: &Case,
    target: &str,
    reports: [&Value; 2],
) -> Result<()> {
    let [explained, planned] = reports.map(|report| report.items("/fixes"));
    ensure!(!explained.is_empty(), "explain offers no fix");
    let ends_it =
        |fix: &&Value| fix["isProved"] == true || fix.text("/command").contains("rollout undo");
    let fix = explained.iter().chain(planned).find(ends_it).context("no fix claims to end it")?;
    let change = fix.text("/change");
    apply(ns, case, fix).await.with_context(|| format!("cannot {change}"))?;
    tokio::select! {
        done = ns.rolled_out(target) => done.with_context(|| format!("after the fix {change:?}")),
        Err(error) = keep_waking(ns), if case.stalls == Some("Quota") => Err(error),
    }
}

async fn apply(ns: &Namespace<'_>, case: &Case, fix: &Value) -> Result<()> {
    // The one fix that kubectl cannot make.
    if let ["add", count, "node" | "nodes", ..] =
        fix.text("/change").split(' ').collect::<Vec<_>>()[..]
    {
        return add_nodes(ns, case, case.nodes..case.nodes + count.parse::<u32>()?).await;
    }
    let words = shlex::split(fix.text("/command")).context("no shell can read its command")?;
    let (_kubectl, arguments) = words.split_first().context("it has no command")?;
    let mut kubectl = ns.cluster.plane.kubectl();
    kubectl.args(arguments);
    output_of(kubectl).await.map(drop)
}

/// Stock backs off from a refused pod for minutes, unless its ReplicaSet changes.
async fn keep_waking(ns: &Namespace<'_>) -> Result<()> {
    for round in 0_u32.. {
        ns.kubectl(&format!("annotate replicasets --all --overwrite woken={round}")).await?;
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    Ok(())
}
