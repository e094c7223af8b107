//! Why there is no forecast.

use rollcall_objects::manifest::LoadError;
use rollcall_objects::status::StatusError;

/// Why there is no forecast.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is at fault.
    #[error(transparent)]
    Manifest(#[from] LoadError),
    /// The in-memory API refuses something.
    #[error(transparent)]
    Refused(#[from] StatusError),
    /// An object is not of the form that its kind has.
    #[error("cannot read an object: {0}")]
    Json(#[from] serde_json::Error),
    /// One object of the cluster is at fault.
    #[error("cannot use {object}: {cause}")]
    Object {
        /// Its kind and name.
        object: String,
        /// What is wrong with it.
        cause: String,
    },
    /// There is more to play than a forecast allows for.
    #[error("{0}")]
    TooLarge(String),
    /// A flag asks for something that this cluster does not allow.
    #[error("{0}")]
    Question(String),
}

impl Error {
    pub(crate) fn of(object: impl ToString, cause: impl ToString) -> Self {
        Self::Object { object: object.to_string(), cause: cause.to_string() }
    }
}
