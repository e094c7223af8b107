//! Events. `events.k8s.io` has stricter rules than the core group, and other names for fields, but
//! its errors use the older names.

use serde_json::Value;

use crate::Fields;
use crate::attributes::Attributes;
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, format};

pub(in crate::registry) const EVENT: Strategy =
    Strategy { creates_on_update: true, validate, ..Strategy::PLAIN };

/// The name in errors, and the name in `events.k8s.io`.
const RENAMED: [(&str, &str); 6] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
];

const IMMUTABLE: [&str; 13] = [
    "involvedObject",
    "reason",
    "message",
    "source",
    "firstTimestamp",
    "lastTimestamp",
    "count",
    "type",
    "eventTime",
    "action",
    "related",
    "reportingController",
    "reportingInstance",
];

fn value_of<'a>(event: &'a Value, name: &str) -> &'a Value {
    let renamed = RENAMED.iter().find(|(old_name, _)| *old_name == name);
    event.get(name).or_else(|| event.get(renamed?.1)).unwrap_or(&Value::Null)
}

fn field<'a>(event: &'a FieldPath<'a>, name: &'a str) -> FieldPath<'a> {
    event.get(name).with_value(value_of(event.value, name))
}

/// The real server shows no value in most errors of events.
fn refuse_if(path: &FieldPath<'_>, is_invalid: bool, detail: impl std::fmt::Display) {
    if is_invalid {
        path.invalid_showing(Quoted(""), detail);
    }
}

fn validate(event: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let is_core = attributes.kind.group().is_empty();
    let (subject, namespace) = (field(event, "involvedObject"), &*attributes.key.namespace);
    let has_time = event.get("eventTime").exists();
    let subject_namespace = subject.get("namespace");
    let is_at_home = match subject_namespace.text() {
        "" => namespace == "default" || has_time && namespace == "kube-system",
        other => has_time || other == namespace,
    };
    subject_namespace.invalid_if(!is_at_home, "does not match event.namespace");
    if has_time {
        let reporter = if is_core { "reportingComponent" } else { "reportingController" };
        event.get(reporter).require().conforms(format::qualified_name);
        let at_most = |path: &FieldPath<'_>, max: usize| {
            refuse_if(
                path,
                path.text().len() > max,
                format_args!("can have at most {max} characters"),
            );
        };
        for name in ["reportingInstance", "action", "reason"] {
            at_most(event.get(name).require(), 128);
        }
        at_most(&field(event, "message"), 1024);
    }
    match attributes.old {
        _ if is_core => {}
        None => check_new(event, attributes),
        Some(old) => check_update(event, old),
    }
}

fn check_new(event: &FieldPath<'_>, attributes: &Attributes<'_>) {
    if !attributes.key.name.is_empty() {
        event.get("metadata").get("name").conforms(format::dns_subdomain);
    }
    series(&event.get("series"));
    event.get("eventTime").require();
    let event_type = event.get("type");
    let is_known = matches!(event_type.text(), "Normal" | "Warning");
    refuse_if(&event_type, !is_known, format_args!("has invalid value: {}", event_type.text()));
    for path in
        ["firstTimestamp", "lastTimestamp", "count", "source"].map(|name| field(event, name))
    {
        let is_set =
            path.exists() && path.value.as_object().is_none_or(|fields| !fields.is_empty());
        refuse_if(&path, is_set, "needs to be unset");
    }
}

fn check_update(event: &FieldPath<'_>, old: &Value) {
    series(&event.get("series"));
    for name in IMMUTABLE {
        let (path, before) = (field(event, name), value_of(old, name));
        match before {
            _ if path.exists() => path.immutable(Some(before)),
            Value::Number(_) => path.invalid_showing(0, "field is immutable"),
            Value::String(_) if name.contains("Time") => path.invalid_or_null("field is immutable"),
            _ => path.immutable(Some(before)),
        }
    }
}

fn series(series: &FieldPath<'_>) {
    if series.exists() {
        refuse_if(&series.get("count"), series.value["count"].int() < 2, "should be at least 2");
        series.get("lastObservedTime").require();
    }
}
