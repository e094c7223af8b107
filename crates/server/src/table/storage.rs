//! Cells of volumes, their claims and their classes.

use rollcall_api::Fields;
use serde_json::Value;

use super::cells::joined;

pub(super) fn access_modes(holder: &Value) -> String {
    let short = [
        ("ReadWriteOnce", "RWO"),
        ("ReadOnlyMany", "ROX"),
        ("ReadWriteMany", "RWX"),
        ("ReadWriteOncePod", "RWOP"),
    ];
    let modes = holder["accessModes"].items();
    joined(
        short
            .into_iter()
            .filter(|(mode, _)| modes.iter().any(|given| given == mode))
            .map(|(_, short)| short),
    )
}

pub(super) fn phase(object: &Value) -> String {
    let is_terminating = object["metadata"]["deletionTimestamp"].is_string();
    if is_terminating { "Terminating" } else { object["status"]["phase"].text() }.into()
}

pub(super) fn claim(volume: &Value) -> String {
    let claim = volume["spec"].get("claimRef");
    claim
        .map(|claim| format!("{}/{}", claim["namespace"].text(), claim["name"].text()))
        .unwrap_or_default()
}

pub(super) fn class_name(class: &Value) -> String {
    let is_default =
        class["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] == "true";
    format!("{}{}", class["metadata"]["name"].text(), if is_default { " (default)" } else { "" })
}
