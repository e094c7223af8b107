//! The kinds that make or guard pods.

mod apps;
mod job;

use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::Strategy;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::FieldPath;
use crate::{Fields, Subresource};

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(super) fn strategy(kind: Kind, subresource: Subresource) -> Option<Strategy> {
    let is_ours = matches!(kind.group(), "apps" | "batch" | "policy")
        || matches!(kind.name(), "PodTemplate" | "ReplicationController");
    let plain = Strategy {
        has_generation: kind != Kind::CONTROLLER_REVISION,
        returns_deleted_object: kind.name() == "PodTemplate",
        ..Strategy::PLAIN
    };
    is_ours.then_some(match subresource {
        Subresource::Status => {
            Strategy { prepare: prepare_status, validate: validate_status, ..plain }
        }
        _ => Strategy { prepare, validate, ..plain },
    })
}

fn prepare(object: &mut Value, attributes: &Attributes<'_>) {
    match (attributes.kind, attributes.old) {
        (Kind::DAEMON_SET, None) => {
            set_template_generation(object, template_generation(object).max(1))
        }
        (Kind::DAEMON_SET, Some(old)) => {
            let is_new_template = object["spec"]["template"] != old["spec"]["template"];
            set_template_generation(
                object,
                template_generation(old).saturating_add(is_new_template.into()),
            );
        }
        (Kind::JOB, None) if object["spec"]["manualSelector"] != true => generate_selector(object),
        _ => {}
    }
}

fn prepare_status(object: &mut Value, attributes: &Attributes<'_>) {
    if let (Kind::DEPLOYMENT, Some(old)) = (attributes.kind, attributes.old) {
        object["metadata"].set("labels", old["metadata"]["labels"].clone());
    }
}

fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (spec, old_spec) = (root.get("spec"), attributes.old_spec());
    match attributes.kind {
        Kind::JOB => job::check(root, old_spec),
        Kind::CRON_JOB => job::check_cron(&spec, old_spec),
        Kind::POD_DISRUPTION_BUDGET => apps::disruption_budget(&spec),
        Kind::CONTROLLER_REVISION => {
            root.get("data").require().immutable(attributes.old.map(|old| &old["data"]));
            root.get("revision").not_negative();
        }
        kind => apps::check(kind, &spec, old_spec),
    }
}

/// No count in a workload's status may be negative.
fn validate_status(root: &FieldPath<'_>, _: &Attributes<'_>) {
    let status = root.get("status");
    let numbers = status.value.entries().filter(|(_, value)| value.is_number());
    numbers.for_each(|(name, _)| status.get(name).not_negative());
}

fn generate_selector(job: &mut Value) {
    let (name, uid) = (job["metadata"]["name"].clone(), job["metadata"]["uid"].clone());
    let is_unlabelled = job["metadata"].get("labels").is_none()
        || job["metadata"]["labels"] == job["spec"]["template"]["metadata"]["labels"];
    let template = &mut job["spec"]["template"]["metadata"];
    template.fill("labels", json!({}));
    for prefix in ["", "batch.kubernetes.io/"] {
        template["labels"].fill(&format!("{prefix}job-name"), name.clone());
        template["labels"].fill(&format!("{prefix}controller-uid"), uid.clone());
    }
    if is_unlabelled {
        job["metadata"]["labels"] = job["spec"]["template"]["metadata"]["labels"].clone();
    }
    job["spec"]["selector"]["matchLabels"]["batch.kubernetes.io/controller-uid"] = uid;
}

fn template_generation(set: &Value) -> u64 {
    set["metadata"]["annotations"][TEMPLATE_GENERATION].text().parse().unwrap_or(0)
}

fn set_template_generation(set: &mut Value, generation: u64) {
    set["metadata"]["annotations"][TEMPLATE_GENERATION] = generation.to_string().into();
}
