//! The real Helm, on the chart in `examples/shop`.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::api::Kind;
use crate::control_plane::output_of;
use crate::e2e::namespace::{Namespace, becomes, image, is};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/shop");

pub(super) async fn a_chart_is_installed_upgraded_rolled_back_and_removed(
    ns: &Namespace<'_>,
) -> Result<()> {
    let helm = async |arguments: &[&str]| {
        let mut helm = ns.cluster.plane.helm().await?;
        helm.args(["--namespace", &ns.name]).args(arguments).arg("--timeout=120s");
        output_of(helm).await
    };
    // Two of the Deployment, two of the StatefulSet, and a daemon on each of three nodes.
    let runs = async |release: &str| {
        let count =
            async || Ok(ns.live_pods().await?.iter().filter(|pod| image(pod) == release).count());
        becomes("pods of the release", count, 7).await?;
        is(
            "the discount",
            ns.kubectl("get discount sale -o jsonpath={.spec.release}/{.spec.percent}").await?,
            format!("{release}/10"),
        )
    };
    // A bare API server has no storage class.
    if ns.kubectl("get storageclass -o name").await?.is_empty() {
        let metadata = json!({"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
        ns.apply(&json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata, "provisioner": "example.com/any"})).await?;
    }
    helm(&["install", "shop", CHART, "--wait", "--wait-for-jobs"]).await?;
    runs("shop:1").await?;
    helm(&["test", "shop"]).await?;
    is("claims", ns.kubectl("get pvc -o jsonpath={..phase}").await?, "Bound Bound")?;

    let failed = helm(&["upgrade", "shop", CHART, "--set=image=shop:2,migrationExitCode=1"]).await;
    let failed = failed.err().context("an upgrade went on after its hook had failed")?.to_string();
    ensure!(failed.contains("pre-upgrade hooks failed"), "{failed}");
    runs("shop:1").await?;

    helm(&["upgrade", "shop", CHART, "--wait", "--set=image=shop:2"]).await?;
    runs("shop:2").await?;
    ns.kubectl("scale deployment/web --replicas=3").await?;
    let conflict = helm(&["rollback", "shop", "1"])
        .await
        .err()
        .context("Helm took a field that kubectl owns")?;
    ensure!(conflict.to_string().contains(".spec.replicas"), "{conflict}");
    helm(&["rollback", "shop", "1", "--wait", "--force-conflicts"]).await?;
    runs("shop:1").await?;

    helm(&["uninstall", "shop", "--wait"]).await?;
    let left = async || {
        Ok([ns.list(Kind::Pod).await?, ns.list(Kind::PersistentVolumeClaim).await?].concat().len())
    };
    becomes("pods and claims", left, 0).await?;
    let volumes = async || {
        let homes = ns.kubectl("get pv -o jsonpath={..claimRef.namespace}").await?;
        Ok(homes.matches(&ns.name).count())
    };
    becomes("their volumes", volumes, 0).await
}
