//! The part of a CSI driver: it makes the volumes and attachments that stock asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;

use anyhow::{Result, bail, ensure};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::Testbed;
use super::state::{State, node_of, seconds_ready};
use crate::api::{Api, Fields, Kind, status_code};
use crate::e2e::namespace::name;
use crate::forecasts::generated::case::{CASE_LABEL, STORAGE_DRIVER, ZONE};
use crate::wait::{TIMEOUT, eventually};

/// Ends only with an error.
pub(super) async fn run(api: &Api) -> Result<()> {
    let provisioner = serve(api, Kind::PersistentVolumeClaim, provision);
    tokio::try_join!(provisioner, serve(api, Kind::VolumeAttachment, attach)).map(drop)
}

async fn serve(
    api: &Api,
    kind: Kind,
    handle: impl AsyncFn(&Api, &Value) -> Result<()>,
) -> Result<()> {
    let mut events = pin!(api.list_and_watch(kind).await?);
    while let Some(event) = events.try_next().await? {
        if matches!(event.text("/type"), "ADDED" | "MODIFIED")
            && let Err(error) = handle(api, &event["object"]).await
            // An event may be about something that is done, or gone.
            && !matches!(status_code(&error), Some(404 | 409))
        {
            return Err(error);
        }
    }
    bail!("the watch of {} ended", kind.plural())
}

async fn provision(api: &Api, claim: &Value) -> Result<()> {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    let annotation =
        |key: &str| metadata["annotations"][format!("volume.kubernetes.io/{key}")].as_str();
    if annotation("storage-provisioner") != Some(STORAGE_DRIVER) || spec["volumeName"].is_string() {
        return Ok(());
    }
    let name = format!("pvc-{}", metadata.text("/uid"));
    let mut volume = json!({
        "metadata": {"name": name, "labels": {CASE_LABEL: metadata["namespace"]}},
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "storageClassName": spec["storageClassName"],
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
            "csi": {"driver": STORAGE_DRIVER, "volumeHandle": name},
        },
    });
    // A disk is in one zone, and a shared file system in all.
    if let Some(node) = annotation("selected-node").filter(|_| !is_shared(claim)) {
        let node = api.get(&Kind::Node.object("", node)).await?;
        let zone =
            json!({"key": ZONE, "operator": "In", "values": [node["metadata"]["labels"][ZONE]]});
        volume["spec"]["nodeAffinity"] =
            json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}});
    }
    api.create(&Kind::PersistentVolume.everywhere(), &volume).await.map(drop)
}

async fn attach(api: &Api, attachment: &Value) -> Result<()> {
    if attachment["status"]["attached"] != true {
        let status = format!("{}/status", Kind::VolumeAttachment.object("", name(attachment)));
        api.patch(&status, &json!({"status": {"attached": true}})).await?;
    }
    Ok(())
}

fn is_shared(claim: &Value) -> bool {
    claim["spec"]["accessModes"][0] == "ReadWriteMany"
}

/// The kubelets are simulated, so the real attach-detach controller must bear them out: where pods
/// on several nodes use one disk, it reports Multi-Attach, and the pods of one node at most run.
pub(super) async fn confirm_attachments(testbed: &Testbed, namespace: &str) -> Result<()> {
    let contested = contested_disks(&testbed.mirror.of(namespace));
    for (claim, running_nodes) in contested {
        ensure!(
            running_nodes <= 1,
            "the simulated kubelets mounted {claim} on {running_nodes} nodes"
        );
        let path = format!(
            "{}?fieldSelector=reason=FailedAttachVolume",
            Kind::Event.collection(namespace)
        );
        eventually("the attach-detach controller", TIMEOUT, async || {
            let events = testbed.api.get(&path).await?;
            let is_witness = |event: &Value| {
                event["source"]["component"] == "attachdetach-controller"
                    && event.text("/message").contains("Multi-Attach")
            };
            ensure!(events.items("/items").iter().any(is_witness), "it does not refuse {claim}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// The claims of disks that pods on several nodes use, each with the number of nodes where one runs.
fn contested_disks(state: &State) -> BTreeMap<String, usize> {
    let mut contested = BTreeMap::new();
    for claim in state.all(Kind::PersistentVolumeClaim).filter(|claim| !is_shared(claim)) {
        let is_claim =
            |volume: &Value| volume.text("/persistentVolumeClaim/claimName") == name(claim);
        let uses_it = |pod: &&Value| {
            !node_of(pod).is_empty() && pod.items("/spec/volumes").iter().any(is_claim)
        };
        let users = || state.all(Kind::Pod).filter(uses_it);
        if users().map(node_of).collect::<BTreeSet<_>>().len() > 1 {
            let running: BTreeSet<_> =
                users().filter(|pod| seconds_ready(pod).is_some()).map(node_of).collect();
            contested.insert(name(claim).to_owned(), running.len());
        }
    }
    contested
}
