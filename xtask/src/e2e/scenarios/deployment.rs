//! Deployments, through kubectl.

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use rollcall_fixtures::deployment;
use serde_json::json;

use crate::api::{Fields, Kind};
use crate::cluster::BROKEN_IMAGE;
use crate::e2e::budget;
use crate::e2e::namespace::{Namespace, becomes, condition, image, is, name};

const WEB: &str = "deployment/web";

pub(super) async fn applies_and_scales(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("web").replicas(3)).await?;
    ns.rolled_out(WEB).await?;
    is("pods", ns.images().await?, ["app:1"; 3])?;
    let web = ns.get(Kind::Deployment, "web").await?;
    let (available, progressing) = (condition(&web, "Available"), condition(&web, "Progressing"));
    is("Available", available.as_deref(), Some("True MinimumReplicasAvailable"))?;
    is("Progressing", progressing.as_deref(), Some("True NewReplicaSetAvailable"))?;

    for replicas in [5, 1, 0] {
        ns.kubectl(&format!("scale {WEB} --replicas={replicas}")).await?;
        ns.rolled_out(WEB).await?;
        becomes("the pods", async || ns.images().await, vec!["app:1"; replicas]).await?;
    }
    is("sets", ns.sizes().await?, [0])
}

pub(super) async fn rolls_within_its_budget(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&budget::web()).await?;
    ns.rolled_out(WEB).await?;
    let rollout = async {
        ns.kubectl(&format!("set image {WEB} main=app:2")).await?;
        ns.rolled_out(WEB).await
    };
    budget::holds_during(ns, rollout).await
}

pub(super) async fn keeps_history_and_undoes(ns: &Namespace<'_>) -> Result<()> {
    for (image, cause) in [("app:1", "first"), ("app:2", "second"), ("app:3", "third")] {
        let web = deployment("web").replicas(2).image(image);
        ns.apply(&web.annotation("kubernetes.io/change-cause", cause)).await?;
        ns.rolled_out(WEB).await?;
    }
    is("history", ns.history(WEB).await?, ["1 first", "2 second", "3 third"])?;

    ns.kubectl(&format!("rollout undo {WEB}")).await?;
    ns.rolled_out(WEB).await?;
    is("pods after undo", ns.images().await?, ["app:2"; 2])?;
    is("history after undo", ns.history(WEB).await?, ["1 first", "3 third", "4 second"])?;

    ns.kubectl(&format!("rollout undo {WEB} --to-revision=1")).await?;
    ns.rolled_out(WEB).await?;
    is("pods at revision 1", ns.images().await?, ["app:1"; 2])?;
    is("history at the end", ns.history(WEB).await?, ["3 third", "4 second", "5 first"])
}

pub(super) async fn pauses_and_resumes(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("web").replicas(2)).await?;
    ns.rolled_out(WEB).await?;
    ns.kubectl(&format!("rollout pause {WEB}")).await?;
    ns.kubectl(&format!("set image {WEB} main=app:2")).await?;
    // The scaling comes after the new image, so its result proves that the image was seen.
    ns.kubectl(&format!("scale {WEB} --replicas=3")).await?;
    becomes("a third old pod", async || ns.images().await, ["app:1"; 3]).await?;
    is("sets while paused", ns.sizes().await?, [3])?;
    let progressing =
        async || Ok(condition(&ns.get(Kind::Deployment, "web").await?, "Progressing"));
    becomes("Progressing", progressing, Some("Unknown DeploymentPaused".to_owned())).await?;

    ns.kubectl(&format!("rollout resume {WEB}")).await?;
    ns.rolled_out(WEB).await?;
    is("pods", ns.images().await?, ["app:2"; 3])
}

pub(super) async fn restarts(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("web").replicas(3)).await?;
    ns.rolled_out(WEB).await?;
    let before = ns.pod_names().await?;
    ns.kubectl(&format!("rollout restart {WEB}")).await?;
    ns.rolled_out(WEB).await?;
    is("pods that stayed", ns.pod_names().await?.intersection(&before).count(), 0)?;
    is("sets", ns.sizes().await?, [0, 3])
}

pub(super) async fn recreates(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("web").replicas(4).recreate()).await?;
    ns.rolled_out(WEB).await?;
    // A finalizer keeps one old pod until the scenario lets it go.
    let straggler = ns.pod_names().await?.pop_first().context("no pod")?;
    let finalize = |list| {
        format!(r#"patch pod/{straggler} --type=merge -p {{"metadata":{{"finalizers":{list}}}}}"#)
    };
    ns.kubectl(&finalize(r#"["example.com/hold"]"#)).await?;
    let mut pods = ns.states(Kind::Pod).await?;

    ns.kubectl(&format!("set image {WEB} main=app:2")).await?;
    let gone =
        async || Ok(ns.list(Kind::Pod).await?.iter().filter(|pod| image(pod) == "app:1").count());
    becomes("all but one old pod to go", gone, 1).await?;
    ns.kubectl(&finalize("null")).await?;
    ns.rolled_out(WEB).await?;
    is("pods", ns.images().await?, ["app:2"; 4])?;

    loop {
        let pods = pods.try_next().await?.context("the watch ended")?;
        if pods.iter().any(|pod| image(pod) == "app:2") {
            let has_ended = |phase| matches!(phase, "Succeeded" | "Failed");
            let running = pods.iter().filter(|pod| !has_ended(pod.text("/status/phase")));
            let old: Vec<_> = running.filter(|pod| image(pod) == "app:1").map(name).collect();
            return is("old pods beside the first new one", old, [""; 0]);
        }
    }
}

pub(super) async fn scales_a_stuck_rollout_in_proportion(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("web").replicas(10).surge(3).unavailable(2)).await?;
    ns.rolled_out(WEB).await?;
    ns.kubectl(&format!("set image {WEB} main={BROKEN_IMAGE}")).await?;
    becomes("the rollout to stick", async || ns.sizes().await, [8, 5]).await?;

    ns.kubectl(&format!("scale {WEB} --replicas=30")).await?;
    let counts = async || {
        let web = ns.get(Kind::Deployment, "web").await?;
        Ok(["replicas", "updatedReplicas", "availableReplicas"]
            .map(|count| web["status"][count].clone()))
    };
    becomes("all, updated and available pods", counts, [33, 13, 20]).await?;
    is("sets", ns.sizes().await?, [20, 13])
}

pub(super) async fn reports_a_missed_deadline(ns: &Namespace<'_>) -> Result<()> {
    let web = deployment("web").replicas(1).image(BROKEN_IMAGE);
    ns.apply(&web.spec(json!({"progressDeadlineSeconds": 2}))).await?;
    let error = ns.rolled_out(WEB).await.err().context("a broken image rolled out")?;
    ensure!(error.to_string().contains("exceeded its progress deadline"), error);
    Ok(())
}

pub(super) async fn describes_with_events(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&deployment("web").replicas(2)).await?;
    ns.rolled_out(WEB).await?;
    for (what, reason) in [(WEB, "ScalingReplicaSet"), ("replicasets", "SuccessfulCreate")] {
        let shown = async || Ok(ns.kubectl(&format!("describe {what}")).await?.contains(reason));
        becomes(&format!("kubectl describe to show {reason}"), shown, true).await?;
    }
    Ok(())
}
