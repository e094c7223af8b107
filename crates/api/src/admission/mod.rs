//! The admission chain, in kube-apiserver's order.
//!
//! ```text
//!  mutate:    plugins ─> webhooks, and both again if a webhook changed the object
//!  validate:  plugins ─> policies ─> webhooks ─> quota
//! ```

mod authorizer;
mod match_conditions;
mod matching;
mod plugins;
mod policy;
mod request;
mod webhook;

use rollcall_objects::{Key, Kind};
use serde_json::Value;

pub use self::plugins::{PluginFlagError, system_priority_classes};
use crate::Subresource;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::state::State;

/// May change or refuse each valid object before it is stored. It stands in for a webhook where
/// there is no network, as in a forecast.
pub type AdmissionHook = Box<dyn FnMut(Kind, &mut Value) -> Result<()> + Send>;

/// The quotas that a write uses, with its usage added.
pub(crate) type QuotaCharges = Vec<(Key, Value)>;

/// Lets admission change an object, before it is validated. For a deletion the object is null.
pub(crate) fn mutate(attributes: &Attributes<'_>, object: &mut Value) -> Result<()> {
    plugins::mutate(attributes, object)?;
    let mut webhooks = webhook::Mutation::new(attributes)?;
    if webhooks.run(object, false)? {
        let before = object.clone();
        plugins::mutate(attributes, object)?;
        if *object != before {
            webhooks.outdate_all();
        }
        webhooks.run(object, true)?;
    }
    Ok(())
}

/// Lets admission refuse an object, as it would be stored.
pub(crate) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<QuotaCharges> {
    plugins::validate(attributes, object)?;
    policy::validate(attributes, object)?;
    webhook::validate(attributes, object)?;
    plugins::charge_quotas(attributes, object)
}

/// Whether a webhook or a policy may look at a write to this resource, and so needs whole objects.
pub(crate) fn may_review(state: &State, kind: Kind, subresource: Subresource) -> Result<bool> {
    Ok(policy::names(state, kind, subresource)? || webhook::names(state, kind, subresource)?)
}

/// Whether there is any webhook or policy.
pub(crate) fn is_dynamic(state: &State) -> bool {
    let kinds = [
        Kind::MUTATING_WEBHOOK_CONFIGURATION,
        Kind::VALIDATING_WEBHOOK_CONFIGURATION,
        Kind::VALIDATING_ADMISSION_POLICY_BINDING,
    ];
    kinds.into_iter().any(|kind| state.store.count(kind) > 0)
}
