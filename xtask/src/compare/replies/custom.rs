//! CustomResourceDefinitions and their objects; schedules; evictions.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::case::*;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "example.io/widgets";

pub(super) fn cases() -> Vec<Case> {
    [definitions(), objects(), schedules(), evictions()].concat()
}

/// Only the refusals and a later read are compared: the real server establishes it after answering.
#[rustfmt::skip]
fn definitions() -> Vec<Case> {
    let part = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "weight": {"type": "integer", "default": 1}}});
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer", "minimum": 0, "maximum": 9, "default": 1}, "colour": {"type": "string", "enum": ["red", "blue"]},
        "code": {"type": "string", "pattern": "^[a-z]+$", "maxLength": 4}, "note": {"type": "string", "nullable": true},
        "port": {"x-kubernetes-int-or-string": true}, "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "tags": {"type": "array", "maxItems": 3, "items": {"type": "string"}, "x-kubernetes-list-type": "set"},
        "parts": {"type": "array", "items": part, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
        "notes": {"type": "object", "additionalProperties": {"type": "string"}},
    }});
    let status = json!({"type": "object", "properties": {"size": {"type": "integer"}, "selector": {"type": "string"}}});
    let version = |name, is_stored| json!({
        "name": name, "served": true, "storage": is_stored,
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}},
        "subresources": {"status": {}, "scale": {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size", "labelSelectorPath": ".status.selector"}},
        "additionalPrinterColumns": [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}, {"name": "Part", "type": "string", "priority": 1, "jsonPath": ".spec.parts[?(@.weight==1)].name"}],
    });
    let definition = |change: Value| named("widgets.example.io", json!({"spec": with(json!({
        "group": "example.io", "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget", "shortNames": ["wd"]},
        "versions": [version("v1beta1", false), version("v1", true)],
    }), change)}));
    // With two versions that differ, the real server names each fault under its own version.
    let faulty = |change: Value| post(DEFINITIONS, definition(json!({"versions": [version("v1beta1", false), with(version("v1", true), change)]})));
    let field = |schema: Value| faulty(json!({"schema": {"openAPIV3Schema": {"properties": {"bad": schema}}}}));
    vec![
        faulty(json!({"subresources": {"scale": {"specReplicasPath": ".size", "statusReplicasPath": ""}}})),
        faulty(json!({"additionalPrinterColumns": [{"name": "A", "type": "text", "jsonPath": ".a"}]})),
        field(json!({"type": "integer", "maximum": 1, "default": 2})), field(json!({"type": "array", "items": {"type": "string"}, "uniqueItems": true})),
        field(json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": false})),
        field(json!({"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "bag"})),
        field(json!({"type": "array", "items": {"type": "object", "properties": {"name": {"type": "string"}}}, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]})),
        post(DEFINITIONS, named("widgets.example.k8s.io", definition(json!({"group": "example.k8s.io"})))),
        post(DEFINITIONS, named("other.example.io", definition(json!({})))), post(DEFINITIONS, definition(json!({"scope": "Everywhere"}))),
        Case { is_compared: false, ..post(DEFINITIONS, definition(json!({}))) },
        Case { pause: Duration::from_secs(3), ..get(&format!("{DEFINITIONS}/widgets.example.io")) }, get("/apis/example.io"),
    ]
}

#[rustfmt::skip]
fn objects() -> Vec<Case> {
    let widget = |name: &str, spec: Value| json!({"apiVersion": "example.io/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec});
    let at = |path: &str| format!("{WIDGETS}/{path}");
    let rich = json!({"colour": null, "note": null, "typo": 1, "port": "http", "free": {"any": {"thing": [1]}}, "parts": [{"name": "a", "typo": 1}], "notes": {"a": "b"}});
    let invalid = [
        json!({"size": "big"}), json!({"size": 10}), json!({"colour": "green"}), json!({"code": "A"}), json!({"code": "abcde"}), json!({"port": true}),
        json!({"tags": ["a", "a"]}), json!({"tags": ["a", "b", "c", "d"]}), json!({"parts": [{}]}), json!({"parts": [{"name": "a"}, {"name": "a"}]}), json!({"notes": {"a": 1}}),
    ];
    let beta = format!("/apis/example.io/v1beta1/namespaces/{NAMESPACE}/widgets/one");
    let others = [
        post(&format!("{WIDGETS}?fieldManager=maker"), with(widget("one", rich.clone()), json!({"status": {"size": 5}}))),
        post(&format!("{WIDGETS}?fieldValidation=Strict"), widget("strict", rich)), post(WIDGETS, widget("Bad_Name", json!({}))), table(WIDGETS), get(&beta),
        patch(MERGE, &beta, json!({"spec": {"size": 2}})), patch(STRATEGIC, &at("one"), "{}"), request(Method::PUT, &at("one"), widget("one", json!({}))),
        patch(MERGE, &at("one/status"), json!({"metadata": {"labels": {"a": "b"}}, "spec": {"size": 7}, "status": {"size": 1, "selector": "a=b"}})),
        patch(MERGE, &at("one/status"), json!({"status": {"size": "big"}})), patch(MERGE, &at("one"), json!({"status": {"size": 3}})),
        get(&at("one/scale")), patch(MERGE, &at("one/scale"), json!({"spec": {"replicas": 4}})), get(&at("one")), get(&at("one/log")),
        patch(APPLY, &at("two?fieldManager=a"), widget("two", json!({"parts": [{"name": "a"}], "tags": ["x"], "free": {"list": [1], "map": {"a": 1}}}))),
        patch(APPLY, &at("two?fieldManager=b"), widget("two", json!({"parts": [{"name": "b"}], "tags": ["y"], "free": {"map": {"b": 1}}}))),
        patch(APPLY, &at("two?fieldManager=b"), widget("two", json!({"free": {"list": [2]}}))), patch(APPLY, &at("two?fieldManager=a"), widget("two", json!({"size": 3}))),
        request(Method::DELETE, &at("two"), ""), get(&at("two")),
    ];
    invalid.into_iter().map(|spec| post(WIDGETS, widget("invalid", spec))).chain(others).collect()
}

#[rustfmt::skip]
fn schedules() -> Vec<Case> {
    let texts = [
        "*/5 1-3,7 ? JAN-mar sun", "5/15 * * * *", "@every 1h30m", "@midnight", "@reboot", "@every 1d", "* * * *", "* * * * 7", "60 * * * *", "3-1 * * * *",
        "*/0 * * * *", "0 0 L * *", "0 0 30 2 *", "1,,2 * * * *", "1-2-3 * * * *", "TZ=UTC * * * * *",
    ];
    let cron = |text: &str, zone: Option<&str>| post("batch/cronjobs?dryRun=All", named("timed", json!({"spec": {"schedule": text, "timeZone": zone, "jobTemplate": job(json!({}))}})));
    let zones = ["Asia/Kolkata", "Etc/GMT+5", "Local", "Mars/Olympus", ""].map(|zone| cron("@daily", Some(zone)));
    texts.into_iter().map(|text| cron(text, None)).chain(zones).collect()
}

#[rustfmt::skip]
fn evictions() -> Vec<Case> {
    let guarded = |name| post("pods", with(named(name, pod(json!({}))), json!({"metadata": {"labels": {"guarded": "yes"}}})));
    let running = |name: &str, ready| patch(MERGE, &format!("pods/{name}/status"), json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]}}));
    let evict = |name: &str| post(&format!("pods/{name}/eviction"), json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}));
    let allow = |count| patch(MERGE, "policy/poddisruptionbudgets/guard/status", json!({"status": {"observedGeneration": 1, "disruptionsAllowed": count, "currentHealthy": 1, "desiredHealthy": 1}}));
    let budget = |spec| post("policy/poddisruptionbudgets", named("guard", json!({"spec": with(json!({"minAvailable": 1, "selector": {"matchLabels": {"guarded": "yes"}}}), spec)})));
    vec![
        budget(json!({"maxUnavailable": 1})), budget(json!({})), guarded("ready"), guarded("unready"), guarded("pending"), running("ready", "True"), running("unready", "False"),
        allow(0), evict("ready"), evict("unready"), evict("pending"), evict("absent"), allow(1), evict("ready"), get("pods/ready"),
    ]
}
