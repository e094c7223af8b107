//! ValidatingAdmissionPolicy: rules in CEL, which a binding puts in force.
//!
//! ```text
//!  each binding ─> its policy ─> do both match? ─> each of its parameters ─> evaluate ─> Deny, Warn
//! ```

mod params;
mod program;

use std::sync::Arc;

use rollcall_cel::admission::Inputs;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Text};
use serde::Deserialize;
use serde_json::{Value, json};

use self::params::ParamRef;
use self::program::{Failure, Policy};
use super::matching::MatchResources;
use super::plugins::forbidden;
use super::request::AdmissionRequest;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::Edit;
use crate::state::State;
use crate::{Subresource, storage};

const POLICY: Kind = Kind::VALIDATING_ADMISSION_POLICY;
const BINDING: Kind = Kind::VALIDATING_ADMISSION_POLICY_BINDING;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Binding {
    spec: BindingSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BindingSpec {
    policy_name: Text,
    param_ref: Option<ParamRef>,
    match_resources: MatchResources,
    validation_actions: Vec<Text>,
}

/// A binding, and the policy that it names.
struct Bound<'a> {
    name: &'a Text,
    binding: Arc<Binding>,
    policy: Arc<Policy>,
}

/// Evaluates each policy that is bound to this write. All may warn, and the first denial counts.
pub(super) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    if is_exempt(attributes.kind) {
        return Ok(());
    }
    let mut denial = None;
    for bound in bound_policies(attributes.state)? {
        let own = bound.review(attributes, object)?;
        denial = denial.or(own);
    }
    denial.map_or(Ok(()), |denial| Err(refusal(attributes, object, &denial)))
}

/// The policies that a binding lets deny this write.
pub(super) fn matching(attributes: &Attributes<'_>, object: &Value) -> Result<Vec<Text>> {
    let mut names = Vec::new();
    for Bound { binding, policy, .. } in bound_policies(attributes.state)? {
        let BindingSpec { policy_name, match_resources, validation_actions, .. } = &binding.spec;
        if validation_actions.iter().any(|action| *action == "Deny")
            && policy.constraints.matches(attributes, object)?.is_some()
            && match_resources.matches(attributes, object)?.is_some()
            && !names.contains(policy_name)
        {
            names.push(policy_name.clone());
        }
    }
    Ok(names)
}

/// Whether a bound policy has a rule for this resource.
pub(super) fn names(state: &State, kind: Kind, subresource: Subresource) -> Result<bool> {
    let bound = bound_policies(state)?;
    Ok(bound.iter().any(|bound| bound.policy.constraints.names(kind, subresource)))
}

/// A bad policy must be removable, and must not stand between anyone and the reviews of access.
fn is_exempt(kind: Kind) -> bool {
    matches!(kind, POLICY | BINDING) || kind.name().ends_with("Review") && kind.resource().is_some()
}

fn bound_policies(state: &State) -> Result<Vec<Bound<'_>>> {
    let mut bound = Vec::new();
    if state.store.count(BINDING) == 0
        || !state.config.plugins.is_enabled("ValidatingAdmissionPolicy")
    {
        return Ok(bound);
    }
    for stored in state.store.from(BINDING, Key::default()) {
        let binding = stored.view::<Binding>()?;
        if let Some(policy) =
            state.store.get(POLICY, &Key::cluster_scoped(&binding.spec.policy_name))
        {
            bound.push(Bound {
                name: &stored.key.name,
                binding,
                policy: policy.parsed(Policy::compile)?,
            });
        }
    }
    Ok(bound)
}

impl Bound<'_> {
    /// Warns, and returns the first denial.
    fn review(&self, attributes: &Attributes<'_>, object: &Value) -> Result<Option<Failure>> {
        let (policy, BindingSpec { policy_name, param_ref, match_resources, .. }) =
            (&self.policy, &self.binding.spec);
        let Some(kind) = policy.constraints.matches(attributes, object)? else { return Ok(None) };
        let param_kind = match policy
            .param_kind
            .as_ref()
            .map(|kind| kind.resolve(attributes.state))
            .transpose()
        {
            Ok(param_kind) => param_kind,
            Err(cause) => {
                let message = format!(
                    "ValidatingAdmissionPolicy '{policy_name}' denied request: failed to configure policy: {cause}"
                );
                return Ok(policy.on_error(message));
            }
        };
        if match_resources.matches(attributes, object)?.is_none() {
            return Ok(None);
        }
        let all_params = match param_kind.zip(param_ref.as_ref()) {
            None => Ok(vec![Arc::default()]),
            Some((kind, reference)) => reference.find(kind, attributes)?,
        };
        let denial = match all_params {
            Ok(all_params) => self.evaluate(
                attributes,
                &AdmissionRequest::new(attributes, kind, object)?,
                &all_params,
            )?,
            Err(cause) => policy.on_error(format!("failed to configure binding: {cause}")),
        };
        Ok(denial.map(|denial| Failure {
            message: format!("{self} denied request: {}", denial.message),
            ..denial
        }))
    }

    fn evaluate(
        &self,
        attributes: &Attributes<'_>,
        request: &AdmissionRequest<'_>,
        all_params: &[Arc<Value>],
    ) -> Result<Option<Failure>> {
        let acts =
            |action: &str| self.binding.spec.validation_actions.iter().any(|own| *own == action);
        let namespace = attributes
            .state
            .store
            .get(Kind::NAMESPACE, &Key::cluster_scoped(&attributes.key.namespace));
        let namespace =
            namespace.map(|namespace| namespace.parsed(NamespaceObject::read)).transpose()?;
        let inputs = Inputs {
            namespace_object: namespace.as_ref().map_or(&Value::Null, |namespace| &namespace.0),
            authorizer: Some(attributes),
            ..request.inputs()
        };
        let mut denial = None;
        for params in all_params {
            let outcome = self.policy.evaluate(Inputs { params, ..inputs });
            for failure in outcome.failures.iter().filter(|_| acts("Warn")) {
                attributes.warn(format!("Validation failed for {self}: {}", failure.message));
            }
            let denied = outcome.failures.into_iter().find(|_| acts("Deny"));
            denial = denial.or(denied).or(outcome.annotation_error);
        }
        Ok(denial)
    }
}

impl std::fmt::Display for Bound<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let policy = &self.binding.spec.policy_name;
        write!(f, "ValidatingAdmissionPolicy '{policy}' with binding '{}'", self.name)
    }
}

/// What expressions see of a namespace.
struct NamespaceObject(Value);

impl NamespaceObject {
    fn read(stored: &storage::Stored) -> Result<Self> {
        let mut whole = stored.value()?;
        let mut metadata = whole.remove("metadata");
        for field in ["managedFields", "ownerReferences"] {
            metadata.remove(field);
        }
        Ok(Self(json!({"metadata": metadata, "spec": whole["spec"], "status": whole["status"]})))
    }
}

fn refusal(attributes: &Attributes<'_>, object: &Value, denial: &Failure) -> StatusError {
    let (code, reason) = match &*denial.reason {
        "Unauthorized" => (401, "Unauthorized"),
        "Forbidden" => (403, "Forbidden"),
        "RequestEntityTooLarge" => (413, "RequestEntityTooLarge"),
        _ => (422, "Invalid"),
    };
    let error = forbidden(attributes, object, &denial.message).because("", "", &denial.message);
    StatusError { code: Some(code), reason: reason.into(), ..error }
}
