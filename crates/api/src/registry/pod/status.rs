//! A pod's `status` subresource.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Value, json};

use super::{is_sidecar, security_context, update};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::stored_spec;
use crate::validation::{FieldPath, format, ip};

const STATUS_LISTS: [&str; 3] =
    ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];

pub(super) fn prepare(pod: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    pod["metadata"].set("ownerReferences", old["metadata"]["ownerReferences"].clone());
    let (status, old) = (&mut pod["status"], &old["status"]);
    status.fill("qosClass", old["qosClass"].clone());
    keep_observed_generations(status, old);
    // `podIP` is the first of `podIPs`, and has the last word.
    match status.get("podIP").cloned() {
        Some(first) if status["podIPs"].get(0).is_none_or(|listed| listed["ip"] != first) => {
            status.set("podIPs", json!([{"ip": first}]));
        }
        Some(_) => {}
        None => {
            let first = status.pointer("/podIPs/0/ip").filter(|first| *first != "").cloned();
            status.set("podIP", first);
        }
    }
    if !attributes.state.config.alpha_features.of_pods {
        status.remove("extendedResourceClaimStatus");
        for list in STATUS_LISTS {
            status
                .each(list)
                .for_each(|container| drop(container.remove("allocatedResourcesStatus")));
        }
    }
}

/// A client that does not know these fields leaves them as they were.
fn keep_observed_generations(status: &mut Value, old: &Value) {
    const FIELD: &str = "observedGeneration";
    status.fill(FIELD, old[FIELD].clone());
    if old["conditions"].items().iter().all(|condition| condition.get(FIELD).is_none()) {
        return;
    }
    let mut by_type = HashMap::<_, VecDeque<_>>::new();
    for condition in old["conditions"].items() {
        by_type.entry(condition["type"].text()).or_default().push_back(&condition[FIELD]);
    }
    for condition in status.each("conditions") {
        let generation = by_type.get_mut(condition["type"].text()).and_then(VecDeque::pop_front);
        condition.fill(FIELD, generation.cloned());
    }
}

pub(super) fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    // Few writes need the spec, which is costly to parse.
    let spec = || stored_spec::<Value>(root, attributes);
    if root.value["metadata"]["annotations"] != old["metadata"]["annotations"] {
        update::check_annotations(root, old, &spec());
    }
    let (status, old) = (root.get("status"), &old["status"]);
    for condition in status.get("conditions").items() {
        generation(&condition);
        condition.get("Type").text_conforms(condition.get("type").text(), format::qualified_name);
    }
    status.get("nominatedNodeName").dns_subdomain();
    generation(&status);
    status.get("qosClass").immutable(old.get("qosClass"));
    for list in STATUS_LISTS {
        restarts(&status, list, old[list].items(), spec);
    }
    if let Some(claims) = status.find("resourceClaimStatuses") {
        claim_statuses(&claims, &spec());
    }
    addresses(&status.get("podIPs"));
    let hosts = status.get("hostIPs");
    if let Some(first) = hosts.items().next() {
        let address = first.get("ip");
        address
            .invalid_if(address.text() != status.get("hostIP").text(), "must be equal to `hostIP`");
    }
    addresses(&hosts);
    for list in STATUS_LISTS {
        users(&status.get(list), spec);
    }
}

fn generation(holder: &FieldPath<'_>) {
    let generation = holder.get("observedGeneration");
    generation.invalid_if(generation.int() < 0, "must be a non-negative integer");
}

/// A container that has ended runs again only if its restart policy says so.
fn restarts(status: &FieldPath<'_>, list: &str, old: &[Value], spec: impl Fn() -> Value) {
    let has_ended = |container: &Value| container["state"].get("terminated").is_some();
    if !old.iter().any(has_ended) {
        return;
    }
    let statuses = status.get(list);
    let alive = statuses.value.items().iter().filter(|container| !has_ended(container));
    let alive: HashSet<_> = alive.map(|container| container["name"].text()).collect();
    if alive.is_empty() {
        return;
    }
    let spec = spec();
    let sidecars = spec["initContainers"].items().iter().filter(|container| is_sidecar(container));
    let sidecars: HashSet<_> = sidecars.map(|container| container["name"].text()).collect();
    for (place, container) in old.iter().enumerate().filter(|(_, container)| has_ended(container)) {
        let name = container["name"].text();
        let may_restart = match spec["restartPolicy"].text() {
            _ if list == "ephemeralContainerStatuses" => false,
            _ if list == "initContainerStatuses" && sidecars.contains(name) => true,
            "OnFailure" => container["state"]["terminated"]["exitCode"] != 0,
            policy => policy == "Always",
        };
        let rule = "may not be transitioned to non-terminated state";
        statuses.index(place).get("state").forbid_if(alive.contains(name) && !may_restart, rule);
    }
}

fn claim_statuses(statuses: &FieldPath<'_>, spec: &Value) {
    let claims: HashSet<_> =
        spec["resourceClaims"].items().iter().map(|claim| claim["name"].text()).collect();
    let mut names = HashSet::new();
    for status in statuses.items() {
        let name = status.get("name");
        name.invalid_if(
            !claims.contains(name.text()),
            "must match the name of an entry in `spec.resourceClaims`",
        );
        name.distinct(&mut names);
        if let Some(claim) = status.present("resourceClaimName") {
            name.text_conforms(claim.text(), format::dns_subdomain);
        }
    }
}

fn addresses(list: &FieldPath<'_>) {
    list.items().for_each(|item| item.text_conforms(item.get("ip").text(), ip::address));
    let items = list.value.items();
    if items.len() < 2 {
        return;
    }
    let mut families = HashSet::new();
    for (place, text) in items.iter().map(|item| item["ip"].text()).enumerate() {
        let Some(address) = ip::parse(text) else {
            let cause = format_args!(
                "failed to check for dual stack with error:invalid IP[{place}]: {text:.100}"
            );
            list.report("InternalError", "Internal error", cause);
            families.clear();
            break;
        };
        families.insert(address.is_ipv4());
    }
    list.invalid_if(
        families.len() < items.len(),
        "may specify no more than one IP for each IP family",
    );
}

fn users(statuses: &FieldPath<'_>, spec: impl Fn() -> Value) {
    let mut is_windows = None;
    for status in statuses.items() {
        let user = status.get("user");
        let Some(linux) = user.find("linux") else { continue };
        if *is_windows.get_or_insert_with(|| spec()["os"]["name"] == "windows") {
            linux.forbidden("cannot be set for a windows pod");
            continue;
        }
        security_context::id(&linux.get("uid"));
        security_context::id(&linux.get("gid"));
        linux.get("supplementalGroups").items().for_each(|group| security_context::id(&group));
    }
}

pub(super) fn warnings(pod: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(pod, |root| {
        for list in ["podIPs", "hostIPs"] {
            root.get("status")
                .get(list)
                .items()
                .for_each(|item| ip::warn_if_not_canonical(&item.get("ip")));
        }
    })
}
