//! Nodes.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::{not_enforced, old_at};
use crate::validation::{FieldPath, Shown, format, network, resources};

const OBSOLETE_ANNOTATIONS: [&str; 2] =
    ["scheduler.alpha.kubernetes.io/taints", "scheduler.alpha.kubernetes.io/preferAvoidPods"];

pub(in crate::registry) const NODE: Strategy = Strategy {
    keeps_initial_status: true,
    set_defaults,
    prepare: drop_dynamic_config,
    validate,
    warnings,
    ..Strategy::PLAIN
};

pub(in crate::registry) const STATUS: Strategy =
    Strategy { prepare: drop_dynamic_config, validate: validate_status, ..Strategy::PLAIN };

fn set_defaults(node: &mut Value) {
    let spec = &mut node["spec"];
    // The older field wins where the two disagree.
    match spec.get("podCIDR").cloned() {
        Some(range) if spec.pointer("/podCIDRs/0") != Some(&range) => {
            spec.set("podCIDRs", json!([range]))
        }
        Some(_) => {}
        None => {
            spec.set("podCIDR", spec.pointer("/podCIDRs/0").filter(|range| *range != "").cloned())
        }
    }
    let status = &mut node["status"];
    status.fill("allocatable", status.get("capacity").cloned());
}

/// Kubernetes has removed dynamic kubelet configuration.
fn drop_dynamic_config(node: &mut Value, _: &Attributes<'_>) {
    node["spec"].remove("configSource");
    node["status"].remove("config");
}

fn validate(node: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = node.get("spec");
    // The real server reports these two under `metadata`.
    taints(&node.get("metadata.taints").with_value(&spec.value["taints"]));
    let swap = &node.value["status"]["nodeInfo"]["swap"]["capacity"];
    if swap.is_number() {
        node.get("metadata.nodeSwapStatus.capacity").with_value(swap).positive();
    }
    validate_status(node, attributes);

    let ranges = spec.get("podCIDRs");
    ranges.items().for_each(|range| range.conforms(network::cidr));
    let families: HashSet<_> = ranges
        .texts()
        .filter_map(network::parse_cidr)
        .map(|range| range.addr().is_ipv4())
        .collect();
    ranges.invalid_if(
        ranges.count() > families.len().max(1),
        "may specify no more than one CIDR for each IP family",
    );
    let Some(old) = attributes.old_spec() else { return };
    for (field, name) in [("podCIDRs", "podCIDR"), ("providerID", "providerID")] {
        spec.get(field).forbid_if(
            spec.get(field).differs_from(old.get(field)),
            format_args!("node updates may not change {name} except from \"\" to valid"),
        );
    }
    let external_id = spec.get("externalID");
    external_id.forbid_if(
        external_id.differs_from(old_at(attributes, "/spec/externalID")),
        "may not be updated",
    );
}

fn taints(taints: &FieldPath<'_>) {
    let mut seen = HashSet::new();
    for taint in taints.items() {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| taint.get(field));
        key.conforms(format::qualified_name);
        let faults = format::label_value(value.text());
        value.invalid_if(!faults.is_empty(), faults.join(";"));
        effect.require_one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        if !seen.insert((taint.value["key"].text(), taint.value["effect"].text())) {
            let lead = format_args!("Duplicate value: {}", Shown(taint.value));
            taint.report(
                "FieldValueDuplicate",
                lead,
                "taints must be unique by key and effect pair",
            );
        }
    }
}

fn validate_status(node: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let status = node.get("status");
    for list in ["capacity", "allocatable"].map(|field| status.get(field)) {
        list.value.entries().for_each(|(name, _)| resources::amount(&list.get(name), name));
    }
    let mut seen = HashSet::new();
    for address in status.get("addresses").items().filter(|_| attributes.old.is_some()) {
        if !seen.insert(address.value) {
            address.duplicate();
        }
    }
}

fn warnings(node: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(node, |node| {
        let spec = node.get("spec");
        if let Some(id) = spec.find("externalID") {
            id.warn("this field is deprecated, and is unused by Kubernetes");
        }
        spec.get("podCIDRs").items().for_each(|range| network::warn_of_cidr(&range));
        for key in OBSOLETE_ANNOTATIONS {
            if node.value["metadata"]["annotations"].get(key).is_some() {
                node.warn(
                    not_enforced(&format!("the annotation {key}"), "neither checks nor obeys it")
                        .concat(),
                );
            }
        }
    })
}
