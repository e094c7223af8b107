//! Events of `events.k8s.io/v1`, which are core events under other field names.

use serde_json::Value;

use crate::json::Edit;

pub(super) const API_VERSION: &str = "events.k8s.io/v1";

/// Each field that differs, and its name in a core event.
const NAMES: [(&str, &str); 7] = [
    ("regarding", "involvedObject"),
    ("note", "message"),
    ("reportingController", "reportingComponent"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
];

pub(super) fn to_core(event: &mut Value) {
    rename(event, NAMES);
}

pub(super) fn from_core(event: &mut Value) {
    rename(event, NAMES.map(|(name, core)| (core, name)));
}

fn rename(event: &mut Value, names: [(&str, &str); 7]) {
    for (from, to) in names {
        let value = event.remove(from);
        event.set(to, value);
    }
}
