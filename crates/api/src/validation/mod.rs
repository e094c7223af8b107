//! What makes an object invalid, with the real server's reasons and field paths.

mod container;
mod crd;
mod custom_resource;
mod data;
mod field_path;
mod job;
mod metadata;
mod pod;
mod service;
mod workloads;

use rollcall_objects::Kind;
use rollcall_objects::schema::Message;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use self::field_path::FieldPath;
use crate::Fields;
use crate::errors::Result;
use crate::schema::ResourceSchema;

/// Validates a new object, or the update of an `old` one.
pub(crate) fn check(schema: &ResourceSchema, object: &Value, old: Option<&Value>) -> Result<()> {
    let kind = schema.kind();
    collect(kind, object, |root| {
        metadata::check(kind, &root.get("metadata"), old.map(|old| &old["metadata"]));
        if let Some(custom) = schema.custom() {
            custom_resource::counts(root, &custom.scale);
            return custom_resource::value(root, &custom.schema, old);
        }
        let (spec, old_spec) = (root.get("spec"), old.map(|old| &old["spec"]));
        match kind {
            Kind::CUSTOM_RESOURCE_DEFINITION => crd::check(root, old_spec),
            Kind::JOB => job::check(root, old_spec),
            Kind::CRON_JOB => job::check_cron(&spec, old_spec),
            Kind::PERSISTENT_VOLUME_CLAIM => data::claim(&spec, old_spec),
            Kind::POD_DISRUPTION_BUDGET => workloads::disruption_budget(&spec),
            Kind::POD => pod::check(&spec, old_spec),
            Kind::SERVICE => service::check(&spec, old_spec),
            Kind::CONFIG_MAP | Kind::SECRET => data::check(root, old),
            Kind::CONTROLLER_REVISION => {
                root.get("data").require().immutable(old.map(|old| &old["data"]));
                root.get("revision").not_negative();
            }
            Kind::RESOURCE_QUOTA => {
                spec.get("hard").entries().for_each(|(_, amount)| amount.not_negative())
            }
            _ => workloads::check(kind, &spec, old_spec),
        }
        if let Some(message) =
            kind.message().and_then(|message| message.field("spec")?.shape.message())
        {
            check_enums(&spec, message);
        }
    })
}

pub(crate) fn check_metadata(kind: Kind, object: &Value, old: Option<&Value>) -> Result<()> {
    collect(kind, object, |root| {
        metadata::check(kind, &root.get("metadata"), old.map(|old| &old["metadata"]))
    })
}

/// No count in a workload's status may be negative.
pub(crate) fn check_counts(kind: Kind, object: &Value) -> Result<()> {
    collect(kind, object, |root| {
        let status = root.get("status");
        let numbers = status.value.entries().filter(|(_, value)| value.is_number());
        numbers.for_each(|(name, _)| status.get(name).not_negative());
    })
}

fn collect(kind: Kind, object: &Value, check: impl FnOnce(&FieldPath<'_>)) -> Result<()> {
    match FieldPath::errors_of(object, check) {
        causes if causes.is_empty() => Ok(()),
        causes => Err(StatusError::invalid(kind, object["metadata"]["name"].text(), causes)),
    }
}

/// Checks each field that the schema declares as an enum.
fn check_enums(path: &FieldPath<'_>, message: &Message) {
    for field in path.value.entries().filter_map(|(name, _)| message.field(name)) {
        let child = path.get(field.name);
        match field.shape.message() {
            Some(inner) if child.value.is_array() => {
                child.items().for_each(|item| check_enums(&item, inner))
            }
            Some(inner) => check_enums(&child, inner),
            None if field.values.is_empty() || child.text().is_empty() => {}
            // A real server reports these two on the strategy, not on its `type`.
            None if message.name.ends_with(".DeploymentStrategy")
                || message.name.ends_with(".DaemonSetUpdateStrategy") =>
            {
                path.with_value(child.value).one_of(&field.values);
            }
            None => child.one_of(&field.values),
        }
    }
}
