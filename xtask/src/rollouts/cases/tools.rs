//! Releases that Helm, kubectl and GitOps tools make, and the end of all guarding.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::api::{Fields, Kind};
use crate::control_plane::output_of;
use crate::e2e::namespace::is;
use crate::rollouts::guard::Way;
use crate::rollouts::trial::{STAGE_TIMEOUT, Trial};
use crate::rollouts::workload::STEPS;

const BETWEEN_APPLIES: Duration = Duration::from_secs(2);

/// `helm upgrade --wait` returns once the release is on every pod, and no sooner. Beside stock it
/// takes a paused Deployment or a partitioned StatefulSet for ready, as docs/rollouts.md warns.
pub(super) async fn helm_waits(trial: &mut Trial<'_>) -> Result<()> {
    helm_upgrade(trial).await?;
    trial.completes().await?;
    trial.edit(|manifest| manifest.image("app:2"));
    helm_upgrade(trial).await?;
    let pods = trial.ns.images().await?;
    trial.completes().await?;
    trial.stable = "app:1".to_owned();
    trial.has_held(3, 5)?;

    // The fields that the guard wrote must not be in the way of the next upgrade.
    trial.edit(|manifest| manifest.annotation(STEPS, "2:5s"));
    helm_upgrade(trial).await?;
    if trial.is_stocks(Kind::Deployment) || trial.is_stocks(Kind::StatefulSet) {
        let new_pods = pods.iter().filter(|image| *image == "app:2").count();
        trial.measured.push(format!("Helm returned with {new_pods} of 6 pods new"));
        return Ok(());
    }
    is("the pods when Helm returned", pods, ["app:2"; 6])
}

async fn helm_upgrade(trial: &Trial<'_>) -> Result<()> {
    let chart = tempfile::tempdir()?;
    let about = json!({"apiVersion": "v2", "name": "web", "version": "1.0.0"});
    fs::write(chart.path().join("Chart.yaml"), about.to_string())?;
    fs::create_dir(chart.path().join("templates"))?;
    fs::write(chart.path().join("templates/web.yaml"), format!("{:#}", trial.manifest.json))?;
    let mut helm = trial.rig.cluster.plane.helm().await?;
    helm.args(["upgrade", "--install", "--wait", "--namespace", &trial.ns.name]);
    helm.arg(format!("--timeout={}s", STAGE_TIMEOUT.as_secs())).arg("web").arg(chart.path());
    trial.timeline.borrow_mut().say("> helm upgrade");
    output_of(helm).await?;
    trial.timeline.borrow_mut().say("> helm has returned");
    Ok(())
}

/// A hold and an abort both outlast a tool that applies the same manifest again and again.
pub(super) async fn reapply(trial: &mut Trial<'_>) -> Result<()> {
    // A manifest that states the field of a hold lifts it at each apply, unless the policy is there.
    let stated = match (trial.way(), trial.kind) {
        (Way::Beside, _) => json!({"updateStrategy": null}),
        (_, Kind::Deployment) => json!({"paused": false}),
        (_, Kind::StatefulSet) => json!({"updateStrategy": {"rollingUpdate": {"partition": 0}}}),
        _ => json!({"updateStrategy": {"type": "RollingUpdate"}}),
    };
    trial.edit(|manifest| manifest.spec(stated));
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    apply_in_vain(trial).await?;
    trial.holds(1, 2).await?;
    trial.rollcall(&["abort", &trial.target()]).await?;
    trial.aborts("Requested").await?;
    if trial.way() == Way::Beside && trial.kind == Kind::DaemonSet {
        // Its abort has restored the template, so stock sees a release until the guard aborts again.
        trial.allow(u32::MAX);
        trial.apply().await?;
        let is_aborted_again = |labels: &Value| {
            labels["rollcall/release"] == "4" && labels["rollcall/phase"] == "Aborted"
        };
        let what = "another abort";
        trial.until(what, |timeline| timeline.labels.values().any(is_aborted_again)).await?;
        trial.runs_only("app:1").await?;
    } else {
        apply_in_vain(trial).await?;
    }
    trial.release("app:3", 2).await?;
    trial.holds(1, 2).await?;
    trial.promote(u32::MAX).await?;
    for _ in 0..3 {
        trial.apply().await?;
        tokio::time::sleep(BETWEEN_APPLIES).await;
    }
    trial.completes().await
}

/// Applies the manifest on the server and with kubectl in turn, and no pod may change.
async fn apply_in_vain(trial: &Trial<'_>) -> Result<()> {
    trial.timeline.borrow_mut().promise.is_still = true;
    for _ in 0..2 {
        trial.apply().await?;
        tokio::time::sleep(BETWEEN_APPLIES).await;
        trial.timeline.borrow_mut().say("> kubectl apply");
        trial.ns.apply(&trial.manifest).await?;
        tokio::time::sleep(BETWEEN_APPLIES).await;
    }
    trial.timeline.borrow_mut().promise.is_still = false;
    Ok(())
}

/// An undo of a complete release is a release like any other, and no old promotion counts for it.
/// One in mid-step goes straight back.
pub(super) async fn undo(trial: &mut Trial<'_>) -> Result<()> {
    let undo = format!("rollout undo {}", trial.target());
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    trial.finish().await?;

    trial.prepare("app:1", 2);
    trial.ns.kubectl(&undo).await?;
    trial.holds(1, 2).await?;

    trial.prepare("app:2", u32::MAX);
    let undone = trial.ns.kubectl(&undo).await;
    if trial.is_stocks(Kind::Deployment) {
        let refusal = undone.err().context("kubectl undid a paused Deployment")?.to_string();
        ensure!(refusal.contains("paused"), "{refusal}");
        trial.apply().await?;
    } else {
        undone?;
    }
    trial.completes().await
}

/// A held release goes on to every pod, and nothing of the guard's is left.
pub(super) async fn release_all(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    trial.allow(u32::MAX);
    trial.rollcall(&["release-all"]).await?;
    trial.runs_only("app:2").await?;
    trial.is_as_written().await?;
    is(STEPS, trial.live().await?.text("/metadata/annotations/rollcall~1steps"), "")?;
    let is_clean = |labels: &Value| labels["rollcall/release"].is_null();
    trial.until("the records to go", |timeline| timeline.labels.values().all(is_clean)).await
}
