//! kube-apiserver's built-in admission plugins. `chain` lists them.

mod certificates;
mod chain;
mod default_class;
mod limit_ranger;
mod namespace_lifecycle;
mod optional;
mod owner_references;
mod persistent_volume_claim_resize;
mod pod_security;
mod priority;
mod resource_quota;
mod runtime_class;
mod selection;
mod service_account;
mod storage_protection;
mod taints;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;
use serde_json::Value;

pub use self::priority::system_priority_classes;
pub(super) use self::resource_quota::charge_quotas;
pub use self::selection::PluginFlagError;
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::json::Edit;
use crate::state::State;
use crate::{Fields, Subresource};

/// The mutating plugins. They run again if a webhook changes the object.
pub(super) fn mutate(attributes: &Attributes<'_>, object: &mut Value) -> Result<()> {
    let mut steps = attributes.state.config.plugins.iter().filter_map(|plugin| plugin.mutate);
    steps.try_for_each(|mutate| mutate(attributes, object))
}

/// The validating plugins that come before policies and webhooks.
pub(super) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let mut steps = attributes.state.config.plugins.iter().filter_map(|plugin| plugin.validate);
    steps.try_for_each(|validate| validate(attributes, object))
}

/// A refusal. An object that has no name yet goes by its `generateName`.
pub(super) fn forbidden(
    attributes: &Attributes<'_>,
    object: &Value,
    cause: impl Display,
) -> StatusError {
    let metadata = &object["metadata"];
    let names = [&*attributes.key.name, metadata["name"].text(), metadata["generateName"].text()];
    let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
    StatusError::forbidden(attributes.kind, name, cause)
}

impl Attributes<'_> {
    fn creates(&self, kind: Kind) -> bool {
        self.is_creation() && self.kind == kind
    }

    fn updates(&self, kind: Kind, subresource: Subresource) -> bool {
        self.operation == Operation::Update && self.subresource == subresource && self.kind == kind
    }

    /// Whether it creates or updates the main resource.
    fn writes(&self, kind: Kind) -> bool {
        self.creates(kind) || self.updates(kind, Subresource::None)
    }
}

/// Adds to the list in a field, which may be absent.
fn append(object: &mut Value, field: &str, item: Value) {
    match object.get_mut(field).and_then(Value::as_array_mut) {
        Some(items) => items.push(item),
        None => object.set(field, vec![item]),
    }
}

/// The built-in or custom kind that a reference names.
pub(super) fn served_kind(state: &State, api_version: &str, name: &str) -> Option<Kind> {
    let custom = state.definitions.versions().filter(|custom| custom.is_served);
    let is_named = |kind: &Kind| kind.api_version() == api_version && kind.name() == name;
    Kind::built_in(api_version, name).or_else(|| custom.map(|custom| custom.kind).find(is_named))
}
