//! Cells of an event.

use rollcall_api::Fields;
use rollcall_objects::Time;
use serde_json::Value;

use super::cells::{UNKNOWN, age, or};

pub(super) fn first_seen(event: &Value, now: Time) -> String {
    age(&event["firstTimestamp"], now)
        .or_else(|| age(&event["eventTime"], now))
        .unwrap_or(UNKNOWN.into())
}

pub(super) fn last_seen(event: &Value, now: Time) -> String {
    let last = age(&event["series"]["lastObservedTime"], now)
        .or_else(|| age(&event["lastTimestamp"], now));
    last.unwrap_or_else(|| first_seen(event, now))
}

pub(super) fn count(event: &Value) -> i64 {
    event.get("series").map_or(event["count"].int().max(1), |series| series["count"].int())
}

pub(super) fn object(event: &Value) -> String {
    let (kind, name) = (
        event["involvedObject"]["kind"].text().to_lowercase(),
        event["involvedObject"]["name"].text(),
    );
    if name.is_empty() { kind } else { format!("{kind}/{name}") }
}

pub(super) fn source(event: &Value) -> String {
    let component = or(event["source"]["component"].text(), event["reportingComponent"].text());
    match &*or(event["source"]["host"].text(), event["reportingInstance"].text()) {
        "" => component,
        instance => format!("{component}, {instance}"),
    }
}
