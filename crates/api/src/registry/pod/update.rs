//! What may change in a pod that exists: directly, and through `ephemeralcontainers` and `resize`.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::annotations::{self, MIRROR};
use super::scheduling::REQUIRED;
use super::{features, is_sidecar, resources};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, Shown, is_semantically_equal};

const LISTS: [&str; 2] = ["containers", "initContainers"];
const MUTABLE_FIELDS: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) fn validate(root: &FieldPath<'_>, old: &Value) {
    let (spec, old_spec) = (root.get("spec"), &old["spec"]);
    let is_unchanged = spec.value == old_spec;
    if !is_unchanged {
        super::check(root);
    }
    check_annotations(root, old, spec.value);
    if is_unchanged {
        return;
    }
    for list in LISTS {
        if spec.value[list].items().len() != old_spec[list].items().len() {
            return spec.get(list).forbidden("pod updates may not add or remove containers");
        }
    }
    if !deadline(&spec.get("activeDeadlineSeconds"), &old_spec["activeDeadlineSeconds"]) {
        return;
    }
    added_tolerations(&spec.get("tolerations"), &old_spec["tolerations"]);
    let old_gates: HashSet<_> =
        old_spec["schedulingGates"].items().iter().map(|gate| gate["name"].text()).collect();
    for gate in spec.get("schedulingGates").items() {
        let name = gate.get("name");
        name.forbid_if(
            !old_gates.contains(name.text()),
            format_args!(
                "only deletion is allowed, but found new scheduling gate '{}'",
                name.text()
            ),
        );
    }
    let is_gated = !old_gates.is_empty();
    if is_gated {
        narrowed_placement(&spec, old_spec);
    }
    let [before, after] = [old_spec, spec.value].map(|spec| fixed_part(spec, is_gated));
    if !is_semantically_equal(&before, &after) {
        let diff = diff(&before, &after);
        spec.forbidden(format_args!(
            "pod updates may not change fields other than {MUTABLE_FIELDS}\n{diff}"
        ));
    }
}

pub(super) fn check_annotations(root: &FieldPath<'_>, old: &Value, spec: &Value) {
    let (metadata, old) = (root.get("metadata"), &old["metadata"]["annotations"]);
    let notes = metadata.get("annotations");
    if notes.value != old {
        annotations::check_update(&notes, old);
        annotations::check(&notes, spec);
    }
}

/// A deadline may only come nearer. Says whether the other fields are still worth checking.
fn deadline(deadline: &FieldPath<'_>, old: &Value) -> bool {
    match (deadline.value.as_i64(), old.as_i64()) {
        (Some(_), _) if !deadline.passes(|| deadline.within(0..=i32::MAX.into())) => return false,
        (Some(new), Some(old)) if new > old => {
            deadline.invalid("must be less than or equal to previous value");
            return false;
        }
        (None, Some(_)) => {
            deadline.invalid_showing("null", "must not update from a positive integer to nil value")
        }
        _ => {}
    }
    true
}

fn added_tolerations(tolerations: &FieldPath<'_>, old: &Value) {
    fn identity(toleration: &Value) -> [&str; 4] {
        ["key", "operator", "value", "effect"].map(|field| toleration[field].text())
    }
    let kept: HashSet<_> = tolerations.value.items().iter().map(identity).collect();
    tolerations.forbid_if(
        !old.items().iter().all(|toleration| kept.contains(&identity(toleration))),
        "existing toleration can not be modified except its tolerationSeconds",
    );
}

/// A gated pod may still narrow down where it goes.
fn narrowed_placement(spec: &FieldPath<'_>, old: &Value) {
    let selector = spec.get("nodeSelector");
    if old["nodeSelector"].entries().any(|(key, value)| selector.value[key] != *value) {
        let rule = "only additions to spec.nodeSelector are allowed (no mutations or deletions)";
        selector.invalid_showing(Shown(selector.value), rule);
    }
    let affinity = spec.get("affinity");
    let nodes = affinity.get("nodeAffinity");
    let required = nodes.get(REQUIRED);
    let terms = required.get("nodeSelectorTerms");
    let old_terms = old["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"].items();
    if !old_terms.is_empty() && old_terms.len() != terms.items().count() {
        let rule = "no additions/deletions to non-empty NodeSelectorTerms list are allowed";
        return terms.invalid_showing(Shown(terms.value), rule);
    }
    for (term, old) in terms.items().zip(old_terms) {
        // An empty term selects no node, so anything added to it would widen it.
        let is_narrowed = old.entries().next().is_some()
            && old
                .entries()
                .all(|(field, tests)| term.value[field].items().starts_with(tests.items()));
        term.invalid_if(
            term.value != old && !is_narrowed,
            "only additions are allowed (no mutations or deletions)",
        );
    }
}

/// What an update may not change.
fn fixed_part(spec: &Value, is_gated: bool) -> Value {
    let mut spec = spec.clone();
    for list in LISTS {
        spec.each(list).for_each(|container| drop(container.remove("image")));
    }
    for field in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        spec.remove(field);
    }
    if is_gated {
        remove_node_selection(&mut spec);
    }
    spec
}

/// Removes a spec's node selector and node affinity.
pub(crate) fn remove_node_selection(spec: &mut Value) {
    spec.remove("nodeSelector");
    let mut affinity = spec.remove("affinity");
    affinity.remove("nodeAffinity");
    if affinity.entries().next().is_some() {
        spec.set("affinity", affinity);
    }
}

/// Shows the first field that differs, where the real server prints a diff of its internal types.
fn diff(old: &Value, new: &Value) -> String {
    let (mut place, mut sides) = (String::new(), [old, new]);
    loop {
        let [old, new] = sides;
        let mut names = old.entries().chain(new.entries()).map(|(name, _)| name);
        let mut items = old.items().iter().zip(new.items()).enumerate();
        if let Some(name) =
            names.find(|name| old[name] != new[name]).filter(|_| old.is_object() && new.is_object())
        {
            place = format!("{place}.{name:.317}");
            sides = [&old[name], &new[name]];
        } else if let Some((index, (old, new))) = items.find(|(_, (old, new))| old != new) {
            place = format!("{place}[{index}]");
            sides = [old, new];
        } else {
            return format!("@@ {place} @@\n-{}\n+{}", Shown(old), Shown(new));
        }
    }
}

pub(super) fn prepare_ephemeral_containers(pod: &mut Value, attributes: &Attributes<'_>) {
    let containers = pod["spec"].remove("ephemeralContainers");
    reset(pod, attributes);
    pod["spec"].set("ephemeralContainers", containers);
    features::drop_disabled(&mut pod["spec"], attributes.old_spec(), attributes);
}

/// Gives a pod its old spec, and the old metadata that a subresource cannot change.
fn reset(pod: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    for field in ["spec", "status"] {
        pod.set(field, old[field].clone());
    }
    for field in ["labels", "annotations", "finalizers", "ownerReferences"] {
        pod["metadata"].set(field, old["metadata"][field].clone());
    }
}

pub(super) fn validate_ephemeral_containers(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    if is_static(old) {
        return root.key("").forbidden("static pods do not support ephemeral containers");
    }
    super::check(root);
    let spec = root.get("spec");
    let list = spec.get("ephemeralContainers");
    let by_name: HashMap<_, _> =
        list.value.items().iter().map(|new| (new["name"].text(), new)).collect();
    for old in old["spec"]["ephemeralContainers"].items() {
        let fault = match by_name.get(old["name"].text()) {
            None => "removed\n".to_owned(),
            Some(new) if is_semantically_equal(old, new) => continue,
            Some(new) => format!("changed\n{}", diff(old, new)),
        };
        let name = Quoted(old["name"].text());
        list.forbidden(format_args!("existing ephemeral containers {name} may not be {fault}"));
    }
}

fn is_static(pod: &Value) -> bool {
    pod["metadata"]["annotations"].get(MIRROR).is_some()
}

/// Keeps only the containers' resources and resize policies. Other containers than the old ones
/// stay, for validation to refuse.
pub(super) fn prepare_resize(pod: &mut Value, attributes: &Attributes<'_>) {
    let asked = pod.remove("spec");
    reset(pod, attributes);
    for list in LISTS {
        let name = |container: &Value| container["name"].clone();
        if !asked[list].items().iter().map(name).eq(pod["spec"][list].items().iter().map(name)) {
            pod["spec"].set(list, asked[list].clone());
        }
        for (container, asked) in pod["spec"].each(list).zip(asked[list].items()) {
            for field in ["resources", "resizePolicy"] {
                container.set(field, asked[field].clone());
            }
        }
    }
}

pub(super) fn validate_resize(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    let (spec, old_spec) = (root.get("spec"), &old["spec"]);
    let unresizable = [
        (old_spec["resources"].entries().next().is_some(), "pods with pod-level resources"),
        (is_static(old), "static pods"),
        (old_spec["os"]["name"] == "windows", "windows pods"),
    ];
    if let Some((_, pods)) = unresizable.iter().find(|(applies, _)| *applies) {
        return root.key("").forbidden(format_args!("{pods} cannot be resized"));
    }
    super::check(root);
    let class = old["status"]["qosClass"]
        .as_str()
        .unwrap_or_else(|| resources::quality_of_service(old_spec));
    if class != resources::quality_of_service(spec.value) {
        spec.invalid_showing(Quoted(class), "Pod QOS Class may not change as a result of resizing");
    }
    let statuses = old["status"]["containerStatuses"].items();
    let running = statuses.iter().find(|status| status["state"].get("running").is_some());
    spec.forbid_if(
        running.is_some_and(|status| status.get("resources").is_none()),
        "Pod running on node without support for resize",
    );
    if spec.passes(|| LISTS.iter().for_each(|list| same_containers(&spec, list, old_spec))) {
        LISTS.iter().for_each(|list| resized_containers(&spec, list, old_spec));
    }
}

fn same_containers(spec: &FieldPath<'_>, list: &str, old_spec: &Value) {
    let (containers, old) = (spec.get(list), old_spec[list].items());
    if containers.items().count() != old.len() {
        return containers.forbidden(format_args!("{list} may not be added or removed on resize"));
    }
    for (container, old) in containers.items().zip(old) {
        container.get("name").forbid_if(
            container.value["name"] != old["name"],
            format_args!("{list} may not be renamed or reordered on resize"),
        );
    }
}

fn resized_containers(spec: &FieldPath<'_>, list: &str, old_spec: &Value) {
    let other_resources = |container: &Value| {
        let others = |side: &str| -> Value {
            let amounts = container["resources"][side].entries();
            amounts
                .filter(|(name, _)| !matches!(&***name, "cpu" | "memory"))
                .map(|(name, amount)| (name, amount.clone()))
                .collect()
        };
        json!({"limits": others("limits"), "requests": others("requests"), "claims": container["resources"]["claims"], "policy": container["resizePolicy"]})
    };
    for (container, old) in spec.get(list).items().zip(old_spec[list].items()) {
        if list == "initContainers" && !is_sidecar(old) {
            let is_changed = !is_semantically_equal(container.value, old);
            spec.forbid_if(is_changed, "resources for non-sidecar init containers are immutable");
            continue;
        }
        let resources = container.get("resources");
        for side in ["requests", "limits"] {
            let amounts = resources.get(side);
            let is_removed =
                old["resources"][side].entries().any(|(name, _)| amounts.value.get(name).is_none());
            amounts.forbid_if(is_removed, format_args!("resource {side} cannot be removed"));
        }
        let whose = if list == "containers" { "" } else { " for sidecar containers" };
        spec.forbid_if(
            !is_semantically_equal(&other_resources(container.value), &other_resources(old)),
            format_args!("only cpu and memory resources{whose} are mutable"),
        );
    }
}
