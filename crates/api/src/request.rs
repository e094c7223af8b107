//! What every request may say, and what it gets back.

use std::sync::Arc;

use crate::RequestContext;

/// The subresource that a request names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subresource {
    /// The main resource. A write to it cannot change a status that has a subresource.
    None,
    /// Its `status` subresource.
    Status,
    /// Its `scale` subresource.
    Scale,
    /// A namespace's `finalize` subresource.
    Finalize,
    /// A CertificateSigningRequest's `approval` subresource.
    Approval,
    /// A pod's `resize` subresource.
    Resize,
    /// A pod's `ephemeralcontainers` subresource.
    EphemeralContainers,
    /// A pod's `binding` subresource.
    Binding,
    /// A pod's `eviction` subresource.
    Eviction,
    /// A ServiceAccount's `token` subresource.
    Token,
}

impl Subresource {
    /// Its name in a URL, which for the main resource is empty.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Status => "status",
            Self::Scale => "scale",
            Self::Finalize => "finalize",
            Self::Approval => "approval",
            Self::Resize => "resize",
            Self::EphemeralContainers => "ephemeralcontainers",
            Self::Binding => "binding",
            Self::Eviction => "eviction",
            Self::Token => "token",
        }
    }
}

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

impl WriteOptions<'_> {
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
    pub json: Arc<str>,
    /// Whether a replacement or an apply created the object.
    pub is_created: bool,
}

impl From<Arc<str>> for ApiResponse {
    fn from(json: Arc<str>) -> Self {
        Self { json, is_created: false }
    }
}
