//! Ways of writing a value in a cell.

use rollcall_api::Fields;
use rollcall_objects::{LabelSelector, Labels, Time};
use serde::Deserialize;
use serde_json::Value;

pub(super) const NONE: &str = "<none>";
pub(super) const UNKNOWN: &str = "<unknown>";
pub(super) const UNSET: &str = "<unset>";

pub(super) fn or(text: &str, otherwise: &str) -> String {
    if text.is_empty() { otherwise } else { text }.to_owned()
}

pub(super) fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// The first three items, and how many more there are.
pub(super) fn abridged(items: Vec<String>, otherwise: &str) -> String {
    match items.split_at_checked(3) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} + {} more...", joined(first), rest.len())
        }
        _ => or(&joined(items), otherwise),
    }
}

/// One field of each item of a list.
pub(super) fn each<'a>(list: &'a Value, field: &'a str) -> impl Iterator<Item = &'a str> {
    list.items().iter().map(move |item| item[field].text())
}

/// Such as `Deployment/web`.
pub(super) fn reference(object: &Value) -> String {
    format!("{}/{}", object["kind"].text(), object["name"].text())
}

/// A label selector, or a plain map of labels.
pub(super) fn selector(value: &Value) -> String {
    let selector = Labels::deserialize(value)
        .map(LabelSelector::from)
        .or_else(|_| LabelSelector::deserialize(value));
    or(&selector.unwrap_or_default().to_string(), NONE)
}

pub(super) fn has_condition(object: &Value, condition: &str) -> bool {
    object["status"]["conditions"]
        .items()
        .iter()
        .any(|it| it["type"] == condition && it["status"] == "True")
}

/// How long ago a time was, to two or three figures.
pub(super) fn age(time: &Value, now: Time) -> Option<String> {
    Some(duration_of(now.since(time.text().parse().ok()?).as_secs()))
}

pub(super) fn duration_of(seconds: u64) -> String {
    const MINUTE: u64 = 60;
    const HOUR: u64 = 60 * MINUTE;
    const DAY: u64 = 24 * HOUR;
    const YEAR: u64 = 365 * DAY;
    let one = |unit: u64, name| format!("{}{name}", seconds / unit);
    let two = |unit: u64, name, smaller: u64, smaller_name| match seconds % unit / smaller {
        0 => one(unit, name),
        rest => format!("{}{rest}{smaller_name}", one(unit, name)),
    };
    match seconds {
        _ if seconds < 2 * MINUTE => one(1, "s"),
        _ if seconds < 10 * MINUTE => two(MINUTE, "m", 1, "s"),
        _ if seconds < 3 * HOUR => one(MINUTE, "m"),
        _ if seconds < 8 * HOUR => two(HOUR, "h", MINUTE, "m"),
        _ if seconds < 2 * DAY => one(HOUR, "h"),
        _ if seconds < 8 * DAY => two(DAY, "d", HOUR, "h"),
        _ if seconds < 2 * YEAR => one(DAY, "d"),
        _ if seconds < 8 * YEAR => two(YEAR, "y", DAY, "d"),
        _ => one(YEAR, "y"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_lose_detail_as_they_grow() {
        let birth = serde_json::json!(Time::default());
        for (seconds, expected) in [
            (119, "119s"),
            (120, "2m"),
            (599, "9m59s"),
            (10_860, "3h1m"),
            (176_400, "2d1h"),
            (700_000, "8d"),
        ] {
            assert_eq!(age(&birth, Time::default().plus_seconds(seconds)).unwrap(), expected);
        }
    }
}
