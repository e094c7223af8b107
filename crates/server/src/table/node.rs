//! Cells of a node.

use rollcall_api::Fields;
use serde_json::Value;

use super::cells::{NONE, each, has_condition, joined, or};

pub(super) fn status(node: &Value) -> String {
    let is_known = each(&node["status"]["conditions"], "type").any(|it| it == "Ready");
    let state = if has_condition(node, "Ready") {
        "Ready"
    } else if is_known {
        "NotReady"
    } else {
        "Unknown"
    };
    joined(
        [state]
            .into_iter()
            .chain((node["spec"]["unschedulable"] == true).then_some("SchedulingDisabled")),
    )
}

pub(super) fn roles(node: &Value) -> String {
    let labels = node["metadata"]["labels"].entries();
    or(&joined(labels.filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/"))), NONE)
}

pub(super) fn address(node: &Value, kind: &str) -> String {
    let found = node["status"]["addresses"].items().iter().find(|it| it["type"] == kind);
    found.map_or(NONE, |it| it["address"].text()).to_owned()
}
