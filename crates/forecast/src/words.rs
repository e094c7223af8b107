//! Counts and durations, in words.

use std::time::Duration;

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
