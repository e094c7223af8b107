//! A fix, as a value.

use std::fmt;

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

/// The change, and what a forecast with it showed.
impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.change)?;
        match self.min_available {
            None if self.is_outage => f.write_str(" (this is an outage)"),
            None => Ok(()),
            Some(_) if self.is_outage => f.write_str(
                " (this is an outage: it then completes, but for a time no pod is available)",
            ),
            Some(0) => f.write_str(" (it then completes)"),
            Some(pods) => write!(f, " (it then completes, with at least {pods} available)"),
        }
    }
}
