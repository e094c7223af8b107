//! What makes an object invalid, with the real server's reasons and field paths.

mod at;
mod container;
mod custom;
mod data;
mod definition;
mod job;
mod metadata;
mod pod;
mod service;
mod workloads;

use std::cell::RefCell;

use rollcall_objects::Kind;
use rollcall_objects::schema::Message;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use self::at::At;
use crate::Fields;
use crate::form::Form;

/// Validates a new object, or the update of an `old` one.
pub(crate) fn check(
    kind: Kind,
    form: &Form,
    object: &Value,
    old: Option<&Value>,
) -> Result<(), StatusError> {
    collect(kind, object, |root| {
        metadata::check(kind, &root.get("metadata"), old.map(|it| &it["metadata"]));
        if let Some(custom) = form.custom() {
            custom::counts(root, &custom.scale);
            return custom::value(root, &custom.schema, old);
        }
        let (spec, old_spec) = (root.get("spec"), old.map(|it| &it["spec"]));
        match kind {
            Kind::CUSTOM_RESOURCE_DEFINITION => definition::check(root, old_spec),
            Kind::JOB => job::check(root, old_spec),
            Kind::CRON_JOB => job::check_cron(&spec, old_spec),
            Kind::PERSISTENT_VOLUME_CLAIM => data::claim(&spec, old_spec),
            Kind::POD_DISRUPTION_BUDGET => workloads::disruption_budget(&spec),
            Kind::POD => pod::check(&spec, old_spec),
            Kind::SERVICE => service::check(&spec, old_spec),
            Kind::CONFIG_MAP | Kind::SECRET => data::check(root, old),
            Kind::CONTROLLER_REVISION => {
                root.get("data").require().keep(old.map(|it| &it["data"]));
                root.get("revision").not_negative();
            }
            Kind::RESOURCE_QUOTA => {
                spec.get("hard").entries().for_each(|(_, amount)| amount.not_negative())
            }
            _ => workloads::check(kind, &spec, old_spec),
        }
        if let Some(message) = kind.message().and_then(|it| it.field("spec")?.shape.message()) {
            listed_values(&spec, message);
        }
    })
}

pub(crate) fn check_metadata(
    kind: Kind,
    object: &Value,
    old: Option<&Value>,
) -> Result<(), StatusError> {
    collect(kind, object, |root| {
        metadata::check(kind, &root.get("metadata"), old.map(|it| &it["metadata"]))
    })
}

/// The numbers in a workload's status are counts.
pub(crate) fn check_counts(kind: Kind, object: &Value) -> Result<(), StatusError> {
    collect(kind, object, |root| {
        let status = root.get("status");
        let numbers = status.value.entries().filter(|(_, value)| value.is_number());
        numbers.for_each(|(name, _)| status.get(name).not_negative());
    })
}

fn collect(kind: Kind, object: &Value, check: impl FnOnce(&At<'_>)) -> Result<(), StatusError> {
    let causes = RefCell::default();
    check(&At::root(object, &causes));
    let causes = causes.into_inner();
    if causes.is_empty() {
        Ok(())
    } else {
        Err(StatusError::invalid(kind, object["metadata"]["name"].text(), causes))
    }
}

/// Checks each field for which the schema lists the values.
fn listed_values(at: &At<'_>, message: &Message) {
    for field in at.value.entries().filter_map(|(name, _)| message.field(name)) {
        let child = at.get(field.name);
        match field.shape.message() {
            Some(inner) if child.value.is_array() => {
                child.items().for_each(|item| listed_values(&item, inner))
            }
            Some(inner) => listed_values(&child, inner),
            None if field.values.is_empty() || child.text().is_empty() => {}
            // The server names these two strategies as a whole.
            None if message.name.ends_with(".DeploymentStrategy")
                || message.name.ends_with(".DaemonSetUpdateStrategy") =>
            {
                at.showing(child.value).one_of(&field.values);
            }
            None => child.one_of(&field.values),
        }
    }
}
