//! A pod's volumes, and the sources that only a pod can have.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{environment, volume_sources};
use crate::Fields;
use crate::registry::core::claim;
use crate::validation::{FieldPath, Quoted, format, metadata};

/// The valid volumes, by name. Only these can be mounted.
pub(super) type Volumes<'a> = HashMap<&'a str, &'a Value>;

/// Of several sources, the real server takes the first in this order, and refuses the others.
const SOURCES: [&str; 30] = [
    "emptyDir",
    "hostPath",
    "gitRepo",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "secret",
    "nfs",
    "iscsi",
    "glusterfs",
    "flocker",
    "persistentVolumeClaim",
    "rbd",
    "cinder",
    "cephfs",
    "quobyte",
    "downwardAPI",
    "fc",
    "flexVolume",
    "configMap",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "storageos",
    "projected",
    "scaleIO",
    "csi",
    "ephemeral",
    "image",
];
const FILE_FIELDS: [&str; 5] = [
    "metadata.annotations",
    "metadata.labels",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
];

/// `pod` is the metadata of a pod. A template has none.
pub(super) fn check<'a>(volumes: &FieldPath<'a>, pod: Option<&Value>) -> Volumes<'a> {
    let (all, pod_name) = (volumes.value.items(), pod.map_or("", |pod| pod["name"].text()));
    let ephemeral: HashSet<_> = all
        .iter()
        .filter(|volume| volume.get("ephemeral").is_some())
        .map(|volume| volume["name"].text())
        .collect();
    let mut valid = Volumes::new();
    for (volume, value) in volumes.items().zip(all) {
        let name = volume.get("name");
        let is_valid = volume.passes(|| {
            sources(&volume, pod_name);
            if valid.contains_key(name.require().dns_label().text()) {
                name.duplicate();
            }
        });
        if is_valid {
            valid.insert(value["name"].text(), value);
        }
        let source = volume.get("persistentVolumeClaim");
        let claim = source.get("claimName");
        let owner = claim.text().strip_prefix(pod_name).and_then(|rest| rest.strip_prefix('-'));
        claim.invalid_if(
            !pod_name.is_empty() && owner.is_some_and(|owner| ephemeral.contains(owner)),
            "must not reference a PVC that gets created for an ephemeral volume",
        );
    }
    valid
}

fn sources(volume: &FieldPath<'_>, pod_name: &str) {
    let mut given = SOURCES.into_iter().filter(|field| volume.value.get(field).is_some());
    let Some(first) = given.next() else { return volume.missing("must specify a volume type") };
    // The real server misspells a few of these paths.
    let reported = if first == "gcePersistentDisk" { "persistentDisk" } else { first };
    source(first, &volume.get(reported).with_value(&volume.value[first]));
    for extra in given {
        let reported = match extra {
            "cephfs" => "cephFS",
            "downwardAPI" => "downwarAPI",
            _ => extra,
        };
        volume.get(reported).forbidden("may not specify more than 1 volume type");
    }
    let (name, iscsi) = (volume.get("name"), &volume.value["iscsi"]);
    name.invalid_if(
        iscsi.get("initiatorName").is_some() && name.text().len() + iscsi["targetPortal"].text().len() >= 64,
        "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.",
    );
    if first == "ephemeral" && !pod_name.is_empty() && name.is_set() {
        let claim = format!("{pod_name}-{}", name.text());
        for fault in format::dns_subdomain(&claim) {
            name.invalid(format_args!("PVC name {}: {fault}", Quoted(&claim)));
        }
    }
}

fn source(field: &str, source: &FieldPath<'_>) {
    match field {
        "emptyDir" => {
            let limit = source.get("sizeLimit");
            limit.forbid_if(
                limit.text().starts_with('-'),
                "SizeLimit field must be a valid resource quantity",
            );
        }
        "gitRepo" => {
            source.get("repository").require();
            source.get("directory").conforms(format::descending_path);
        }
        "secret" | "configMap" => {
            source.get(if field == "secret" { "secretName" } else { "name" }).require();
            file_mode(&source.get("defaultMode"));
            source.get("items").items().for_each(|item| key_to_path(&item));
        }
        "downwardAPI" => {
            file_mode(&source.get("defaultMode"));
            source.value["items"]
                .items()
                .iter()
                .for_each(|file| downward_file(&source.with_value(file)));
        }
        "persistentVolumeClaim" => {
            source.get("claimName").require();
        }
        "projected" => projected(source),
        "csi" => {
            volume_sources::csi_driver_name(&source.get("driver"));
            if let Some(secret) = source.find("nodePublishSecretRef") {
                source.get("name").with_value(secret.get("name").require().value).dns_subdomain();
            }
        }
        "ephemeral" => claim_template(source.get("volumeClaimTemplate").require()),
        "image" => source.get("pullPolicy").one_of(&["Always", "IfNotPresent", "Never"]),
        _ => volume_sources::check(field, source),
    }
}

fn claim_template(template: &FieldPath<'_>) {
    if !template.is_set() {
        return;
    }
    let fields = template.get("metadata");
    metadata::annotations(&fields.get("annotations"));
    metadata::labels(&fields.get("labels"));
    for (name, _) in fields.entries().filter(|(name, _)| !matches!(*name, "annotations" | "labels"))
    {
        fields.get(if name == "uid" { "uID" } else { name }).forbidden("cannot be set");
    }
    claim::check_spec(&template.get("spec"));
}

fn projected(volume: &FieldPath<'_>) {
    file_mode(&volume.get("defaultMode"));
    let mut paths = HashSet::new();
    for projection in volume.get("sources").items() {
        let mut take = |path: &Value, blamed: &Value| {
            let is_taken = !path.text().is_empty() && !paths.insert(path.text().to_owned());
            volume.with_value(blamed).invalid_if(is_taken, "conflicting duplicate paths");
        };
        for source in ["secret", "configMap"].into_iter().filter_map(|field| projection.find(field))
        {
            source.get("name").require();
            for item in source.get("items").items() {
                key_to_path(&item);
                take(&item.value["path"], &source.value["name"]);
            }
        }
        for file in projection.value["downwardAPI"]["items"].items() {
            downward_file(&projection.get("downwardAPI").with_value(file));
            take(&file["path"], &file["path"]);
        }
        if let Some(token) = projection.find("serviceAccountToken") {
            let lifetime = token.get("expirationSeconds");
            lifetime.invalid_if(
                lifetime.int() < 600,
                "may not specify a duration less than 10 minutes",
            );
            lifetime.invalid_if(
                lifetime.int() > 1 << 32,
                "may not specify a duration larger than 2^32 seconds",
            );
            file_path(&volume.get("path").with_value(&token.value["path"]));
        }
        projection.forbid_if(
            projection.entries().count() > 1,
            "may not specify more than 1 volume type per source",
        );
    }
}

/// For a pod without a ServiceAccount.
pub(super) fn forbid_tokens(volumes: &FieldPath<'_>) {
    for volume in volumes.items() {
        for projection in volume.get("projected").get("sources").items() {
            projection.forbid_fields(
                &["serviceAccountToken"],
                "must not be specified when serviceAccountName is not set",
            );
        }
    }
}

fn key_to_path(item: &FieldPath<'_>) {
    item.get("key").require();
    file_path(&item.get("path"));
    file_mode(&item.get("mode"));
}

fn downward_file(file: &FieldPath<'_>) {
    file_path(&file.get("path"));
    match (file.find("fieldRef"), file.find("resourceFieldRef")) {
        (Some(field), resource) => {
            environment::field_reference(&field, &FILE_FIELDS);
            if resource.is_some() {
                let rule = "fieldRef and resourceFieldRef can not be specified simultaneously";
                file.invalid_showing(Quoted("resource"), rule);
            }
        }
        (None, Some(resource)) => environment::resource_reference(&resource, true),
        (None, None) => file.missing("one of fieldRef and resourceFieldRef is required"),
    }
    file_mode(&file.get("mode"));
}

/// The kubelet keeps names such as `..data` for itself.
fn file_path(path: &FieldPath<'_>) {
    path.require().conforms(format::descending_path);
    let is_reserved = path.text().starts_with("..") && !path.text().starts_with("../");
    path.invalid_if(is_reserved, "must not start with '..'");
}

fn file_mode(mode: &FieldPath<'_>) {
    mode.invalid_if(
        !(0..=0o777).contains(&mode.int()),
        "must be a number between 0 and 0777 (octal), both inclusive",
    );
}
