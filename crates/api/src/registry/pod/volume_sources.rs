//! The in-tree volume sources that both pods and PersistentVolumes have.

use crate::validation::{FieldPath, Quoted, format};

const HOST_PATH_TYPES: [&str; 8] = [
    "",
    "BlockDevice",
    "CharDevice",
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
];

/// Checks the source in the field of that name, such as `nfs`, as a pod has it.
pub(crate) fn check(field: &str, source: &FieldPath<'_>) {
    for name in required_fields(field) {
        source.get(name).require();
    }
    match field {
        "hostPath" if source.get("path").is_set() => {
            source.get("path").conforms(format::path_without_backsteps);
            source.get("type").one_of(&HOST_PATH_TYPES);
        }
        "gcePersistentDisk" | "awsElasticBlockStore" => source.get("partition").within(1..=255),
        "nfs" => {
            let path = source.get("path");
            path.invalid_if(!path.text().starts_with('/'), "must be an absolute path");
        }
        "iscsi" => iscsi(source),
        "flocker" => flocker(source),
        "quobyte" => quobyte(source),
        "fc" => fibre_channel(source),
        "flexVolume" => flex_options(&source.get("options")),
        "azureDisk" => azure_disk(source),
        "cinder" | "storageos" => {
            source.get("volumeName").dns_label();
            source.get("volumeNamespace").dns_label();
            if let Some(secret) = source.find("secretRef") {
                secret.get("name").require();
            }
        }
        _ => {}
    }
}

fn required_fields(field: &str) -> &'static [&'static str] {
    match field {
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "azureDisk" => &["diskName", "diskURI"],
        "azureFile" => &["secretName", "shareName"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "gcePersistentDisk" => &["pdName"],
        "glusterfs" => &["endpoints", "path"],
        "hostPath" => &["path"],
        "iscsi" => &["targetPortal", "iqn"],
        "nfs" => &["server", "path"],
        "photonPersistentDisk" => &["pdID"],
        "rbd" => &["monitors", "image"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        "vsphereVolume" => &["volumePath"],
        _ => &[],
    }
}

/// Unlike other domains, it may have capitals.
pub(crate) fn csi_driver_name(name: &FieldPath<'_>) {
    name.require().at_most_bytes(name.text().len(), 63);
    name.conforms(|text| format::dns_subdomain(&text.to_lowercase()));
}

fn iscsi(source: &FieldPath<'_>) {
    if let Some(name) = source.find("iqn") {
        iscsi_name(&name);
    }
    source.get("lun").within(0..=255);
    if source.get("chapAuthDiscovery").is_set() || source.get("chapAuthSession").is_set() {
        source.get("secretRef").require();
    }
    if let Some(name) = source.present("initiatorName") {
        iscsi_name(&source.get("initiatorname").with_value(name.value));
    }
}

/// `iqn.2001-04.com.example:disk`, or `eui.` or `naa.` and a fixed number of digits and letters.
fn iscsi_name(name: &FieldPath<'_>) {
    let has_digits = |rest: &str, count: usize| {
        rest.len() == count + 1 && rest.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric())
    };
    let is_formed = match name.text().split_at_checked(3) {
        Some(("iqn", rest)) => is_qualified_iscsi_name(rest).unwrap_or(false),
        Some(("eui", rest)) => has_digits(rest, 16),
        Some(("naa", rest)) => has_digits(rest, 32),
        _ => return name.invalid("must be valid format starting with iqn, eui, or naa"),
    };
    name.invalid_if(!is_formed, "must be valid format");
}

fn is_qualified_iscsi_name(rest: &str) -> Option<bool> {
    let (date, rest) = rest.split_at_checked(9)?;
    let (domain, target) = rest.split_once(':')?;
    let fits =
        |(byte, form): (u8, u8)| if form == b'0' { byte.is_ascii_digit() } else { byte == form };
    Some(
        date.bytes().zip(*b".0000-00.").all(fits)
            && format::consists_of(domain, b"-.")
            && !target.is_empty()
            && !target.contains(|c: char| ",;*&$|".contains(c) || c.is_ascii_whitespace()),
    )
}

fn flocker(source: &FieldPath<'_>) {
    let name = source.get("datasetName");
    match (name.is_set(), source.get("datasetUUID").is_set()) {
        (false, false) => source.missing("one of datasetName and datasetUUID is required"),
        (true, true) => source.invalid_showing(
            Quoted("resource"),
            "datasetName and datasetUUID can not be specified simultaneously",
        ),
        _ => {}
    }
    name.invalid_if(name.text().contains('/'), "must not contain '/'");
}

fn quobyte(source: &FieldPath<'_>) {
    const PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";
    let is_pair = |pair: &str| {
        pair.rsplit_once(':').is_some_and(|(host, _)| {
            !host.contains(':') || host.starts_with('[') && host.ends_with(']')
        })
    };
    let (registry, tenant) = (source.get("registry"), source.get("tenant"));
    if !registry.is_set() {
        registry.missing(PAIRS);
    } else if tenant.text().len() > 64 {
        tenant.missing("must be a UUID and may not exceed a length of 64 characters");
    } else {
        registry.invalid_if(!registry.text().split(',').all(is_pair), PAIRS);
    }
    source.get("volume").require();
}

fn fibre_channel(source: &FieldPath<'_>) {
    let (targets, lun) = (source.get("targetWWNs"), source.get("lun"));
    match (targets.is_set(), source.get("wwids").is_set()) {
        (false, false) => targets.missing("must specify either targetWWNs or wwids, but not both"),
        (true, true) => targets.invalid("targetWWNs and wwids can not be specified simultaneously"),
        _ => {}
    }
    match (targets.is_set(), lun.is_set()) {
        (true, false) => lun.missing("lun is required if targetWWNs is specified"),
        (true, true) => lun.within(0..=255),
        _ => {}
    }
}

fn flex_options(options: &FieldPath<'_>) {
    for (key, option) in options.entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            option.invalid_showing(Quoted(key), "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn azure_disk(source: &FieldPath<'_>) {
    source.get("cachingMode").one_of_if_present(&["None", "ReadOnly", "ReadWrite"]);
    source.get("kind").one_of_if_present(&["Dedicated", "Managed", "Shared"]);
    let (prefix, form) = match source.get("kind").text() {
        "Managed" => (
            "/subscriptions/",
            "{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}",
        ),
        _ => ("https://", "{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"),
    };
    let uri = source.get("diskURI");
    if !uri.text().starts_with(prefix) {
        uri.one_of(&[&[prefix, form].concat()]);
    }
}
