//! Where a kind's fields are described: in the generated schema, or in a definition.

use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::schema::{Message, Mismatch, Schema};
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use crate::custom::structure;
use crate::json::Edit;
use crate::ownership::Layout;
use crate::rules::{defaults, lifecycle};
use crate::{Api, CustomKind};

#[derive(Clone)]
pub(crate) enum Form {
    BuiltIn(&'static Message),
    Custom(Arc<CustomKind>),
}

impl Api {
    pub(crate) fn form(&self, kind: Kind) -> Result<Form, StatusError> {
        let custom = || self.registry.get(kind).cloned().map(Form::Custom);
        let unknown = || {
            StatusError::new(
                404,
                "NotFound",
                format!("the server has no {}", kind.qualified_plural()),
            )
        };
        kind.message().map(Form::BuiltIn).or_else(custom).ok_or_else(unknown)
    }
}

impl Form {
    pub(crate) fn custom(&self) -> Option<&CustomKind> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Custom(custom) => Some(custom),
        }
    }

    pub(crate) fn layout(&self) -> Layout<'_> {
        match self {
            Self::BuiltIn(message) => Layout::Struct(message),
            Self::Custom(custom) => Layout::Resource(&custom.schema),
        }
    }

    /// Drops the fields that it lacks, and returns their paths.
    pub(crate) fn conform(&self, object: &mut Value) -> Result<Vec<String>, Mismatch> {
        match self {
            Self::BuiltIn(message) => message.conform(object),
            Self::Custom(custom) => structure::conform(object, &custom.schema),
        }
    }

    pub(crate) fn fill_defaults(&self, object: &mut Value) -> Result<(), StatusError> {
        match self {
            Self::BuiltIn(message) => defaults::apply(object, message),
            Self::Custom(custom) => structure::fill_defaults(object, &custom.schema)?,
        }
        Ok(())
    }

    /// Brings a stored object to this version. Its definition may have gained defaults since.
    pub(crate) fn refresh(&self, stored: &mut Value) -> Result<(), StatusError> {
        let Self::Custom(custom) = self else { return Ok(()) };
        stored.set("apiVersion", custom.kind.api_version());
        self.fill_defaults(stored)
    }

    /// What an object is before anyone has set a field.
    pub(crate) fn blank(&self) -> Result<Value, StatusError> {
        let mut blank = json!({"metadata": {}});
        self.conform(&mut blank).map_err(StatusError::internal)?;
        Ok(blank)
    }

    /// Whether its status is written only through a subresource.
    pub(crate) fn has_status(&self, kind: Kind) -> bool {
        let built_in = || {
            Schema::get()
                .resource(kind.api_version(), &format!("{}/status", kind.plural()))
                .is_some()
        };
        self.custom().map_or_else(built_in, |custom| custom.has_status)
    }

    pub(crate) fn has_generation(&self, kind: Kind) -> bool {
        self.custom().is_some() || lifecycle::has_generation(kind)
    }
}

/// The struct of every object's `metadata`.
pub(crate) fn object_meta() -> Option<&'static Message> {
    Kind::POD.message()?.field("metadata")?.shape.message()
}
