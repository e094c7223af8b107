//! A kind's schema: generated for a built-in kind, or read from a CustomResourceDefinition.

use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::schema::{Message, Mismatch, Schema};
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use crate::errors::Result;
use crate::{CustomKind, Subresource, defaults};

#[derive(Clone)]
pub(crate) enum ResourceSchema {
    BuiltIn(Kind, &'static Message),
    Custom(Arc<CustomKind>),
}

impl ResourceSchema {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::BuiltIn(kind, _) => *kind,
            Self::Custom(custom) => custom.kind,
        }
    }

    /// The schema of a request's body, which for some subresources is of another kind.
    pub(crate) fn for_body(&self, subresource: Subresource) -> Self {
        let (api_version, name) = match subresource {
            Subresource::Scale => ("autoscaling/v1", "Scale"),
            Subresource::Binding => ("v1", "Binding"),
            Subresource::Eviction => ("policy/v1", "Eviction"),
            Subresource::Token => ("authentication.k8s.io/v1", "TokenRequest"),
            _ => return self.clone(),
        };
        let kind = Kind::new(api_version, name, &format!("{}s", name.to_lowercase()), true);
        let message = Schema::get().message_of(api_version, name);
        message.map_or_else(|| self.clone(), |message| Self::BuiltIn(kind, message))
    }

    pub(crate) fn custom(&self) -> Option<&CustomKind> {
        match self {
            Self::BuiltIn(..) => None,
            Self::Custom(custom) => Some(custom),
        }
    }

    /// Checks types, drops unknown fields, and returns their paths.
    pub(crate) fn conform(&self, object: &mut Value) -> Result<Vec<String>, Mismatch> {
        match self {
            Self::BuiltIn(_, message) => message.conform(object),
            Self::Custom(custom) => custom.conform(object),
        }
    }

    pub(crate) fn fill_defaults(&self, object: &mut Value) -> Result<()> {
        match self {
            Self::BuiltIn(_, message) => defaults::apply(object, message),
            Self::Custom(custom) => custom.fill_defaults(object)?,
        }
        Ok(())
    }

    /// An object in which no field is set.
    pub(crate) fn blank(&self) -> Result<Value> {
        let mut blank = json!({"metadata": {}});
        self.conform(&mut blank).map_err(StatusError::internal)?;
        Ok(blank)
    }

    /// The status of a built-in kind in which no field is set.
    pub(crate) fn blank_status(&self) -> Result<Value> {
        let Self::BuiltIn(_, message) = self else { return Ok(Value::Null) };
        let Some(status) = message.field("status").and_then(|field| field.shape.message()) else {
            return Ok(Value::Null);
        };
        let mut blank = json!({});
        status.conform(&mut blank).map_err(StatusError::internal)?;
        Ok(blank)
    }

    /// Whether its status is written only through a subresource.
    pub(crate) fn has_status(&self) -> bool {
        let name = || format!("{}/status", self.kind().plural());
        let built_in = || Schema::get().resource(self.kind().api_version(), &name()).is_some();
        self.custom().map_or_else(built_in, |custom| custom.has_status)
    }
}
