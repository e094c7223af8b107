//! A server with strict admission and with the features of later releases.

use anyhow::Result;
use rollcall_fixtures::{claim_template, cron_job, definition, job, object, pod, stateful_set};
use serde_json::json;

use super::managers::Rollcall;
use super::workloads::{WorkloadGroup, complete, gated, make_overdue};
use crate::api::{Fields, Kind};
use crate::control_plane::OPT_IN_CONTROLLERS;
use crate::e2e::namespace::{Namespace, becomes, name};

pub(super) const FLAGS: &[&str] = &[
    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    "--feature-gates=DeploymentReplicaSetTerminatingReplicas=true,MaxUnavailableStatefulSet=true",
];

pub(super) async fn every_kind_works_under_the_shipped_roles(ns: &Namespace<'_>) -> Result<()> {
    let plane = &ns.cluster.plane;
    plane.grant_opt_in_role().await?;
    let controllers = format!("--controllers=*,{}", OPT_IN_CONTROLLERS.join(","));
    let copy = Rollcall::with_flags(ns, &[&controllers]).await?;

    terminating_pods_are_counted(ns).await?;
    a_stateful_set_spends_max_unavailable_and_hands_its_claims_over(ns).await?;
    a_budget_reads_a_custom_scale(ns).await?;
    ns.apply(&cron_job("yearly", "@yearly", &job("").completions(1, 2))).await?;
    make_overdue(ns, "yearly").await?;
    ns.kubectl("wait cronjob/yearly --for=jsonpath={.status.lastSuccessfulTime} --timeout=90s")
        .await?;
    copy.stop().await
}

async fn terminating_pods_are_counted(ns: &Namespace<'_>) -> Result<()> {
    let group = WorkloadGroup::create(ns, "web").await?;
    group.complete().await?;
    let web = group.name(Kind::Deployment);
    ns.kubectl(&format!("annotate pods --selector=app={web} rollcall/stop-seconds=9999")).await?;
    for (how, count) in [("--wait=false", 3), ("--force --grace-period=0", 0)] {
        ns.kubectl(&format!("delete pods --selector=app={web} {how}")).await?;
        let counted = async || {
            Ok(ns.get(Kind::Deployment, &web).await?["status"]["terminatingReplicas"].take())
        };
        becomes("terminatingReplicas", counted, count).await?;
    }
    Ok(())
}

async fn a_stateful_set_spends_max_unavailable_and_hands_its_claims_over(
    ns: &Namespace<'_>,
) -> Result<()> {
    ns.apply(&gated(stateful_set("db").replicas(4).unavailable(2).parallel())).await?;
    complete(ns, Kind::StatefulSet, "db").await?;
    ns.kubectl("set image statefulset/db main=app:2").await?;
    let counts = async || {
        let set = ns.get(Kind::StatefulSet, "db").await?;
        Ok(["updatedReplicas", "readyReplicas"]
            .map(|count| set.number(&format!("/status/{count}"))))
    };
    becomes("updated and ready pods", counts, [2, 2]).await?;

    // No volume is bound here, so these pods stay Pending.
    let set = stateful_set("store").replicas(2).parallel();
    ns.apply(&set.spec(json!({"volumeClaimTemplates": [claim_template()]}))).await?;
    let owner = async || {
        let claim = ns.get(Kind::PersistentVolumeClaim, "data-store-0").await?;
        Ok(claim.text("/metadata/ownerReferences/0/name").to_owned())
    };
    becomes("the pods", async || Ok(ns.pod_names().await?.contains("store-1")), true).await?;
    let policy = json!({"whenDeleted": "Delete", "whenScaled": "Delete"});
    let spec = json!({"replicas": 1, "persistentVolumeClaimRetentionPolicy": policy});
    ns.patch(Kind::StatefulSet, "store", json!({"spec": spec})).await?;
    // The surplus pod goes only once it owns its claim.
    becomes("the pods", async || Ok(ns.pod_names().await?.contains("store-1")), false).await?;
    becomes("the first claim's owner", owner, "store").await
}

async fn a_budget_reads_a_custom_scale(ns: &Namespace<'_>) -> Result<()> {
    let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    ns.apply(&definition("Flock", "geese", json!({"subresources": {"scale": scale}}))).await?;
    ns.kubectl("wait crd/geese.example.com --for=condition=Established --timeout=60s").await?;
    let path = format!("/apis/example.com/v1/namespaces/{}/geese", ns.name);
    let flock = object("example.com/v1", "Flock", "a").spec(json!({"size": 5}));
    let flock = ns.api.create(&path, &flock).await?;

    let owners = json!([{
        "apiVersion": flock["apiVersion"], "kind": flock["kind"], "name": name(&flock),
        "uid": flock["metadata"]["uid"], "controller": true,
    }]);
    ns.apply(&pod("goose", "goose").metadata(json!({"ownerReferences": owners}))).await?;
    ns.kubectl("create pdb geese --selector=app=goose --max-unavailable=1").await?;
    let expected =
        async || ns.number(Kind::PodDisruptionBudget, "geese", "/status/expectedPods").await;
    becomes("the budget's expected pods", expected, 5).await
}
