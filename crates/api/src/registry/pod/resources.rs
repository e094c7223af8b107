//! The requests and limits of a pod and of its containers.

use std::collections::{BTreeSet, HashSet};

use rollcall_objects::Quantity;
use serde_json::{Value, json};

use crate::Fields;
use crate::defaults::{container_totals, is_pod_level_resource};
use crate::json::{all_containers, quantity};
use crate::validation::resources::{self, is_huge_pages, is_overcommittable};
use crate::validation::{FieldPath, Quoted};

type CheckName = fn(&FieldPath<'_>, &str);

/// `claims` are the names of the pod's resource claims.
pub(super) fn of_container(requirements: &FieldPath<'_>, claims: &BTreeSet<&str>) {
    amounts(requirements, resources::container_name);
    claim_references(&requirements.get("claims"), claims);
}

/// The `overhead` of a pod or of a RuntimeClass, which the real server reports as limits.
pub(crate) fn overhead(overhead: &FieldPath<'_>) {
    if overhead.is_set() {
        let requirements = json!({"limits": overhead.value});
        amounts(&overhead.with_value(&requirements), resources::container_name);
    }
}

/// A pod's own `resources`, which must hold those of its containers.
pub(super) fn pod_level(spec: &FieldPath<'_>, claims: &BTreeSet<&str>) {
    let Some(own) = spec.find("resources") else { return };
    if spec.value["os"]["name"] == "windows" {
        return own.forbidden("may not be set for a windows pod");
    }
    own.forbid_fields(&["claims"], "claims may not be set for Resources at pod-level");
    amounts(&own, pod_level_name);
    claim_references(&own.get("claims"), claims);

    let totals = container_totals(spec.value);
    for (side, totals) in [("requests", &totals.requests), ("limits", &totals.limits)] {
        let list = own.get(side);
        for (name, amount) in
            list.entries().filter(|(name, _)| side == "requests" || is_huge_pages(name))
        {
            if let Some(total) =
                totals.get(name).filter(|total| Some(**total) > quantity(amount.value))
            {
                amount.invalid(format_args!(
                    "must be greater than or equal to aggregate container {side} of {total}"
                ));
            }
        }
    }
    let containers = own.get("containers").with_value(&spec.value["containers"]);
    for container in containers.items() {
        for (name, limit) in container.value["resources"]["limits"].entries() {
            let of_pod = quantity(&own.value["limits"][name]);
            if let Some(of_pod) = of_pod.filter(|of_pod| quantity(limit) > Some(*of_pod)) {
                let rule = format_args!("must be less than or equal to pod limits of {of_pod}");
                container.key(name).get("limits").with_value(limit).invalid(rule);
            }
        }
    }
}

fn pod_level_name(path: &FieldPath<'_>, name: &str) {
    if path.passes(|| resources::name(path, name)) && !is_pod_level_resource(name) {
        path.with_value(&name.into()).one_of(&["cpu", "hugepages-", "memory"]);
    }
}

fn amounts(requirements: &FieldPath<'_>, check_name: CheckName) {
    let (limits, requests) = (requirements.get("limits"), requirements.get("requests"));
    let (mut has_huge_pages, mut has_cpu_or_memory) = (false, false);
    for (name, amount) in limits.entries().chain(requests.entries()) {
        check_name(&amount, name);
        resources::amount(&amount, name);
        has_cpu_or_memory |= matches!(name, "cpu" | "memory");
        if let Some(page) = name.strip_prefix("hugepages-") {
            has_huge_pages = true;
            let page = page.parse().map_or(0, Quantity::nanos);
            let is_multiple = page > 0
                && page % Quantity::whole(1).nanos() == 0
                && quantity(amount.value).is_some_and(|amount| amount.nanos() % page == 0);
            let rule = format_args!("{} is not positive integer multiple of {name}", amount.text());
            amount.invalid_if(!is_multiple, rule);
        }
    }
    for (name, request) in requests.value.entries() {
        let (path, request) = (requests.with_value(request), quantity(request));
        match (quantity(&limits.value[name]), is_overcommittable(name)) {
            (None, true) => {}
            (None, false) => limits.missing("Limit must be set for non overcommitable resources"),
            (Some(limit), true) => path.invalid_if(
                request > Some(limit),
                format_args!("must be less than or equal to {name} limit of {limit}"),
            ),
            (Some(limit), false) => path.invalid_if(
                request != Some(limit),
                format_args!("must be equal to {name} limit of {limit}"),
            ),
        }
    }
    requirements.forbid_if(has_huge_pages && !has_cpu_or_memory, "HugePages require cpu or memory");
}

/// A container may use a whole claim once, or each of its requests once.
fn claim_references(references: &FieldPath<'_>, claims: &BTreeSet<&str>) {
    let (mut used, mut touched) = (HashSet::new(), HashSet::new());
    for reference in references.items() {
        let (name, request) = (reference.value["name"].text(), reference.get("request"));
        if name.is_empty() {
            reference.missing("");
            continue;
        }
        let is_touched = !touched.insert(name);
        if used.contains(name) || is_touched && !request.is_set() {
            reference.duplicate_showing(Quoted(name));
            used.insert(name.to_owned());
        } else {
            let key = if request.dns_label().is_set() {
                format!("{name}/{}", request.text())
            } else {
                name.to_owned()
            };
            if let Some(key) = used.replace(key) {
                reference.duplicate_showing(Quoted(&key));
            }
        }
        if !claims.contains(name) && !reference.is_report_full() {
            let known = match Vec::from_iter(claims.iter().copied()).join(", ") {
                names if names.is_empty() => " which is empty".to_owned(),
                names => format!(": {names:.10000}"),
            };
            reference.report(
                "FieldValueNotFound",
                format_args!("Not found: {}", Quoted(name)),
                format_args!("must be one of the names in pod.spec.resourceClaims{known}"),
            );
        }
    }
}

/// The QoS class of a pod with this spec.
pub(super) fn quality_of_service(spec: &Value) -> &'static str {
    let holders: Vec<_> = match spec.get("resources") {
        Some(own) => vec![own],
        None => all_containers(spec).map(|container| &container["resources"]).collect(),
    };
    let amount = |value| quantity(value).filter(|amount| *amount > Quantity::default());
    let asks: Vec<_> = holders
        .iter()
        .flat_map(|given| {
            ["cpu", "memory"]
                .map(|name| ["requests", "limits"].map(|side| amount(&given[side][name])))
        })
        .collect();
    if asks.iter().all(|ask| *ask == [None, None]) {
        "BestEffort"
    } else if asks.iter().all(|[request, limit]| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
