//! The spec of a pod or a template, except for its containers.

use std::collections::HashSet;

use rollcall_objects::{LabelSelector, Labels, names};
use serde::Deserialize;
use serde_json::Value;

use super::container;
use crate::Fields;
use crate::json::Edit;
use crate::validation::FieldPath;
use crate::validation::metadata;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(crate) fn check(spec: &FieldPath<'_>, old: Option<&Value>) {
    if old == Some(spec.value) {
        return;
    }
    check_spec(spec);
    if let Some(old) = old {
        let rule = "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.schedulingGates` (only deletions)";
        let containers = spec.get("containers");
        let is_resized = containers.items().count() != old["containers"].items().len();
        containers.forbid_if(is_resized, "pod updates may not add or remove containers");
        spec.forbid_if(!is_resized && fixed_part(old, old) != fixed_part(spec.value, old), rule);
    }
}

/// What an update may not change.
fn fixed_part(spec: &Value, old: &Value) -> Value {
    let mut spec = spec.clone();
    for list in ["containers", "initContainers"] {
        spec.each(list).for_each(|container| drop(container.remove("image")));
    }
    // A gated pod may still narrow down where it goes.
    let placement: &[&str] = if old["schedulingGates"].is_array() {
        &["nodeSelector", "affinity", "schedulingGates"]
    } else {
        &[]
    };
    for field in ["activeDeadlineSeconds", "tolerations"].iter().chain(placement) {
        spec.remove(field);
    }
    spec
}

pub(crate) fn check_template(template: &FieldPath<'_>) {
    // A real server leaves `metadata` out of these paths.
    metadata::labels(&template.get("labels").with_value(&template.value["metadata"]["labels"]));
    metadata::annotations(
        &template.get("annotations").with_value(&template.value["metadata"]["annotations"]),
    );
    check_spec(&template.get("spec"));
}

pub(crate) fn check_selected(template: &FieldPath<'_>, selector: Option<&LabelSelector>) {
    let labels = Labels::deserialize(&template.value["metadata"]["labels"]).unwrap_or_default();
    let is_selected = selector.is_some_and(|it| it.matches(&labels));
    let rule = "`selector` does not match template `labels`";
    template.get("metadata").get("labels").invalid_if(!is_selected, rule);
}

fn check_spec(spec: &FieldPath<'_>) {
    let volumes = volumes(&spec.get("volumes"));
    spec.get("containers").require();
    let mut names = HashSet::new();
    for list in ["containers", "initContainers"] {
        for container in spec.get(list).items() {
            container.get("name").require().dns_label().unique(&mut names);
            container::check(&container, list == "initContainers", &volumes);
        }
    }
    container::check_host_ports(spec);
    metadata::labels(&spec.get("nodeSelector"));
    for field in ["serviceAccountName", "nodeName", "priorityClassName"] {
        spec.get(field).dns_subdomain();
    }
    for field in ["hostname", "subdomain"] {
        spec.get(field).dns_label();
    }
    spec.get("activeDeadlineSeconds").within(1..=i32::MAX.into());
    affinity(&spec.get("affinity"));
    spec.get("tolerations").items().for_each(|it| toleration(&it));
    for spread in spec.get("topologySpreadConstraints").items() {
        let skew = spread.get("maxSkew");
        skew.invalid_if(skew.value.int() <= 0, "must be greater than zero");
        spread.get("topologyKey").require();
        if !spread.get("whenUnsatisfiable").is_set() {
            spread.get("whenUnsatisfiable").one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        }
        metadata::selector(&spread.get("labelSelector"));
    }
}

/// Returns the names of the volumes that can be mounted.
fn volumes(volumes: &FieldPath<'_>) -> HashSet<String> {
    let mut names = HashSet::new();
    for volume in volumes.items() {
        volume.get("name").require().dns_label().unique(&mut names);
        let sources =
            volume.value.entries().map(|(name, _)| &**name).filter(|name| *name != "name");
        // A real server checks `emptyDir` first, so it reports the other source.
        let mut sources: Vec<_> = sources.collect();
        sources.sort_by_key(|name| *name != "emptyDir");
        for (index, name) in sources.into_iter().enumerate() {
            let source = volume.get(name);
            source.forbid_if(index > 0, "may not specify more than 1 volume type");
            let needed = match name {
                "configMap" => "name",
                "secret" => "secretName",
                "hostPath" => "path",
                "persistentVolumeClaim" => "claimName",
                _ => "",
            };
            if index == 0 && !needed.is_empty() {
                source.get(needed).require();
            }
            let mode = source.get("defaultMode");
            mode.invalid_if(
                !(0..=0o777).contains(&mode.value.int()),
                "must be a number between 0 and 0777 (octal), both inclusive",
            );
        }
    }
    names
}

fn affinity(affinity: &FieldPath<'_>) {
    let nodes = affinity.get("nodeAffinity");
    if let Some(required) = nodes.find(REQUIRED) {
        let terms = required.get("nodeSelectorTerms");
        if !terms.is_set() {
            terms.missing("must have at least one node selector term");
        }
        terms.items().for_each(|term| metadata::requirements(&term.get("matchExpressions"), true));
    }
    nodes.get(PREFERRED).items().for_each(|it| it.get("weight").within(1..=100));
    for pods in [affinity.get("podAffinity"), affinity.get("podAntiAffinity")] {
        pods.get(REQUIRED).items().for_each(|term| pod_term(&term));
        for weighted in pods.get(PREFERRED).items() {
            weighted.get("weight").within(1..=100);
            pod_term(&weighted.get("podAffinityTerm"));
        }
    }
}

fn pod_term(term: &FieldPath<'_>) {
    metadata::selector(&term.get("labelSelector"));
    let key = term.get("topologyKey");
    key.require().invalid_if(!names::is_qualified(key.text()), "must be the key of a label");
}

fn toleration(toleration: &FieldPath<'_>) {
    let (operator, effect) = (toleration.get("operator"), toleration.get("effect"));
    let is_exists = operator.text() == "Exists";
    operator.invalid_if(
        !is_exists && !toleration.get("key").is_set(),
        "operator must be Exists when `key` is empty",
    );
    operator.invalid_if(
        is_exists && toleration.get("value").is_set(),
        "value must be empty when `operator` is 'Exists'",
    );
    let is_timed = toleration.get("tolerationSeconds").is_set();
    effect.invalid_if(
        is_timed && effect.text() != "NoExecute",
        "effect must be 'NoExecute' when `tolerationSeconds` is set",
    );
}
