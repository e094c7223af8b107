//! Deployments, ReplicaSets, ReplicationControllers, DaemonSets and ControllerRevisions.

use serde_json::{Value, json};

use super::{check_selected, prepare_template};
use crate::Fields;
use crate::attributes::Attributes;
use crate::registry::pod::template;
use crate::validation::{FieldPath, int_or_percent, metadata};

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(super) fn deployment(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = root.get("spec");
    spec.get("replicas").not_negative();
    replicated_template(&spec, attributes);
    deployment_strategy(&spec.get("strategy"));
    spec.get("minReadySeconds").not_negative();
    spec.get("revisionHistoryLimit").not_negative();
    let deadline = spec.get("progressDeadlineSeconds");
    deadline.not_negative();
    deadline.invalid_if(
        deadline.int() <= spec.get("minReadySeconds").int(),
        "must be greater than minReadySeconds",
    );
    immutable_selector(&spec, attributes);
}

fn deployment_strategy(strategy: &FieldPath<'_>) {
    let limits = strategy.get("rollingUpdate");
    match strategy.get("type").text() {
        "Recreate" => limits
            .forbid_if(limits.is_set(), "may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            let (surge, unavailable) = (limits.get("maxSurge"), limits.get("maxUnavailable"));
            int_or_percent::check_share(&unavailable);
            int_or_percent::check(&surge);
            let amounts = [surge, unavailable].map(|limit| int_or_percent::number(&limit));
            unavailable.invalid_if(amounts == [0, 0], "may not be 0 when `maxSurge` is 0");
        }
        _ => strategy.one_of(&["Recreate", "RollingUpdate"]),
    }
}

pub(super) fn replica_set(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = root.get("spec");
    spec.get("replicas").not_negative();
    spec.get("minReadySeconds").not_negative();
    replicated_template(&spec, attributes);
    immutable_selector(&spec, attributes);
}

/// The real server words the errors of a Deployment and of a ReplicaSet alike.
fn replicated_template(spec: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let selector = spec.get("selector");
    if check_selector(selector.require(), "deployment") {
        check_selected(&spec.get("template"), selector.value);
        lasting_template(spec, "ReplicaSet", attributes);
    } else {
        selector.invalid("invalid label selector");
    }
}

/// Says whether the selector can be evaluated.
pub(super) fn check_selector(selector: &FieldPath<'_>, kind: &str) -> bool {
    let is_empty = selector.is_set() && selector.entries().next().is_none();
    selector.invalid_if(is_empty, format_args!("empty selector is invalid for {kind}"));
    selector.passes(|| metadata::selector(selector))
}

fn immutable_selector(spec: &FieldPath<'_>, attributes: &Attributes<'_>) {
    spec.get("selector").immutable(attributes.old_spec().map(|old| &old["selector"]));
}

fn lasting_template(spec: &FieldPath<'_>, kind: &str, attributes: &Attributes<'_>) {
    let old = attributes.old_spec().map(|old| &old["template"]);
    template::check(&spec.get("template"), old);
    check_lasting(&spec.get("template").get("spec"), kind);
}

/// The pods of these kinds never end by themselves.
pub(super) fn check_lasting(pod: &FieldPath<'_>, kind: &str) {
    pod.get("restartPolicy").one_of(&["Always"]);
    pod.forbid_fields(
        &["activeDeadlineSeconds"],
        format_args!("activeDeadlineSeconds in {kind} is not Supported"),
    );
}

pub(super) fn replication_controller(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = root.get("spec");
    spec.get("minReadySeconds").not_negative();
    spec.get("selector").require();
    spec.get("replicas").not_negative();
    let template = spec.get("template");
    if template.require().is_set() {
        check_selected(
            &template,
            &json!({"matchLabels": spec.value.get("selector").unwrap_or(&json!({}))}),
        );
        lasting_template(&spec, "ReplicationController", attributes);
    }
}

/// Counts the templates that a DaemonSet has had.
pub(super) fn prepare_daemon_set(set: &mut Value, attributes: &Attributes<'_>) {
    prepare_template(set, attributes);
    let generation = match attributes.old {
        None => template_generation(set).max(1),
        Some(old) => {
            let is_new_template = set["spec"]["template"] != old["spec"]["template"];
            template_generation(old).saturating_add(is_new_template.into())
        }
    };
    set_template_generation(set, generation);
}

/// The annotation stands for a field of the spec, so a write of the status cannot change it.
pub(super) fn keep_template_generation(set: &mut Value, attributes: &Attributes<'_>) {
    if let Some(generation) = attributes.old.map(template_generation).filter(|old| *old > 0) {
        set_template_generation(set, generation);
    }
}

fn template_generation(set: &Value) -> u64 {
    set["metadata"]["annotations"][TEMPLATE_GENERATION].text().parse().unwrap_or(0)
}

fn set_template_generation(set: &mut Value, generation: u64) {
    set["metadata"]["annotations"][TEMPLATE_GENERATION] = generation.to_string().into();
}

pub(super) fn daemon_set(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = root.get("spec");
    immutable_selector(&spec, attributes);
    if check_selector(&spec.get("selector"), "daemonset") {
        check_selected(&spec.get("template"), &spec.value["selector"]);
    }
    lasting_template(&spec, "DaemonSet", attributes);
    spec.get("minReadySeconds").not_negative();
    daemon_set_strategy(&spec.get("updateStrategy"));
    spec.get("revisionHistoryLimit").not_negative();
}

fn daemon_set_strategy(strategy: &FieldPath<'_>) {
    match strategy.get("type").text() {
        "OnDelete" => {}
        "RollingUpdate" => {
            let limits = strategy.get("rollingUpdate");
            let (surge, unavailable) = (limits.get("maxSurge"), limits.get("maxUnavailable"));
            int_or_percent::check_share(&unavailable);
            int_or_percent::check_share(&surge);
            match [surge, unavailable].map(|limit| int_or_percent::number(&limit)) {
                [0, 0] => unavailable.missing("cannot be 0 when maxSurge is 0"),
                [0, _] | [_, 0] => {}
                _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
            }
        }
        _ => strategy.one_of(&["RollingUpdate", "OnDelete"]),
    }
}

pub(super) fn controller_revision(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    root.get("revision").not_negative();
    let data = root.get("data");
    match (attributes.old, data.value) {
        (Some(old), _) => data.immutable(Some(&old["data"])),
        (None, Value::Object(_)) => {}
        (None, Value::Null) => data.missing("data is mandatory"),
        (None, _) => data.missing("data must be a valid JSON object"),
    }
}
