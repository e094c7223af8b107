//! `rollcall run --dry-run`, as a user who may only list.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use tokio::process::Command;

use super::managers;
use super::workloads::WorkloadGroup;
use crate::api::Kind;
use crate::cluster::BROKEN_IMAGE;
use crate::control_plane::User;
use crate::e2e::namespace::{Namespace, becomes, changes, is};

const READ: &str = "deployments,daemonsets,replicasets,controllerrevisions,\
                    replicationcontrollers,pods,nodes,resourcequotas,runtimeclasses";
/// Longer than stock takes to follow one of its own writes with the next.
const REST: Duration = Duration::from_secs(3);

pub(super) async fn tells_what_taking_over_would_write(ns: &Namespace<'_>) -> Result<()> {
    let mut stock = managers::stock(ns, &[])?;
    ns.kubectl(&format!("create clusterrole reader --verb=list --resource={READ}")).await?;
    ns.kubectl("create clusterrolebinding reader --clusterrole=reader --user=nobody").await?;
    ns.cluster
        .plane
        .until_allowed(User::Nobody, json!({"verb": "list", "resource": "pods"}))
        .await?;

    let (done, stuck) =
        (WorkloadGroup::create(ns, "done").await?, WorkloadGroup::create(ns, "stuck").await?);
    done.complete().await?;
    stuck.complete().await?;
    done.set_image("app:2").await?;
    stuck.set_image(BROKEN_IMAGE).await?;
    done.complete().await?;
    becomes("all writes to end", async || ns.changes_within(REST).await, [""; 0]).await?;
    stock.terminate().await?;
    is("a settled cluster", dry_run(ns).await?, (Some(0), String::new()))?;

    done.set_image("app:3").await?;
    let objects = async || {
        let mut versions = ns.versions().await?;
        // The kubelets go on reporting the broken image.
        versions.retain(|version| version.contains(done.prefix));
        anyhow::Ok(versions)
    };
    let before = objects().await?;
    let (code, printed) = dry_run(ns).await?;
    is("the exit code with work to do", code, Some(3))?;
    for (write, kind) in [
        ("create ReplicaSet", Kind::Deployment),
        ("create Pod", Kind::Deployment),
        ("create ControllerRevision", Kind::DaemonSet),
        ("delete Pod", Kind::DaemonSet),
        ("create Pod", Kind::ReplicaSet),
        ("create Pod", Kind::ReplicationController),
    ] {
        let line = format!("{write} {}/{}", ns.name, done.name(kind));
        ensure!(printed.contains(&line), "{line:?} is not in:\n{printed}");
    }
    ensure!(!printed.contains(stuck.prefix), "it would write to what has not changed:\n{printed}");
    is("objects written", changes(&before, &objects().await?), [""; 0])?;
    let calls = ns.cluster.plane.calls(User::Nobody, Timestamp::UNIX_EPOCH)?;
    ensure!(!calls.is_empty() && !calls.iter().any(|it| it.is_write()), "it asked for {calls:?}");
    Ok(())
}

/// The exit code, and the writes that it printed.
async fn dry_run(ns: &Namespace<'_>) -> Result<(Option<i32>, String)> {
    let command = managers::command(ns, &ns.cluster.plane.kubeconfig(User::Nobody))?;
    let output = Command::from(command).arg("--dry-run").kill_on_drop(true).output().await?;
    ensure!(output.status.code() != Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    Ok((output.status.code(), String::from_utf8(output.stdout)?))
}
