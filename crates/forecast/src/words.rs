//! Counts, durations and fixes, in words.

use std::fmt;
use std::time::Duration;

use crate::diagnosis::Fix;

/// `1 pod`, `2 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn are(number: usize, noun: &str) -> String {
    format!("{} {}", count(number, noun), if number == 1 { "is" } else { "are" })
}

/// As kubectl writes ages: `45s`, `2m30s`, `3h5m`.
pub fn span(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    let both = |unit: u64, large, part: u64, small| match seconds % unit / part {
        0 => format!("{}{large}", seconds / unit),
        rest => format!("{}{large}{rest}{small}", seconds / unit),
    };
    match seconds {
        0..120 => format!("{seconds}s"),
        120..3600 => both(60, 'm', 1, 's'),
        3600..172_800 => both(3600, 'h', 60, 'm'),
        _ => both(86_400, 'd', 3600, 'h'),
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
