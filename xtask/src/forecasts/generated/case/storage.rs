//! Claims, their classes and their volumes.

use rollcall_fixtures::{self as fixtures, Manifest, object};
use serde_json::json;

use super::draft::{Draft, ZONES, mount, name_of};
use super::{STORAGE_DRIVER, ZONE};
use crate::api::Kind;

pub(super) fn volumes(draft: &mut Draft) {
    match draft.kind {
        Kind::StatefulSet => claim_templates(draft),
        Kind::Deployment => shared_claim(draft),
        _ => {}
    }
}

/// Adds a StorageClass, and returns its name. A volume that waits for its first consumer is zonal.
pub(super) fn class(draft: &mut Draft) -> String {
    let (suffix, mode) = if draft.chance(65) {
        draft.note("zonal volumes");
        ("zonal", "WaitForFirstConsumer")
    } else {
        ("regional", "Immediate")
    };
    let class = draft
        .cluster_scoped("storage.k8s.io/v1", "StorageClass", suffix)
        .with(json!({"provisioner": STORAGE_DRIVER, "volumeBindingMode": mode}));
    let name = name_of(&class);
    if draft.existing.iter().all(|other| name_of(other) != name) {
        draft.existing.insert(0, class);
    }
    name
}

pub(super) fn claim(name: &str, class: &str, access_mode: &str) -> Manifest {
    object("v1", "PersistentVolumeClaim", name).spec(json!({
        "accessModes": [access_mode],
        "storageClassName": class,
        "resources": {"requests": {"storage": "1Gi"}},
    }))
}

fn claim_templates(draft: &mut Draft) {
    draft.note("claim templates");
    let (class, when_scaled) = (class(draft), draft.pick(&["Retain", "Delete"]));
    let template = json!({"metadata": {"name": "data"}, "spec": claim("data", &class, "ReadWriteOnce")["spec"]});
    draft.both(|set| {
        set.claims(when_scaled, "Retain")
            .spec(json!({"volumeClaimTemplates": [template]}))
            .container(json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}))
    });
    if draft.is_release && draft.chance(40) {
        draft.note("storage quota");
        let (claims, replicas) =
            (draft.replicas + draft.pick(&[0, 1, 2]), draft.replicas + draft.pick(&[1, 2]));
        let hard = if draft.chance(50) {
            json!({"requests.storage": format!("{claims}Gi")})
        } else {
            json!({"persistentvolumeclaims": claims.to_string()})
        };
        draft.rules.push(fixtures::quota("storage", hard));
        draft.change(|set| set.replicas(replicas));
    }
}

fn shared_claim(draft: &mut Draft) {
    let mode = draft.pick(&["ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]);
    draft.note(mode);
    if mode != "ReadWriteMany" {
        draft.set_replicas(1);
    }
    let class = if draft.chance(30) { static_volume(draft, mode) } else { class(draft) };
    draft.existing.push(claim("data", &class, mode));
    draft.both(|workload| mount(workload, json!({"persistentVolumeClaim": {"claimName": "data"}})));
}

/// Adds a volume in the first zone for the claim `data`, and returns its class, which is none.
fn static_volume(draft: &mut Draft, access_mode: &str) -> String {
    draft.note("zonal volumes");
    let zone = json!({"key": ZONE, "operator": "In", "values": [ZONES[0]]});
    let volume = draft.cluster_scoped("v1", "PersistentVolume", "data").spec(json!({
        "accessModes": [access_mode],
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": draft.name, "name": "data"},
        "csi": {"driver": STORAGE_DRIVER, "volumeHandle": draft.name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}},
    }));
    draft.existing.push(volume);
    String::new()
}
