//! MutatingAdmissionWebhook and ValidatingAdmissionWebhook.

mod configuration;
mod review;

use std::collections::BTreeSet;
use std::slice;
use std::sync::Arc;

use rollcall_objects::{Kind, Text};
use serde_json::Value;

use self::configuration::{Configuration, Webhook};
use self::review::Phase;
use super::matching::is_exempt;
use crate::attributes::Attributes;
use crate::errors::{Result, internal_error};
use crate::state::State;
use crate::{Subresource, conversion, decode, patch, registry};

const MUTATING: (Kind, &str) = (Kind::MUTATING_WEBHOOK_CONFIGURATION, "MutatingAdmissionWebhook");
const VALIDATING: (Kind, &str) =
    (Kind::VALIDATING_WEBHOOK_CONFIGURATION, "ValidatingAdmissionWebhook");

/// The mutating webhooks of one write, which run in one round or in two.
pub(super) struct Mutation<'a> {
    attributes: &'a Attributes<'a>,
    configurations: Vec<Arc<Configuration>>,
    /// By position: the reinvocable webhooks that have seen the object as it is now.
    up_to_date: BTreeSet<usize>,
    /// Those that have seen it, and not since its last change.
    outdated: BTreeSet<usize>,
}

impl<'a> Mutation<'a> {
    pub(super) fn new(attributes: &'a Attributes<'a>) -> Result<Self> {
        let (up_to_date, outdated) = Default::default();
        Ok(Self {
            attributes,
            configurations: in_force(attributes, MUTATING)?,
            up_to_date,
            outdated,
        })
    }

    /// Calls each webhook in turn, or in the second round each outdated one. Says whether one changed the object.
    pub(super) fn run(&mut self, object: &mut Value, is_reinvocation: bool) -> Result<bool> {
        let (attributes, mut has_changed) = (self.attributes, false);
        let Some(context) = attributes.options.webhook_context() else { return Ok(false) };
        for (position, webhook) in webhooks(&self.configurations).enumerate() {
            if is_reinvocation && !self.outdated.contains(&position) {
                continue;
            }
            let Some(invocation) = webhook.invocation(attributes, object)? else { continue };
            let occasion = format!("mutating {} {position} {is_reinvocation}", webhook.name);
            let operations =
                review::call(&invocation, Phase::Mutating, &occasion, attributes, context)?;
            if !operations.is_empty() {
                let seen = invocation.request.object.into_owned();
                let patched = apply(webhook, operations, seen, invocation.kind, attributes)?;
                if patched != *object {
                    (*object, has_changed) = (patched, true);
                    self.outdated.append(&mut self.up_to_date);
                }
            }
            self.up_to_date.extend(webhook.is_reinvocable().then_some(position));
        }
        Ok(has_changed)
    }

    /// Something else has changed the object.
    pub(super) fn outdate_all(&mut self) {
        self.outdated.append(&mut self.up_to_date);
    }
}

/// The validating webhooks are all called at once. The first refusal counts.
pub(super) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let Some(context) = attributes.options.webhook_context() else { return Ok(()) };
    let (configurations, mut refusal) = (in_force(attributes, VALIDATING)?, None);
    for (position, webhook) in webhooks(&configurations).enumerate() {
        let Some(invocation) = webhook.invocation(attributes, object)? else { continue };
        let occasion = format!("validating {} {position}", webhook.name);
        if let Err(error) =
            review::call(&invocation, Phase::Validating, &occasion, attributes, context)
        {
            refusal.get_or_insert(error);
        }
    }
    refusal.map_or(Ok(()), Err)
}

/// The mutating and the validating webhooks that this write concerns.
pub(super) fn matching(attributes: &Attributes<'_>, object: &Value) -> Result<[Vec<Text>; 2]> {
    let mut names = [Vec::new(), Vec::new()];
    for ((kind, _), names) in [MUTATING, VALIDATING].into_iter().zip(&mut names) {
        for webhook in webhooks(&configuration::all(attributes.state, kind)?) {
            // A condition that fails to evaluate refuses the write, which concerns it all the more.
            if !matches!(webhook.request(attributes, object), Ok(None)) {
                names.push(webhook.name.clone());
            }
        }
    }
    Ok(names)
}

/// Whether any webhook's rules name this resource.
pub(super) fn names(state: &State, kind: Kind, subresource: Subresource) -> Result<bool> {
    let configurations =
        [configuration::all(state, MUTATING.0)?, configuration::all(state, VALIDATING.0)?].concat();
    Ok(webhooks(&configurations).any(|webhook| webhook.resources.names(kind, subresource)))
}

fn in_force(
    attributes: &Attributes<'_>,
    (kind, plugin): (Kind, &str),
) -> Result<Vec<Arc<Configuration>>> {
    let is_on = attributes.options.webhook_context().is_some()
        && attributes.state.store.count(kind) > 0
        && !is_exempt(attributes.kind)
        && attributes.state.config.plugins.is_enabled(plugin);
    if is_on { configuration::all(attributes.state, kind) } else { Ok(Vec::new()) }
}

fn webhooks(configurations: &[Arc<Configuration>]) -> impl Iterator<Item = &Webhook> {
    configurations.iter().flat_map(|configuration| &configuration.webhooks)
}

/// Patches the object that a webhook saw as a `kind`, and returns it in the request's version.
fn apply(
    webhook: &Webhook,
    operations: Vec<Value>,
    mut object: Value,
    kind: Kind,
    attributes: &Attributes<'_>,
) -> Result<Value> {
    if object.is_null() {
        return Err(internal_error(format!(
            "admission webhook {:?} attempted to modify the object, which is not supported for this operation",
            &*webhook.name
        )));
    }
    let schema = attributes.state.schema(kind)?.for_body(attributes.subresource);
    patch::apply_operations(&mut object, &operations.into()).map_err(internal_error)?;
    decode::patched_by_webhook(&mut object, &schema).map_err(internal_error)?;
    registry::set_defaults(&schema, &mut object)?;
    if kind != attributes.kind {
        conversion::convert(
            attributes.state,
            attributes.kind,
            slice::from_mut(&mut object),
            attributes.options,
        )?;
    }
    Ok(object)
}
