//! Conversion between the versions of a custom kind.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde::Deserialize;
use serde_json::Value;

use super::webhook::WebhookConversion;
use crate::WriteOptions;
use crate::errors::Result;
use crate::json::Edit;
use crate::state::State;

/// What becomes of an object if its definition has a webhook, and that cannot be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfSkipped {
    /// Only its `apiVersion` changes.
    Relabel,
    /// It stays in its version, and so loses no field.
    Keep,
}

#[derive(Deserialize)]
struct Definition {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    #[serde(default)]
    conversion: Conversion,
}

#[derive(Default, Deserialize)]
struct Conversion {
    webhook: Option<WebhookConversion>,
}

/// Whether its versions may have their fields in different places.
pub(crate) fn has_webhook(state: &State, kind: Kind) -> bool {
    let name = Key::cluster_scoped(kind.qualified_plural());
    let definition = state
        .store
        .get(Kind::CUSTOM_RESOURCE_DEFINITION, &name)
        .map(|stored| stored.view::<Definition>());
    matches!(definition, Some(Ok(definition)) if definition.spec.conversion.webhook.is_some())
}

pub(super) fn versions(state: &State, kind: Kind) -> Vec<Kind> {
    state.definitions.versions_of(kind).iter().map(|version| version.kind).collect()
}

/// Prunes and defaults each object by the schema that its version has by now.
pub(super) fn fill_defaults(state: &State, kind: Kind, objects: &mut [Value]) -> Result<()> {
    for custom in state.definitions.versions_of(kind) {
        let version = custom.kind;
        let is_in_version = |object: &&mut Value| {
            object["apiVersion"] == version.api_version() && object["kind"] == kind.name()
        };
        for object in objects.iter_mut().filter(is_in_version) {
            custom.structural().prune_stored(object);
            custom.fill_defaults(object)?;
        }
    }
    Ok(())
}

pub(super) fn convert(
    state: &State,
    to: Kind,
    objects: &mut [Value],
    if_skipped: IfSkipped,
    options: WriteOptions,
) -> Result<()> {
    let is_in_another_version = |object: &&mut Value| {
        let api_version = object["apiVersion"].as_str().and_then(|text| text.split_once('/'));
        object["kind"] == to.name()
            && api_version
                .is_some_and(|(group, version)| group == to.group() && version != to.version())
    };
    let mut objects: Vec<_> = objects.iter_mut().filter(is_in_another_version).collect();
    if objects.is_empty() {
        return Ok(());
    }
    let stored = state
        .store
        .find(Kind::CUSTOM_RESOURCE_DEFINITION, &Key::cluster_scoped(to.qualified_plural()))?;
    let is_skipped = match &stored.view::<Definition>()?.spec.conversion.webhook {
        Some(webhook) => !webhook.convert(state, to, &mut objects, options)?,
        None => false,
    };
    if is_skipped && if_skipped == IfSkipped::Keep {
        return Ok(());
    }
    let schema = state.schema(to)?;
    for object in objects {
        object.set("apiVersion", to.api_version());
        if !is_skipped {
            schema.conform(object).map_err(StatusError::internal)?;
        }
    }
    Ok(())
}
