//! PodSecurity: a namespace's labels hold its pods to one of the Pod Security Standards.

mod baseline;
mod labels;
mod pod;
mod restricted;

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Labels};
use serde_json::Value;

use self::labels::{Level, NamespacePolicy, Standard};
use self::pod::{Pod, Violation};
use super::forbidden;
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::{Fields, Subresource};

/// How many of a namespace's pods are checked when its level rises.
const MAX_CHECKED_PODS: usize = 3000;

pub(super) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let Attributes { kind, subresource, operation, .. } = *attributes;
    match (kind, subresource) {
        _ if operation == Operation::Delete => Ok(()),
        (Kind::NAMESPACE, Subresource::None) => check_namespace(attributes, object),
        (Kind::POD, Subresource::None | Subresource::EphemeralContainers) => {
            check_pod(attributes, object)
        }
        (_, Subresource::None) => {
            if let Some(template) = template_of(kind, object) {
                warn(attributes, policy_of(attributes).warn, template);
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn template_of(kind: Kind, object: &Value) -> Option<&Value> {
    match (kind.group(), kind.name()) {
        ("", "PodTemplate") => object.get("template"),
        ("batch", "CronJob") => object["spec"]["jobTemplate"]["spec"].get("template"),
        ("", "ReplicationController") | ("apps" | "batch", _) => object["spec"].get("template"),
        _ => None,
    }
}

fn policy_of(attributes: &Attributes<'_>) -> NamespacePolicy {
    let key = Key::cluster_scoped(&attributes.key.namespace);
    let namespace = attributes.state.store.get(Kind::NAMESPACE, &key);
    namespace.map(|namespace| NamespacePolicy::read(&namespace.labels)).unwrap_or_default()
}

fn check_pod(attributes: &Attributes<'_>, pod: &Value) -> Result<()> {
    // Of what an update can change, only the images make it another pod.
    let images = |pod| Pod::new(pod).containers().map(|container| &container["image"]);
    if attributes.old.is_some_and(|old| images(old).eq(images(pod))) {
        return Ok(());
    }
    let policy = policy_of(attributes);
    if let Some(report) = report(policy.enforce, pod) {
        return Err(forbidden(attributes, pod, format!("violates {report}")));
    }
    warn(attributes, policy.warn, pod);
    Ok(())
}

fn warn(attributes: &Attributes<'_>, standard: Standard, pod: &Value) {
    if let Some(report) = report(standard, pod) {
        attributes.warn(format!("would violate {report}"));
    }
}

fn report(standard: Standard, pod: &Value) -> Option<String> {
    let violations: Vec<_> = violations(standard, pod).iter().map(Violation::to_string).collect();
    (!violations.is_empty())
        .then(|| format!("PodSecurity \"{standard}\": {}", violations.join(", ")))
}

fn violations(standard: Standard, pod: &Value) -> Vec<Violation> {
    let pod = Pod::new(pod);
    match standard.level {
        Level::Privileged => Vec::new(),
        Level::Baseline => baseline::violations(pod, standard),
        Level::Restricted => {
            let mut violations = baseline::violations(pod, standard);
            violations.extend(restricted::violations(pod, standard));
            violations
        }
    }
}

/// The labels must make sense. A stricter level is allowed whatever pods are there, with warnings.
fn check_namespace(attributes: &Attributes<'_>, namespace: &Value) -> Result<()> {
    let policy = |namespace: &Value| {
        let labels = namespace["metadata"]["labels"].entries();
        NamespacePolicy::read(
            &labels.map(|(key, value)| (&**key, value.text())).collect::<Labels>(),
        )
    };
    let (new, old) = (policy(namespace), attributes.old.map(policy));
    if !new.errors.is_empty() && old.as_ref().is_none_or(|old| old.errors != new.errors) {
        return Err(StatusError::invalid(Kind::NAMESPACE, &attributes.key.name, new.errors));
    }
    let may_be_stricter = |old: NamespacePolicy| {
        new.enforce.level > old.enforce.level || new.enforce.minor != old.enforce.minor
    };
    if new.enforce.level != Level::Privileged && old.is_some_and(may_be_stricter) {
        warn_of_existing_pods(attributes, new.enforce)?;
    }
    Ok(())
}

fn warn_of_existing_pods(attributes: &Attributes<'_>, standard: Standard) -> Result<()> {
    let namespace = &attributes.key.name;
    let pods: Vec<_> = attributes.state.store.in_namespace(Kind::POD, namespace).collect();
    let mut names_by_reasons = BTreeMap::<_, Vec<_>>::new();
    for pod in pods.iter().take(MAX_CHECKED_PODS) {
        let violations = violations(standard, &pod.value()?);
        let reasons: Vec<_> = violations.iter().map(|violation| violation.reason).collect();
        if !reasons.is_empty() {
            names_by_reasons.entry(reasons.join(", ")).or_default().push(&pod.key.name);
        }
    }
    if pods.len() > MAX_CHECKED_PODS {
        attributes.warn(format!(
            "new PodSecurity enforce level only checked against the first {MAX_CHECKED_PODS} of {} existing pods",
            pods.len()
        ));
    }
    if !names_by_reasons.is_empty() {
        attributes.warn(format!(
            "existing pods in namespace \"{namespace}\" violate the new PodSecurity enforce level \"{standard}\""
        ));
    }
    let warnings = names_by_reasons.iter().filter_map(|(reasons, names)| {
        let (first, others) = names.split_first()?;
        Some(match others.len() {
            0 => format!("{first}: {reasons}"),
            1 => format!("{first} (and 1 other pod): {reasons}"),
            count => format!("{first} (and {count} other pods): {reasons}"),
        })
    });
    attributes.options.warn(warnings.collect::<BTreeSet<_>>());
    Ok(())
}
