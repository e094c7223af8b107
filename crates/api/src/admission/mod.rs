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

use rollcall_objects::{Key, Kind, Text};
use serde_json::Value;

pub use self::plugins::{PluginFlagError, system_priority_classes};
use crate::Subresource;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::state::State;

/// May change or refuse an object. It stands in for a webhook where there is no network, as in a
/// forecast.
pub type AdmissionHook = Box<dyn FnMut(Kind, &mut Value) -> Result<()> + Send>;

/// When an [`AdmissionHook`] is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookStage {
    /// Before a new object meets the chain, which then judges what the hook made of it.
    Submitted,
    /// When a new object has passed the chain, and when an update has been found valid.
    Admitted,
}

/// The webhooks and policies that match a write, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reviewers {
    /// In the order in which they are called.
    pub mutating_webhooks: Vec<Text>,
    /// Those that may only refuse.
    pub validating_webhooks: Vec<Text>,
    /// Those with a binding that denies. Their `matchConditions` are not evaluated.
    pub policies: Vec<Text>,
}

pub(crate) fn reviewers(attributes: &Attributes<'_>, object: &Value) -> Result<Reviewers> {
    let [mutating_webhooks, validating_webhooks] = webhook::matching(attributes, object)?;
    let policies = policy::matching(attributes, object)?;
    Ok(Reviewers { mutating_webhooks, validating_webhooks, policies })
}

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
