//! What every request may say, and what it gets back.

use rollcall_objects::codec::Json;

use crate::RequestContext;

/// How to carry out a write.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions<'a> {
    /// Do everything but store it.
    pub dry_run: bool,
    /// What becomes of unknown fields.
    pub field_validation: FieldValidation,
    /// Who will own the fields that it changes. Without one, `managedFields` stay as they are.
    pub field_manager: Option<&'a str>,
    /// Without one, the server itself writes: no webhook is called, and warnings are dropped.
    pub context: Option<&'a RequestContext>,
}

impl<'a> WriteOptions<'a> {
    /// The context through which webhooks are asked, if any are.
    pub(crate) fn webhook_context(&self) -> Option<&'a RequestContext> {
        self.context.filter(|context| context.calls_webhooks)
    }

    pub(crate) fn warn(&self, texts: impl IntoIterator<Item = String>) {
        if let Some(context) = self.context {
            context.warn(texts);
        }
    }
}

/// What becomes of a field that the schema lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FieldValidation {
    /// It is dropped.
    Ignore,
    /// It is dropped with a warning.
    #[default]
    Warn,
    /// The write is refused.
    Strict,
}

/// The response to a request that succeeded.
#[derive(Clone, Debug)]
pub struct ApiResponse {
    /// The object, or a `Status`.
    pub json: Json,
    /// Whether a replacement or an apply created the object.
    pub is_created: bool,
}

impl From<Json> for ApiResponse {
    fn from(json: Json) -> Self {
        Self { json, is_created: false }
    }
}
