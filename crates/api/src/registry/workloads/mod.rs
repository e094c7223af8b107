//! The kinds that make pods, and those that hold templates for them.

mod apps;
mod apps_status;
mod cron_job;
mod indexes;
mod job;
mod job_policies;
mod job_status;
mod stateful_set;

use rollcall_objects::{Kind, LabelSelector, Labels};
use serde::Deserialize;
use serde_json::Value;

use super::pod::{template, warnings};
use super::{Strategy, is_new_generation};
use crate::Subresource;
use crate::attributes::Attributes;
use crate::validation::{FieldPath, Shown};

/// The use of the name of a workload that passes it on to its pods.
const IN_POD_NAMES: &str = "Pod names and hostnames";

pub(super) fn strategy(kind: Kind, subresource: Subresource) -> Option<Strategy> {
    let plain =
        Strategy { has_generation: true, prepare: prepare_template, warnings, ..Strategy::PLAIN };
    let of_status = Strategy { has_generation: true, ..Strategy::PLAIN };
    let of_apps_status =
        Strategy { prepare: apps_status::prepare, validate: apps_status::validate, ..of_status };
    let (main, status) = match kind {
        Kind::DEPLOYMENT => (Strategy { validate: apps::deployment, ..plain }, of_apps_status),
        Kind::REPLICA_SET => (Strategy { validate: apps::replica_set, ..plain }, of_apps_status),
        Kind::REPLICATION_CONTROLLER => {
            (Strategy { validate: apps::replication_controller, ..plain }, of_apps_status)
        }
        Kind::DAEMON_SET => (
            Strategy { prepare: apps::prepare_daemon_set, validate: apps::daemon_set, ..plain },
            Strategy { prepare: apps::keep_template_generation, ..of_apps_status },
        ),
        Kind::STATEFUL_SET => (
            Strategy {
                prepare: stateful_set::prepare,
                validate: stateful_set::validate,
                warnings: stateful_set::warnings,
                ..plain
            },
            of_apps_status,
        ),
        Kind::JOB => (
            Strategy {
                prepare: job::prepare,
                validate: job::validate,
                warnings: job::warnings,
                ..plain
            },
            Strategy { validate: job_status::validate, ..of_status },
        ),
        Kind::CRON_JOB => (
            Strategy { validate: cron_job::validate, warnings: cron_job::warnings, ..plain },
            of_status,
        ),
        Kind::CONTROLLER_REVISION => {
            return Some(Strategy { validate: apps::controller_revision, ..Strategy::PLAIN });
        }
        _ if is_pod_template(kind) => {
            return Some(Strategy {
                validate: pod_template,
                returns_deleted_object: true,
                ..plain
            });
        }
        _ => return None,
    };
    Some(if subresource == Subresource::Status { status } else { main })
}

fn is_pod_template(kind: Kind) -> bool {
    (kind.group(), kind.name()) == ("", "PodTemplate")
}

/// Drops the template's fields whose feature is off.
fn prepare_template(object: &mut Value, attributes: &Attributes<'_>) {
    let pointer = match attributes.kind {
        Kind::CRON_JOB => "/spec/jobTemplate/spec/template",
        kind if is_pod_template(kind) => "/template",
        _ => "/spec/template",
    };
    if let Some(new) = object.pointer_mut(pointer) {
        template::prepare(new, attributes.old.and_then(|old| old.pointer(pointer)), attributes);
    }
}

fn pod_template(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    template::check(&root.get("template"), attributes.old.map(|old| &old["template"]));
}

fn warnings(object: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(object, |root| {
        let kind = attributes.kind;
        if is_pod_template(kind) {
            return warn_of_template(&root.get("template"), attributes);
        }
        if kind != Kind::DAEMON_SET {
            warn_of_name(root, attributes);
        } else if attributes
            .old_spec()
            .is_some_and(|old| old["template"] == object["spec"]["template"])
        {
            return;
        }
        warn_of_template(&root.get("spec").get("template"), attributes);
    })
}

fn warn_of_name(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    if attributes.old.is_none() {
        warnings::name(root, IN_POD_NAMES);
    }
}

fn warn_of_template(template: &FieldPath<'_>, attributes: &Attributes<'_>) {
    if asks_anew(template.root().value, attributes) {
        warnings::template(template);
    }
}

/// Whether the object is new, or of a new generation.
fn asks_anew(object: &Value, attributes: &Attributes<'_>) -> bool {
    attributes.old.is_none_or(|old| is_new_generation(attributes.schema, old, object))
}

/// Whether a valid `LabelSelector` selects these labels. An absent one selects nothing.
fn selects(selector: &Value, labels: &Value) -> bool {
    let labels = Labels::deserialize(labels).unwrap_or_default();
    selector.is_object()
        && LabelSelector::deserialize(selector).is_ok_and(|selector| selector.matches(&labels))
}

fn check_selected(template: &FieldPath<'_>, selector: &Value) {
    let metadata = template.get("metadata");
    let labels = metadata.get("labels");
    if !selects(selector, labels.value) {
        labels.invalid_showing(Shown(labels.value), "`selector` does not match template `labels`");
    }
}
