//! The objects that a binding gives its policy as `params`.

use std::sync::Arc;

use rollcall_objects::{Key, Kind, LabelSelector, Text};
use serde::Deserialize;
use serde_json::Value;

use crate::admission::matching::namespace_of;
use crate::admission::plugins::served_kind;
use crate::attributes::Attributes;
use crate::conversion;
use crate::errors::Result;
use crate::state::State;
use crate::storage::Stored;

/// A policy's `paramKind`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ParamKind {
    api_version: String,
    kind: String,
}

/// A binding's `paramRef`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ParamRef {
    name: Text,
    namespace: Text,
    selector: Option<LabelSelector>,
    parameter_not_found_action: Text,
}

/// What is wrong with a policy or a binding. Its failure policy says what follows.
type Misconfiguration = String;

impl ParamKind {
    pub(super) fn resolve(&self, state: &State) -> Result<Kind, Misconfiguration> {
        let Self { api_version, kind } = self;
        served_kind(state, api_version, kind).ok_or_else(|| {
            let core = if api_version.contains('/') { "" } else { "/" };
            format!("failed to find resource referenced by paramKind: '{core}{api_version}, Kind={kind}'")
        })
    }
}

impl ParamRef {
    /// The objects, in the version that the policy names.
    pub(super) fn find(
        &self,
        kind: Kind,
        attributes: &Attributes<'_>,
    ) -> Result<Result<Vec<Arc<Value>>, Misconfiguration>> {
        let Attributes { state, options, .. } = *attributes;
        let in_version = |stored: &Arc<Stored>| {
            if !conversion::is_needed(state, kind) {
                return stored.view();
            }
            let mut object = stored.value()?;
            conversion::from_storage(state, kind, std::slice::from_mut(&mut object), options)?;
            Ok(Arc::new(object))
        };
        match self.select(kind, attributes) {
            Ok(selected) => selected.into_iter().map(in_version).collect::<Result<_>>().map(Ok),
            Err(cause) => Ok(Err(cause.into())),
        }
    }

    fn select<'a>(
        &self,
        kind: Kind,
        attributes: &Attributes<'a>,
    ) -> Result<Vec<&'a Arc<Stored>>, &'static str> {
        let namespace = match (kind.is_namespaced(), self.namespace.is_empty()) {
            (false, false) => {
                return Err(
                    "paramRef.namespace must not be provided for a cluster-scoped `paramKind`",
                );
            }
            (true, true) => namespace_of(attributes),
            _ => &self.namespace,
        };
        if kind.is_namespaced() && namespace.is_empty() {
            return Err(
                "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
            );
        }
        let store = &attributes.state.store;
        let selected: Vec<_> = match &self.selector {
            Some(selector) => store
                .in_namespace(kind, namespace)
                .filter(|stored| selector.matches(&stored.labels))
                .collect(),
            None => store.get(kind, &Key::new(namespace, &self.name)).into_iter().collect(),
        };
        if selected.is_empty() && self.parameter_not_found_action == "Deny" {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction");
        }
        Ok(selected)
    }
}
