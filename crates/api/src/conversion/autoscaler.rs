//! HorizontalPodAutoscalers of `autoscaling/v1`, which know only CPU. Annotations hold the rest, so
//! that a client of that version loses nothing.

use serde_json::{Value, json};

use crate::Fields;
use crate::json::Edit;

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
const DEFAULT_CPU_UTILIZATION: i64 = 80;

/// A metric's amounts are under this name in version 2, and begin with it in version 1.
const TARGET: &str = "target";
const CURRENT: &str = "current";

pub(super) fn to_v1(autoscaler: &mut Value) {
    let (metrics, current) =
        (autoscaler["spec"].remove("metrics"), autoscaler["status"].remove("currentMetrics"));
    let target = metrics.items().iter().find_map(|metric| cpu_utilization(metric, TARGET));
    autoscaler["spec"].set("targetCPUUtilizationPercentage", target);
    let utilization =
        current.items().iter().rev().find_map(|metric| cpu_utilization(metric, CURRENT));
    autoscaler["status"].set("currentCPUUtilizationPercentage", utilization);

    let others = metrics.items().iter().filter(|metric| cpu_utilization(metric, TARGET).is_none());
    let hidden: [(_, Value); 4] = [
        (METRICS, others.map(|metric| metric_to_v1(metric, TARGET)).collect()),
        (
            CURRENT_METRICS,
            current.items().iter().map(|metric| metric_to_v1(metric, CURRENT)).collect(),
        ),
        // The real server writes its Go field names here.
        (BEHAVIOR, with_initials(&autoscaler["spec"].remove("behavior"), str::to_uppercase)),
        (CONDITIONS, autoscaler["status"].remove("conditions")),
    ];
    autoscaler["metadata"].fill("annotations", json!({}));
    for (name, value) in hidden {
        let is_set = value.is_object() || !value.items().is_empty();
        autoscaler["metadata"]["annotations"].set(name, is_set.then(|| value.to_string()));
    }
}

pub(super) fn to_v2(autoscaler: &mut Value) {
    let annotations = &mut autoscaler["metadata"]["annotations"];
    // As on a real server, an annotation that is not JSON counts as absent.
    let [others, current, behavior, conditions] = [METRICS, CURRENT_METRICS, BEHAVIOR, CONDITIONS]
        .map(|name| annotations.remove(name).text().parse::<Value>().unwrap_or_default());

    let target = autoscaler["spec"].remove("targetCPUUtilizationPercentage").as_i64();
    let target = target.or(others.items().is_empty().then_some(DEFAULT_CPU_UTILIZATION));
    let cpu = target.map(|percent| json!({"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": percent}}));
    let metrics: Value =
        others.items().iter().chain(&cpu).map(|metric| metric_to_v2(metric, TARGET)).collect();
    autoscaler["spec"].set("metrics", metrics);
    autoscaler["spec"].set("behavior", with_initials(&behavior, str::to_lowercase));

    let utilization = autoscaler["status"].remove("currentCPUUtilizationPercentage").as_i64();
    let cpu = utilization.filter(|_| !current.is_array());
    let cpu = cpu.map(|percent| json!({"type": "Resource", "resource": {"name": "cpu", "currentAverageUtilization": percent}}));
    let current: Vec<_> =
        current.items().iter().chain(&cpu).map(|metric| metric_to_v2(metric, CURRENT)).collect();
    autoscaler["status"].set("currentMetrics", Some(current).filter(|all| !all.is_empty()));
    autoscaler["status"].set("conditions", conditions);
}

fn cpu_utilization(metric: &Value, amounts: &str) -> Option<i64> {
    let is_cpu = metric["type"] == "Resource" && metric["resource"]["name"] == "cpu";
    metric["resource"][amounts]["averageUtilization"].as_i64().filter(|_| is_cpu)
}

/// The fields of one source of metrics: the parent and name in version 2, and the name in version 1.
fn fields<'a>(source: &str, amounts: &'a str) -> Vec<(Option<&'a str>, &'static str, String)> {
    let selector = if source == "external" { "metricSelector" } else { "selector" };
    let average =
        if source == "object" { "averageValue".into() } else { format!("{amounts}AverageValue") };
    vec![
        (None, "name", "name".into()),
        (None, "container", "container".into()),
        (None, "describedObject", "target".into()),
        (Some("metric"), "name", "metricName".into()),
        (Some("metric"), "selector", selector.into()),
        (Some(amounts), "value", format!("{amounts}Value")),
        (Some(amounts), "averageValue", average),
        (Some(amounts), "averageUtilization", format!("{amounts}AverageUtilization")),
    ]
}

fn metric_to_v1(metric: &Value, amounts: &str) -> Value {
    map_sources(metric, |name, source| {
        let mut flat = json!({});
        for (parent, field, flat_name) in fields(name, amounts) {
            flat.set(&flat_name, parent.map_or(source, |parent| &source[parent])[field].clone());
        }
        flat
    })
}

fn metric_to_v2(metric: &Value, amounts: &str) -> Value {
    map_sources(metric, |name, flat| {
        let mut source = json!({"metric": {}, amounts: {}});
        for (parent, field, flat_name) in fields(name, amounts) {
            let value = flat[&flat_name].clone();
            match parent {
                Some(parent) => source[parent].set(field, value),
                None => source.set(field, value),
            }
        }
        let has = |field| !source[amounts][field].is_null();
        let r#type = match name {
            _ if has("averageUtilization") => "Utilization",
            "external" if has("value") => "Value",
            "object" if !has("averageValue") => "Value",
            _ => "AverageValue",
        };
        source[amounts].set("type", (amounts == TARGET).then_some(r#type));
        source
    })
}

fn map_sources(metric: &Value, convert: impl Fn(&str, &Value) -> Value) -> Value {
    let field = |(name, value): (&String, &Value)| {
        (name.clone(), if value.is_object() { convert(name, value) } else { value.clone() })
    };
    metric.entries().map(field).collect()
}

/// The same value, with the first letter of each field's name changed.
fn with_initials(value: &Value, change: fn(&str) -> String) -> Value {
    let rename = |name: &str| {
        name.split_at_checked(1).map_or(name.into(), |(first, rest)| change(first) + rest)
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (rename(name), with_initials(value, change)))
            .collect(),
        Value::Array(items) => items.iter().map(|item| with_initials(item, change)).collect(),
        other => other.clone(),
    }
}
