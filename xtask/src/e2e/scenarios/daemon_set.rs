//! DaemonSets, through kubectl, which can neither scale nor pause them.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use rollcall_fixtures::daemon_set;
use serde_json::{Value, json};

use crate::api::{Fields, Kind};
use crate::e2e::NODES;
use crate::e2e::namespace::{Namespace, becomes, image, is, is_serving, name};

const AGENT: &str = "daemonset/agent";

pub(super) async fn rolls_within_its_budget(ns: &Namespace<'_>) -> Result<()> {
    roll(ns, &daemon_set("agent"), NODES - 1).await?;
    let shown =
        async || Ok(ns.kubectl(&format!("describe {AGENT}")).await?.contains("SuccessfulDelete"));
    becomes("kubectl describe to show SuccessfulDelete", shown, true).await
}

pub(super) async fn surges(ns: &Namespace<'_>) -> Result<()> {
    roll(ns, &daemon_set("agent").surge(1).unavailable(0), NODES).await
}

/// Rolls out a new image, with at least `floor` nodes served throughout.
async fn roll(ns: &Namespace<'_>, manifest: &Value, floor: usize) -> Result<()> {
    ns.apply(manifest).await?;
    runs(ns, "app:1").await?;
    let mut pods = ns.states(Kind::Pod).await?;
    ns.kubectl(&format!("set image {AGENT} main=app:2")).await?;
    runs(ns, "app:2").await?;
    loop {
        let mut pods = pods.try_next().await?.context("the watch ended")?;
        pods.retain(is_serving);
        let served: BTreeSet<_> = pods.iter().map(|pod| pod.text("/spec/nodeName")).collect();
        ensure!(served.len() >= floor, "only {served:?} had a serving pod");
        if served.len() == NODES && pods.iter().all(|pod| image(pod) == "app:2") {
            return Ok(());
        }
    }
}

pub(super) async fn keeps_history_and_undoes(ns: &Namespace<'_>) -> Result<()> {
    for (image, cause) in [("app:1", "first"), ("app:2", "second"), ("app:3", "third")] {
        ns.apply(&daemon_set("agent").annotation("kubernetes.io/change-cause", cause).image(image))
            .await?;
        runs(ns, image).await?;
    }
    is("history", ns.history(AGENT).await?, ["1 first", "2 second", "3 third"])?;

    ns.kubectl(&format!("rollout undo {AGENT}")).await?;
    runs(ns, "app:2").await?;
    ns.kubectl(&format!("rollout undo {AGENT} --to-revision=1")).await?;
    runs(ns, "app:1").await?;
    is("history at the end", ns.history(AGENT).await?, ["3 third", "4 second", "5 first"])
}

pub(super) async fn restarts(ns: &Namespace<'_>) -> Result<()> {
    ns.apply(&daemon_set("agent")).await?;
    runs(ns, "app:1").await?;
    let before = ns.pod_names().await?;
    ns.kubectl(&format!("rollout restart {AGENT}")).await?;
    runs(ns, "app:1").await?;
    is("pods that stayed", ns.pod_names().await?.intersection(&before).count(), 0)
}

pub(super) async fn writes_revisions_in_stocks_bytes(ns: &Namespace<'_>) -> Result<()> {
    let agent = daemon_set("agent").container(json!({"args": ["a < b && café > 日本"]}));
    ns.apply(&agent).await?;
    runs(ns, "app:1").await?;

    // kubectl skips an undo only when its own encoding of the template equals the revision's.
    let reply = ns.kubectl(&format!("rollout undo {AGENT} --to-revision=1")).await?;
    ensure!(reply.contains("skipped rollback"), "kubectl did not recognise the revision: {reply}");

    let mut template = ns.get(Kind::DaemonSet, "agent").await?["spec"]["template"].take();
    template["$patch"] = json!("replace");
    template.sort_all_objects();
    let expected = json!({"spec": {"template": template}}).to_string();
    let expected = expected.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026");
    let mut stored = Vec::new();
    for revision in ns.list(Kind::ControllerRevision).await? {
        stored.push(ns.revision_data(name(&revision)).await?);
    }
    is("the revisions' data", stored, [expected])
}

/// Waits until the rollout is over and each node has one pod, of this image.
async fn runs(ns: &Namespace<'_>, image: &str) -> Result<()> {
    ns.rolled_out(AGENT).await?;
    becomes("one pod a node", async || ns.images().await, [image; NODES]).await
}
