//! A fix, as a value.

use serde::Serialize;

/// Something that ends a stall.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// What to change.
    pub change: String,
    /// A shell command that does it, if there is one.
    pub command: Option<String>,
    /// Whether a forecast with this change completes. Otherwise it is advice.
    pub is_proved: bool,
    /// The fewest available pods in that forecast.
    pub min_available: Option<u32>,
    /// Whether that forecast leaves a workload that had available pods with none, for a time.
    pub is_outage: bool,
}

impl Fix {
    pub(crate) fn unproved(change: &str, command: Option<String>) -> Self {
        Self {
            change: change.to_owned(),
            command,
            is_proved: false,
            min_available: None,
            is_outage: false,
        }
    }
}
