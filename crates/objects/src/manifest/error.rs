//! What is wrong with a manifest, and where.

use std::fmt::{self, Display};

use serde::Serialize;

/// What is wrong with some manifests. Each fault is one line of its text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))]
pub struct LoadError(pub Vec<Fault>);

/// One fault, with as much of its place as is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Fault {
    /// The file's name.
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<u64>,
    /// Such as `spec.containers[0].image`.
    pub field: Option<String>,
    /// What is wrong there.
    pub cause: String,
}

impl LoadError {
    /// A fault that is in no one file.
    pub fn new(cause: impl Display) -> Self {
        Fault { cause: cause.to_string(), ..Fault::default() }.into()
    }

    /// A fault of a file as a whole.
    pub fn of_file(file: String, cause: impl Display) -> Self {
        Fault { file: Some(file), cause: cause.to_string(), ..Fault::default() }.into()
    }
}

impl From<Fault> for LoadError {
    fn from(fault: Fault) -> Self {
        Self(vec![fault])
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        if let Some(field) = &self.field {
            write!(f, "{}: ", field.escape_debug())?;
        }
        f.write_str(&self.cause.replace('\n', "\\n"))
    }
}
