//! Names, labels, annotations, owners, finalizers, selectors and conditions.

use std::collections::{BTreeSet, HashSet};

use rollcall_objects::Kind;
use serde_json::Value;

use super::format::{self, Format};
use super::{FieldPath, Quoted};
use crate::Fields;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub(crate) fn check(kind: Kind, metadata: &FieldPath<'_>, old: Option<&Value>) {
    name(metadata, name_format(kind));
    check_without_name(kind, metadata, old);
}

pub(crate) fn check_without_name(kind: Kind, metadata: &FieldPath<'_>, old: Option<&Value>) {
    metadata.get("generation").not_negative();
    labels(&metadata.get("labels"));
    annotations(&metadata.get("annotations"));
    owners(&metadata.get("ownerReferences"));
    finalizers(kind, &metadata.get("finalizers"), old);
}

fn name_format(kind: Kind) -> Format {
    match (kind.group(), kind.name()) {
        ("", "Namespace") | ("apps", "StatefulSet") => format::dns_label,
        ("", "Service") => format::dns_1035_label,
        ("", "Event")
        | ("networking.k8s.io", "IPAddress")
        | ("policy" | "rbac.authorization.k8s.io" | "certificates.k8s.io", _)
        | ("apiregistration.k8s.io", _) => format::path_segment,
        _ => format::dns_subdomain,
    }
}

fn name(metadata: &FieldPath<'_>, format: Format) {
    if let Some(prefix) = metadata.find("generateName") {
        name_prefix(&prefix, format);
    }
    match metadata.find("name") {
        Some(name) => name.conforms(format),
        None => metadata.get("name").missing("name or generateName is required"),
    }
}

/// A name that may end in a hyphen.
pub(crate) fn name_prefix(prefix: &FieldPath<'_>, format: Format) {
    let faults = match prefix.text().strip_suffix('-').filter(|stem| !stem.is_empty()) {
        // The real server overlooks the character before the hyphen too.
        Some(stem) => format(&[&stem[..stem.floor_char_boundary(stem.len() - 1)], "a"].concat()),
        None => format(prefix.text()),
    };
    faults.iter().for_each(|fault| prefix.invalid(fault));
}

pub(crate) fn labels(labels: &FieldPath<'_>) {
    for (key, value) in labels.value.entries() {
        labels.text_conforms(key, format::qualified_name);
        labels.text_conforms(value.text(), format::label_value);
    }
}

pub(crate) fn annotations(annotations: &FieldPath<'_>) {
    let mut size = 0;
    for (key, value) in annotations.value.entries() {
        annotations.text_conforms(key, format::annotation_key);
        size += key.len() + value.text().len();
    }
    annotations.at_most_bytes(size, MAX_ANNOTATION_BYTES);
}

pub(crate) fn owners(owners: &FieldPath<'_>) {
    let mut first_controller = None;
    for owner in owners.value.items() {
        // The real server names no index.
        let path = owners.with_value(owner);
        let api_version = path.get("apiVersion");
        let version = api_version.text().split_once('/').map_or(api_version.text(), |(_, v)| v);
        api_version
            .invalid_if(version.is_empty() || version.contains('/'), "version must not be empty");
        for field in ["kind", "name", "uid"] {
            path.get(field).invalid_if(!path.get(field).is_set(), "must not be empty");
        }
        let is_event = owner["apiVersion"] == "v1" && owner["kind"] == "Event";
        path.invalid_if(is_event, "/v1, Kind=Event is disallowed from being an owner");
        if owner["controller"] == true
            && let Some(first) = first_controller.replace(first_controller.unwrap_or(owner))
        {
            let [first, second] =
                [first, owner].map(|it| format!("{}/{}", it["kind"].text(), it["name"].text()));
            owners.invalid(format_args!(
                "Only one reference can have Controller set to true. Found \"true\" in references for {first} and {second}"
            ));
        }
    }
}

/// Drops the owners that repeat an earlier one, and returns the warning if there were any.
pub(crate) fn merge_equal_owners(metadata: &mut Value) -> Option<String> {
    let owners =
        metadata.get_mut("ownerReferences")?.as_array_mut().filter(|owners| owners.len() > 1)?;
    let (mut seen, mut repeated) = (HashSet::new(), Vec::new());
    owners.retain(|owner| {
        let is_first = seen.insert(owner.to_string());
        repeated.extend((!is_first).then(|| owner["uid"].text().to_owned()));
        is_first
    });
    (!repeated.is_empty()).then(|| {
        format!(
            ".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: {:.1000}",
            repeated.join(", ")
        )
    })
}

fn finalizers(kind: Kind, finalizers: &FieldPath<'_>, old: Option<&Value>) {
    let names = || finalizers.value.items().iter().map(Value::text);
    names().for_each(|name| finalizers.text_conforms(name, format::qualified_name));
    finalizers.invalid_if(
        ["orphan", "foregroundDeletion"].iter().all(|policy| names().any(|name| name == *policy)),
        "finalizer orphan and foregroundDeletion cannot be both set",
    );
    if let Some(old) = old.filter(|old| old["deletionTimestamp"].is_string()) {
        let old_names: HashSet<_> = old["finalizers"].items().iter().map(Value::text).collect();
        let added: BTreeSet<_> = names().filter(|name| !old_names.contains(name)).collect();
        let added: Vec<_> = added.into_iter().map(|name| Quoted(name).to_string()).collect();
        finalizers.forbid_if(
            !added.is_empty(),
            format_args!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
                added.join(", ")
            ),
        );
    }
    let takes_any_name = kind == Kind::EVENT
        || matches!(
            kind.group(),
            "policy"
                | "coordination.k8s.io"
                | "node.k8s.io"
                | "admissionregistration.k8s.io"
                | "apiextensions.k8s.io"
                | "apiregistration.k8s.io"
        );
    if finalizers.is_set() && !takes_any_name && kind.message().is_some() {
        finalizers.items().for_each(|finalizer| standard_or_qualified_finalizer(&finalizer));
    }
}

pub(crate) fn standard_or_qualified_finalizer(finalizer: &FieldPath<'_>) {
    let name = finalizer.text();
    finalizer.invalid_if(
        !name.contains('/') && !matches!(name, "kubernetes" | "orphan" | "foregroundDeletion"),
        "name is neither a standard finalizer name nor is it fully qualified",
    );
}

/// A `LabelSelector`.
pub(crate) fn selector(selector: &FieldPath<'_>) {
    labels(&selector.get("matchLabels"));
    requirements(&selector.get("matchExpressions"), false);
}

/// Only requirements of nodes may compare numbers.
pub(crate) fn requirements(list: &FieldPath<'_>, is_for_nodes: bool) {
    for requirement in list.items() {
        key_and_operator(&requirement, is_for_nodes);
        requirement.get("values").items().for_each(|value| value.conforms(format::label_value));
    }
}

fn key_and_operator(requirement: &FieldPath<'_>, is_for_nodes: bool) {
    let (operator, values) = (requirement.get("operator"), requirement.get("values"));
    match (operator.text(), values.value.items().len()) {
        ("In" | "NotIn", 0) => {
            values.missing("must be specified when `operator` is 'In' or 'NotIn'")
        }
        ("In" | "NotIn", _) | ("Exists" | "DoesNotExist", 0) => {}
        ("Exists" | "DoesNotExist", _) => {
            values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        ("Gt" | "Lt", 1) if is_for_nodes => {}
        ("Gt" | "Lt", _) if is_for_nodes => {
            values.missing("must be specified single value when `operator` is 'Lt' or 'Gt'");
        }
        _ => operator.invalid("not a valid selector operator"),
    }
    requirement.get("key").conforms(format::qualified_name);
}

/// A `NodeSelector`.
pub(crate) fn node_selector(selector: &FieldPath<'_>) {
    let terms = selector.get("nodeSelectorTerms");
    if terms.value.items().is_empty() {
        terms.missing("must have at least one node selector term");
    }
    terms.items().for_each(|term| node_selector_term(&term, true));
}

/// The values in a mere preference need not be valid label values.
pub(crate) fn node_selector_term(term: &FieldPath<'_>, checks_values: bool) {
    let expressions = term.get("matchExpressions");
    if checks_values {
        requirements(&expressions, true);
    } else {
        expressions.items().for_each(|requirement| key_and_operator(&requirement, true));
    }
    for requirement in term.get("matchFields").items() {
        let [key, operator, values] = ["key", "operator", "values"].map(|it| requirement.get(it));
        if !matches!(operator.text(), "In" | "NotIn") {
            operator.invalid("not a valid selector operator");
        } else if values.value.items().len() != 1 {
            values.missing(
                "must be only one value when `operator` is 'In' or 'NotIn' for node field selector",
            );
        }
        if key.text() == "metadata.name" {
            values.items().for_each(|name| name.conforms(format::dns_subdomain));
        } else {
            key.invalid("not a valid field selector key");
        }
    }
}

/// A list of `metav1.Condition`.
pub(crate) fn conditions(conditions: &FieldPath<'_>) {
    let mut types = HashSet::new();
    for condition in conditions.items() {
        let [topic, reason, message, generation] =
            ["type", "reason", "message", "observedGeneration"].map(|it| condition.get(it));
        if !types.insert(topic.text().to_owned()) {
            topic.duplicate();
        }
        topic.conforms(format::qualified_name);
        condition.get("status").one_of(&["False", "True", "Unknown"]);
        generation.invalid_if(generation.int() < 0, "must be greater than or equal to zero");
        condition.get("lastTransitionTime").require();
        reason.require().conforms_if_set(format::condition_reason);
        reason.at_most_bytes(reason.text().len(), 1 << 10);
        message.at_most_bytes(message.text().len(), 32 << 10);
    }
}

/// A name such as `acme.io/foo`.
pub(crate) fn domain_prefixed_path(name: &FieldPath<'_>) {
    match name.require().text().split_once('/') {
        Some((domain, path)) if !domain.is_empty() && !path.is_empty() => {
            name.text_conforms(domain, format::dns_subdomain);
            name.text_conforms(path, format::http_path);
        }
        _ => name
            .invalid_if(name.is_set(), "must be a domain-prefixed path (such as \"acme.io/foo\")"),
    }
}
