//! What is valid in a pod or a template, but deprecated or probably not meant.

mod ports;
mod volumes;

use std::collections::HashSet;

use super::annotations::{self, APP_ARMOR, APP_ARMOR_WARNING, CONTAINER_SECCOMP, POD_SECCOMP};
use super::each_container;
use super::scheduling::{POD_AFFINITIES, PREFERRED, REQUIRED};
use crate::Fields;
use crate::validation::resources::warn_of_fractional_bytes;
use crate::validation::{FieldPath, Quoted, format, ip};

const SYSCTLS: &str = r#"non-functional in v1.11+; use the "sysctls" field instead"#;
const SECCOMP: &str = r#"non-functional in v1.27+; use the "seccompProfile" field instead"#;
const DEPRECATED_ANNOTATIONS: [(&str, &str); 3] = [
    (
        "scheduler.alpha.kubernetes.io/critical-pod",
        r#"non-functional in v1.16+; use the "priorityClassName" field instead"#,
    ),
    ("security.alpha.kubernetes.io/sysctls", SYSCTLS),
    ("security.alpha.kubernetes.io/unsafe-sysctls", SYSCTLS),
];

/// For an object whose name becomes part of a hostname.
pub(crate) fn name(root: &FieldPath<'_>, usage: &str) {
    let metadata = root.get("metadata");
    let name = metadata.get("name");
    let faults = format::dns_label(name.text());
    if !faults.is_empty() {
        name.warn(format_args!(
            "this is used in {usage}, which can result in surprising behavior; a DNS label is recommended: [{}]",
            faults.join(" ")
        ));
    }
}

/// For a pod template.
pub(crate) fn template(template: &FieldPath<'_>) {
    pod(template);
    let (metadata, spec) = (template.get("metadata"), &template.value["spec"]);
    let Some(notes) = metadata.find("annotations") else { return };
    for container in super::containers(spec) {
        let key = [APP_ARMOR, container["name"].text()].concat();
        let of_pod = spec["securityContext"].get("appArmorProfile");
        if let Some(note) = notes.value[&key].as_str()
            && container["securityContext"].get("appArmorProfile").is_none()
            && (of_pod.is_none() || of_pod != annotations::profile(note).as_ref())
        {
            notes.key(&key).warn(APP_ARMOR_WARNING);
        }
    }
}

pub(super) fn pod(pod: &FieldPath<'_>) {
    let (metadata, spec) = (pod.get("metadata"), pod.get("spec"));
    placement(&spec);
    if let Some(notes) = metadata.find("annotations") {
        deprecated_annotations(&notes, &spec);
    }
    volumes::warn(&spec.get("volumes"));
    repeats(&spec.get("hostAliases"), "ip");
    repeats(&spec.get("imagePullSecrets"), "name");
    for secret in spec.get("imagePullSecrets").items().filter(|secret| !secret.get("name").is_set())
    {
        secret.get("name").warn("invalid empty name \"\"");
    }
    fractional_bytes(&spec.get("overhead"));
    each_container(&spec, |container| {
        fractional_bytes(&container.get("resources").get("limits"));
        fractional_bytes(&container.get("resources").get("requests"));
        hidden_variables(&container.get("env"));
    });
    ports::warn(&spec);
    let grace_period = spec.get("terminationGracePeriodSeconds");
    if grace_period.int() < 0 {
        grace_period.warn("must be >= 0; negative values are invalid and will be treated as 1");
    }
    spec.get("dnsConfig")
        .get("nameservers")
        .items()
        .for_each(|server| ip::warn_if_not_canonical(&server));
    spec.get("hostAliases").items().for_each(|alias| ip::warn_if_not_canonical(&alias.get("ip")));
}

fn placement(spec: &FieldPath<'_>) {
    for (key, entry) in spec.get("nodeSelector").entries() {
        deprecated_node_label(key).into_iter().for_each(|advice| entry.warn(advice));
    }
    let affinity = spec.get("affinity");
    let nodes = affinity.get("nodeAffinity");
    nodes.get(REQUIRED).get("nodeSelectorTerms").items().for_each(|term| node_selector_term(&term));
    for preferred in nodes.get(PREFERRED).items() {
        let term = preferred.get("preference");
        node_selector_term(&term);
        for requirement in term.get("matchExpressions").items() {
            for value in requirement.get("values").items() {
                for fault in format::label_value(value.text()) {
                    value.warn(format_args!("{} is invalid, {fault}", value.text()));
                }
            }
        }
    }
    for constraint in spec.get("topologySpreadConstraints").items() {
        node_label_key(&constraint.get("topologyKey"));
        null_selector(&constraint);
    }
    for pods in POD_AFFINITIES.map(|field| affinity.get(field)) {
        pods.get(REQUIRED).items().for_each(|term| null_selector(&term));
        pods.get(PREFERRED)
            .items()
            .for_each(|weighted| null_selector(&weighted.get("podAffinityTerm")));
    }
}

/// What to say of a label of nodes, if it is deprecated.
pub(crate) fn deprecated_node_label(key: &str) -> Option<&'static str> {
    Some(match key {
        "beta.kubernetes.io/arch" => r#"deprecated since v1.14; use "kubernetes.io/arch" instead"#,
        "beta.kubernetes.io/os" => r#"deprecated since v1.14; use "kubernetes.io/os" instead"#,
        "beta.kubernetes.io/instance-type" => {
            r#"deprecated since v1.17; use "node.kubernetes.io/instance-type" instead"#
        }
        "failure-domain.beta.kubernetes.io/region" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/region" instead"#
        }
        "failure-domain.beta.kubernetes.io/zone" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/zone" instead"#
        }
        "app.kubernetes.io/created-by" => "deprecated since v1.9",
        "scheduler.alpha.kubernetes.io/preferAvoidPods" => {
            "deprecated since v1.22; use Taints and Tolerations instead"
        }
        "node-role.kubernetes.io/master" => {
            r#"use "node-role.kubernetes.io/control-plane" instead"#
        }
        _ => return None,
    })
}

/// Warns of the deprecated labels in a `NodeSelectorTerm`.
pub(crate) fn node_selector_term(term: &FieldPath<'_>) {
    term.get("matchExpressions")
        .items()
        .for_each(|requirement| node_label_key(&requirement.get("key")));
}

fn node_label_key(key: &FieldPath<'_>) {
    if let Some(advice) = deprecated_node_label(key.text()) {
        key.warn(format_args!("{} is {advice}", key.text()));
    }
}

fn null_selector(term: &FieldPath<'_>) {
    if !term.get("labelSelector").is_set() {
        term.get("labelSelector").warn("a null labelSelector results in matching no pod");
    }
}

fn deprecated_annotations(notes: &FieldPath<'_>, spec: &FieldPath<'_>) {
    let warn = |key: &str, advice: &str| {
        if notes.value.get(key).is_some() {
            notes.key(key).warn(advice);
        }
    };
    DEPRECATED_ANNOTATIONS.iter().for_each(|(key, advice)| warn(key, advice));
    if spec.value["securityContext"].get("seccompProfile").is_none() {
        warn(POD_SECCOMP, SECCOMP);
    }
    for container in super::containers(spec.value) {
        if container["securityContext"].get("seccompProfile").is_none() {
            warn(&[CONTAINER_SECCOMP, container["name"].text()].concat(), SECCOMP);
        }
    }
}

fn repeats(list: &FieldPath<'_>, field: &str) {
    let mut seen = HashSet::new();
    for item in list.items().filter(|item| !seen.insert(item.value[field].text())) {
        item.get(field)
            .warn(format_args!("duplicate {field} {}", Quoted(item.value[field].text())));
    }
}

fn fractional_bytes(amounts: &FieldPath<'_>) {
    warn_of_fractional_bytes(&amounts.key("memory"));
    warn_of_fractional_bytes(&amounts.key("ephemeral-storage"));
}

/// A second definition may build on the first, as in `PATH=$(PATH):/bin`.
fn hidden_variables(variables: &FieldPath<'_>) {
    let mut names = HashSet::new();
    for variable in
        variables.items().filter(|variable| !names.insert(variable.value["name"].text()))
    {
        let (name, value) = (variable.value["name"].text(), variable.value["value"].text());
        let reference = format!("$({name})");
        if value == reference || !value.contains(&reference) {
            variable.warn(format_args!(
                "hides previous definition of {}, which may be dropped when using apply",
                Quoted(name)
            ));
        }
    }
}
