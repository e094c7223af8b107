//! How a container uses its pod's volumes: as mounts, or as block devices.

use std::collections::HashSet;

use serde_json::Value;

use super::volumes::Volumes;
use crate::Fields;
use crate::validation::{FieldPath, format};

pub(super) fn check(container: &FieldPath<'_>, volumes: &Volumes<'_>) {
    let (mounts, devices) = (container.get("volumeMounts"), container.get("volumeDevices"));
    let (device_names, device_paths) =
        (texts(devices.value, "name"), texts(devices.value, "devicePath"));
    let is_privileged = container.value["securityContext"]["privileged"] == true;
    let mut paths = HashSet::new();
    for mount in mounts.items() {
        let (name, path) = (mount.get("name"), mount.get("mountPath"));
        if !volumes.contains_key(name.require().text()) {
            name.not_found();
        }
        path.require().invalid_if(!paths.insert(mount.value["mountPath"].text()), "must be unique");
        name.invalid_if(
            device_names.contains(name.text()),
            "must not already exist in volumeDevices",
        );
        path.invalid_if(
            device_paths.contains(path.text()),
            "must not already exist as a path in volumeDevices",
        );
        options(&mounts, &mount, is_privileged);
    }
    if devices.is_set() {
        block_devices(&devices, mounts.value, volumes);
    }
}

fn options(mounts: &FieldPath<'_>, mount: &FieldPath<'_>, is_privileged: bool) {
    // The real server reports most of these without the mount's index.
    let [sub_path, expression, propagation, recursion] =
        ["subPath", "subPathExpr", "mountPropagation", "recursiveReadOnly"]
            .map(|field| mounts.get(field).with_value(&mount.value[field]));
    sub_path.conforms_if_set(format::descending_path);
    mount.get("subPathExpr").invalid_if(
        sub_path.is_set() && expression.is_set(),
        "subPathExpr and subPath are mutually exclusive",
    );
    expression.conforms_if_set(format::descending_path);
    propagation.one_of_if_present(&["Bidirectional", "HostToContainer", "None"]);
    propagation.forbid_if(
        propagation.text() == "Bidirectional" && !is_privileged,
        "Bidirectional mount propagation is available only to privileged containers",
    );
    recursion.one_of_if_present(&["Disabled", "Enabled", "IfPossible"]);
    if matches!(recursion.text(), "Enabled" | "IfPossible") {
        recursion.forbid_if(
            mount.value["readOnly"] != true,
            "may only be specified when readOnly is true",
        );
        recursion.forbid_if(
            propagation.value.as_str().is_some_and(|mode| mode != "None"),
            "may only be specified when mountPropagation is None or not specified",
        );
    }
}

fn block_devices(devices: &FieldPath<'_>, mounts: &Value, volumes: &Volumes<'_>) {
    let (mount_names, mount_paths) = (texts(mounts, "name"), texts(mounts, "mountPath"));
    let (mut names, mut paths) = (HashSet::new(), HashSet::new());
    for device in devices.items() {
        let (name, path) = (device.get("name"), device.get("devicePath"));
        let is_repeated = name.require().is_set() && !names.insert(device.value["name"].text());
        name.invalid_if(is_repeated, "must be unique");
        match volumes.get(name.text()) {
            Some(volume) => name.invalid_if(
                volume.get("persistentVolumeClaim").or(volume.get("ephemeral")).is_none(),
                "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode",
            ),
            None => name.not_found(),
        }
        if format::path_without_backsteps(path.require().text()).is_empty() {
            path.invalid_if(!paths.insert(device.value["devicePath"].text()), "must be unique");
        } else {
            path.invalid("can not contain backsteps ('..')");
        }
        name.invalid_if(
            mount_names.contains(name.text()),
            "must not already exist in volumeMounts",
        );
        path.invalid_if(
            mount_paths.contains(path.text()),
            "must not already exist as a path in volumeMounts",
        );
    }
}

fn texts<'a>(list: &'a Value, field: &str) -> HashSet<&'a str> {
    list.items().iter().map(|item| item[field].text()).collect()
}
