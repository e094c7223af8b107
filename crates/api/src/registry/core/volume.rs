//! PersistentVolumes.

use serde_json::{Value, json};

use super::claim;
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::{Strategy, pod};
use crate::validation::{FieldPath, format, metadata};

const MOUNT_OPTIONS_ANNOTATION: &str = "volume.beta.kubernetes.io/mount-options";

/// In the order in which the real server looks for them.
const SOURCES: &str = "hostPath gcePersistentDisk awsElasticBlockStore glusterfs flocker nfs rbd \
    quobyte cephfs iscsi cinder fc flexVolume azureFile vsphereVolume photonPersistentDisk \
    portworxVolume azureDisk scaleIO local storageos csi";
const SOURCES_WITH_MOUNT_OPTIONS: &str = "gcePersistentDisk awsElasticBlockStore glusterfs nfs rbd \
    quobyte cephfs iscsi cinder azureFile vsphereVolume photonPersistentDisk azureDisk";

/// The field, its name in the warning, and the releases that deprecated and removed it.
const REMOVED_SOURCES: [(&str, &str, u8, u8); 6] = [
    ("cephfs", "cephfs", 28, 31),
    ("photonPersistentDisk", "photonPersistentDisk", 11, 16),
    ("scaleIO", "scaleIO", 16, 22),
    ("storageos", "storageOS", 22, 25),
    ("glusterfs", "glusterfs", 25, 26),
    ("rbd", "rbd", 28, 31),
];

/// The labels of a volume's node affinity that may be replaced, and what may replace them.
const BETA_LABELS: [(&str, &str); 5] = [
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
];

pub(in crate::registry) const VOLUME: Strategy = Strategy {
    returns_deleted_object: true,
    set_defaults,
    prepare: |volume, attributes| {
        if attributes.is_creation() {
            volume.set(
                "status",
                json!({"phase": "Pending", "lastPhaseTransitionTime": attributes.now}),
            );
        }
    },
    validate,
    warnings,
    ..Strategy::PLAIN
};

pub(in crate::registry) const STATUS: Strategy =
    Strategy { prepare: date_phase, ..Strategy::PLAIN };

fn set_defaults(volume: &mut Value) {
    volume["status"].fill("phase", "Pending");
    volume["spec"].fill("persistentVolumeReclaimPolicy", "Retain");
    volume["spec"].fill("volumeMode", "Filesystem");
}

fn date_phase(volume: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old.map(|old| &old["status"]) else { return };
    let (status, field) = (&mut volume["status"], "lastPhaseTransitionTime");
    status.fill(field, old[field].clone());
    if status.get("phase") != old.get("phase") && status.get(field) == old.get(field) {
        status.set(field, json!(attributes.now));
    }
}

fn validate(volume: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = volume.get("spec");
    let [capacity, policy, affinity, attributes_class] =
        ["capacity", "persistentVolumeReclaimPolicy", "nodeAffinity", "volumeAttributesClassName"]
            .map(|field| spec.get(field));
    claim::access_modes(spec.get("accessModes").require());
    if !capacity.require().entries().map(|(name, _)| name).eq(["storage"]) {
        let lead = format_args!("Unsupported value: {}", capacity.value);
        capacity.report("FieldValueNotSupported", lead, "supported values: \"storage\"");
    }
    for (_, amount) in capacity.entries() {
        claim::valid_size(&amount);
        claim::positive(&amount);
    }
    policy.one_of(&["Delete", "Recycle", "Retain"]);
    if affinity.exists()
        && affinity
            .get("required")
            .require_saying("must specify required node constraints")
            .exists()
    {
        metadata::node_selector(&affinity.get("required"));
    }
    check_source(&spec, &attributes.key.name);
    let host_path = spec.value["hostPath"]["path"].text();
    policy.forbid_if(
        policy.text() == "Recycle"
            && host_path.starts_with('/')
            && host_path.split('/').all(|part| matches!(part, "" | ".")),
        "may not be 'recycle' for a hostPath mount of '/'",
    );
    spec.get("storageClassName").dns_subdomain();
    spec.get("volumeMode").one_of(&claim::VOLUME_MODES);
    if attributes_class.exists() {
        attributes_class.require_saying("an empty string is disallowed").dns_subdomain();
        spec.get("csi").require_saying("has to be specified when using volumeAttributesClassName");
    }
    let annotations = &volume.value["metadata"]["annotations"];
    volume.get("metadata.annotations").get(MOUNT_OPTIONS_ANNOTATION).forbid_if(
        annotations.get(MOUNT_OPTIONS_ANNOTATION).is_some()
            && !SOURCES_WITH_MOUNT_OPTIONS.split(' ').any(|source| spec.get(source).exists()),
        "may not specify mount options for this volume type",
    );
    if let Some(old) = attributes.old_spec() {
        check_update(volume, old);
    }
}

/// A spec has exactly one source.
pub(in crate::registry) fn check_source(spec: &FieldPath<'_>, volume_name: &str) {
    let mut present = SOURCES.split(' ').filter(|field| spec.get(field).exists());
    let Some(field) = present.next() else { return spec.missing("must specify a volume type") };
    let reported = if field == "gcePersistentDisk" { "persistentDisk" } else { field };
    source(field, &spec.get(reported).with_value(&spec.value[field]), volume_name);
    if field == "local" {
        spec.get("nodeAffinity").require_saying("Local volume requires node affinity");
    }
    for other in present {
        let reported = if other == "cephfs" { "cephFS" } else { other };
        spec.get(reported).forbidden("may not specify more than 1 volume type");
    }
}

fn source(field: &str, source: &FieldPath<'_>, volume_name: &str) {
    match field {
        "local" => source.get("path").require_conforming(format::path_without_backsteps),
        "csi" => {
            pod::volume_sources::csi_driver_name(&source.get("driver"));
            source.get("volumeHandle").require();
            for step in ["controllerPublish", "controllerExpand", "nodePublish", "nodeExpand"] {
                if let Some(secret) = source.present(&format!("{step}SecretRef")) {
                    secret.get("name").require_conforming(format::dns_subdomain);
                    secret.get("namespace").require_conforming(format::dns_label);
                }
            }
        }
        _ => pod::volume_sources::check(field, source),
    }
    // What the same source in a pod does not have.
    match field {
        "cinder" | "storageos" if source.get("secretRef").exists() => {
            source.get("secretRef").get("namespace").require();
        }
        "azureFile" if source.get("secretNamespace").exists() => {
            source.get("secretNamespace").require();
        }
        "glusterfs" => source.get("endpointsNamespace").conforms_if_present(format::dns_label),
        "iscsi" => {
            if let Some(secret) = source.present("secretRef") {
                secret.get("name").require();
            }
            let portal = &source.value["targetPortal"];
            source.get("targetportal").with_value(portal).invalid_if(
                source.get("initiatorName").exists() && volume_name.len() + portal.text().len() >= 64,
                "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.",
            );
        }
        _ => {}
    }
}

fn check_update(volume: &FieldPath<'_>, old: &Value) {
    let spec = volume.get("spec");
    let is_changed = |field: &str| {
        let mut source = spec.value[field].clone();
        if old[field].get("controllerExpandSecretRef").is_none() {
            source.remove("controllerExpandSecretRef");
        }
        source != old[field]
    };
    spec.get("persistentvolumesource").forbid_if(
        SOURCES.split(' ').any(is_changed),
        "spec.persistentvolumesource is immutable after creation",
    );
    volume
        .get("volumeMode")
        .with_value(&spec.value["volumeMode"])
        .immutable(Some(&old["volumeMode"]));
    let affinity = volume.get("nodeAffinity").with_value(&spec.value["nodeAffinity"]);
    if old
        .get("nodeAffinity")
        .is_some_and(|old| without_beta_labels(old) != without_beta_labels(affinity.value))
    {
        affinity.invalid_or_null("field is immutable, except for updating from beta label to GA");
    }
    let class = spec.get("volumeAttributesClassName");
    class.forbid_if(
        old.get("volumeAttributesClassName").is_some() && !class.exists(),
        "update from non-nil value to nil is forbidden",
    );
}

fn without_beta_labels(affinity: &Value) -> Value {
    let mut affinity = affinity.clone();
    let terms = affinity
        .get_mut("required")
        .into_iter()
        .flat_map(|required| required.each("nodeSelectorTerms"));
    for requirement in terms.flat_map(|term| term.each("matchExpressions")) {
        if let Some((_, label)) = BETA_LABELS.iter().find(|(beta, _)| requirement["key"] == *beta) {
            requirement.set("key", *label);
        }
    }
    affinity
}

fn warnings(volume: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(volume, |volume| {
        claim::warn_of_class_annotation(volume);
        let (metadata, spec) = (volume.get("metadata"), volume.get("spec"));
        let annotations = metadata.get("annotations");
        let (options, policy) =
            (annotations.key(MOUNT_OPTIONS_ANNOTATION), spec.get("persistentVolumeReclaimPolicy"));
        if options.exists() {
            options.warn("deprecated since v1.31; use \"mountOptions\" attribute instead");
        }
        if policy.text() == "Recycle" {
            policy.warn("The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.");
        }
        for term in spec.get("nodeAffinity").get("required").get("nodeSelectorTerms").items() {
            pod::warnings::node_selector_term(&term);
        }
        for (field, name, deprecated, removed) in REMOVED_SOURCES {
            if spec.get(field).exists() {
                spec.get(name).warn(format_args!(
                    "deprecated in v1.{deprecated}, non-functional in v1.{removed}+"
                ));
            }
        }
    })
}
