//! `rollcall run` as a process: how it starts, and how it refuses to.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rollcall_fixtures::{daemon_set, deployment, workload};
use tokio::process::Command;

use crate::api::Kind;
use crate::cluster::BROKEN_IMAGE;
use crate::control_plane::{User, output_of};
use crate::e2e::namespace::{Namespace, becomes, changes, is};

/// Longer than rollcall holds back any write.
const REST: Duration = Duration::from_secs(2);
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn names_a_missing_permission(ns: &Namespace<'_>) -> Result<()> {
    let mut command = Command::from(
        ns.cluster.plane.rollcall(binary(ns)?, &ns.cluster.plane.kubeconfig(User::Nobody)),
    );
    let exit = tokio::time::timeout(EXIT_TIMEOUT, command.kill_on_drop(true).output()).await;
    let output = exit.context("rollcall keeps running without any permission")??;
    ensure!(output.status.code().is_some_and(|code| code != 0), "it ended with {}", output.status);

    let printed = String::from_utf8(output.stderr)?;
    let is_one_error = printed.starts_with("error:") && printed.matches("error:").count() == 1;
    let names_it = printed.lines().any(|line| line.contains("pods") && line.contains("list"));
    ensure!(is_one_error && names_it, "expected one error that names listing pods:\n{printed}");
    Ok(())
}

pub(super) async fn the_static_pod_is_valid(ns: &Namespace<'_>) -> Result<()> {
    let mut kubectl = ns.cluster.plane.kubectl();
    kubectl.args([
        "create",
        "--dry-run=server",
        "--validate=strict",
        "--warnings-as-errors",
        "--filename",
    ]);
    kubectl.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/static-pod.yaml"));
    is("the answer", output_of(kubectl).await?.trim(), "pod/rollcall created (server dry run)")
}

pub(super) async fn restarting_changes_nothing(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("stuck").replicas(4).surge(1).unavailable(1)).await?;
    ns.apply(&daemon_set("agent")).await?;
    ns.apply(&workload(Kind::ReplicationController, "legacy").replicas(2)).await?;
    ns.rolled_out("deployment/stuck").await?;
    ns.rolled_out("daemonset/agent").await?;
    ns.kubectl(&format!("set image deployment/stuck main={BROKEN_IMAGE}")).await?;
    becomes("the rollout to stick", async || ns.sizes().await, [3, 2]).await?;
    becomes("all writes to end", async || ns.changes_within(REST).await, [""; 0]).await?;

    let before = ns.versions().await?;
    ns.cluster.plane.start_rollcall(binary(ns)?, &[]).await?;
    // Shows that the new process has started work.
    ns.apply(&deployment("canary").replicas(1)).await?;
    ns.rolled_out("deployment/canary").await?;
    tokio::time::sleep(REST).await;
    is("objects written", changes(&before, &ns.versions().await?), [""; 0])
}

fn binary<'a>(ns: &Namespace<'a>) -> Result<&'a Path> {
    ns.cluster.rollcall.as_deref().context("rollcall is not the manager")
}
