//! What every request may say, and what it gets back.

use std::sync::Arc;

use rollcall_objects::Time;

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
}

/// How to carry out a write.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions<'a> {
    /// Do everything but store it.
    pub dry_run: bool,
    /// Refuse unknown fields, where otherwise they are dropped with a warning.
    pub strict: bool,
    /// Who will own the fields that it changes. Without one, `managedFields` stay as they are.
    pub field_manager: Option<FieldManager<'a>>,
}

/// The field manager of a write, as `managedFields` records it.
#[derive(Clone, Copy, Debug)]
pub struct FieldManager<'a> {
    /// Its name, such as `kubectl`.
    pub name: &'a str,
    /// The time of the write.
    pub now: Time,
}

/// The response to a request that succeeded.
#[derive(Clone, Debug)]
pub struct ApiResponse {
    /// The object, or a `Status`.
    pub json: Arc<str>,
    /// The texts of the `Warning` headers.
    pub warnings: Vec<String>,
}

impl From<Arc<str>> for ApiResponse {
    fn from(json: Arc<str>) -> Self {
        Self { json, warnings: Vec::new() }
    }
}
