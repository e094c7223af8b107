//! Webhook configurations, read once for each state, and which of their webhooks a write concerns.

use std::sync::Arc;
use std::time::Duration;

use rollcall_cel::admission::Inputs;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Text};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::WebhookEndpoint;
use crate::admission::match_conditions::{MatchCondition, MatchConditions};
use crate::admission::matching::MatchResources;
use crate::admission::request::AdmissionRequest;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::state::State;
use crate::webhook::ClientConfig;

const DEFAULT_TIMEOUT_SECONDS: u64 = 10;

/// A MutatingWebhookConfiguration or a ValidatingWebhookConfiguration.
#[derive(Deserialize)]
pub(super) struct Configuration {
    #[serde(default)]
    pub(super) webhooks: Vec<Webhook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Webhook {
    pub(super) name: Text,
    client_config: ClientConfig,
    #[serde(flatten)]
    pub(super) resources: MatchResources,
    #[serde(default, deserialize_with = "compile")]
    match_conditions: Option<MatchConditions>,
    #[serde(default)]
    failure_policy: Text,
    #[serde(default)]
    reinvocation_policy: Text,
    #[serde(default)]
    side_effects: Text,
    timeout_seconds: Option<u64>,
    #[serde(default)]
    pub(super) admission_review_versions: Vec<Text>,
}

/// A webhook that is to be called.
pub(super) struct Invocation<'a> {
    pub(super) webhook: &'a Webhook,
    pub(super) endpoint: WebhookEndpoint,
    /// The version in which it sees the object.
    pub(super) kind: Kind,
    pub(super) request: AdmissionRequest<'a>,
}

/// The configurations of a kind, by name.
pub(super) fn all(state: &State, kind: Kind) -> Result<Vec<Arc<Configuration>>> {
    state.store.from(kind, Key::default()).map(|stored| stored.view()).collect()
}

impl Webhook {
    /// None if the write does not concern it, or if it is out of reach.
    pub(super) fn invocation<'a>(
        &'a self,
        attributes: &Attributes<'a>,
        object: &'a Value,
    ) -> Result<Option<Invocation<'a>>> {
        let Some((kind, request)) = self.request(attributes, object)? else { return Ok(None) };
        let described = || format!("the admission webhook {:?}", &*self.name);
        let endpoint = self.client_config.endpoint(described, attributes.state, attributes.options);
        Ok(endpoint.map(|endpoint| Invocation { webhook: self, endpoint, kind, request }))
    }

    /// What it is to be asked, and in which version. None if the write does not concern it.
    pub(super) fn request<'a>(
        &self,
        attributes: &Attributes<'a>,
        object: &'a Value,
    ) -> Result<Option<(Kind, AdmissionRequest<'a>)>> {
        let matched = if self.resources.has_rules() {
            self.resources.matches(attributes, object)?
        } else {
            None
        };
        let Some(kind) = matched else { return Ok(None) };
        let request = AdmissionRequest::new(attributes, kind, object)?;
        match self.match_conditions.as_ref().map_or(Ok(true), |conditions| {
            conditions.hold(Inputs { authorizer: Some(attributes), ..request.inputs() })
        }) {
            Ok(true) => Ok(Some((kind, request))),
            Err(cause) if !self.ignores_failures() => {
                Err(StatusError::forbidden(attributes.kind, &attributes.key.name, cause))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn ignores_failures(&self) -> bool {
        self.failure_policy == "Ignore"
    }

    pub(super) fn is_reinvocable(&self) -> bool {
        self.reinvocation_policy == "IfNeeded"
    }

    pub(super) fn supports_dry_run(&self) -> bool {
        matches!(&*self.side_effects, "None" | "NoneOnDryRun")
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
    }
}

fn compile<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<MatchConditions>, D::Error> {
    Ok(Some(MatchConditions::compile(&Vec::<MatchCondition>::deserialize(deserializer)?, false)))
}
