//! Cells of a HorizontalPodAutoscaler.

use rollcall_api::Fields;
use serde_json::Value;

use super::cells::{NONE, UNKNOWN, or};

/// How many metrics the cell spells out.
const SHOWN: usize = 2;

pub(super) fn targets(autoscaler: &Value) -> String {
    let metrics = autoscaler["spec"]["metrics"].items();
    let describe = |(index, metric)| target(metric, &autoscaler["status"]["currentMetrics"][index]);
    let shown = metrics.iter().take(SHOWN).enumerate().map(describe).collect::<Vec<_>>().join(", ");
    match metrics.len().saturating_sub(SHOWN) {
        0 => or(&shown, NONE),
        more => format!("{shown} + {more} more..."),
    }
}

/// Such as `cpu: 40%/80%`.
fn target(metric: &Value, status: &Value) -> String {
    let Some((name, source)) = metric.entries().find(|(_, source)| source.is_object()) else {
        return "<unknown type>".into();
    };
    let is_resource = source["name"].is_string();
    let amount = match source["target"].get("averageValue") {
        Some(_) => "averageValue",
        None if is_resource => "averageUtilization",
        None => "value",
    };
    let show = |amounts: &Value| match &amounts[amount] {
        Value::Number(percent) => format!("{percent}%"),
        quantity => or(quantity.text(), UNKNOWN),
    };
    let ratio = format!("{}/{}", show(&status[name]["current"]), show(&source["target"]));
    match (&**name, amount) {
        _ if is_resource => format!("{}: {ratio}", source["name"].text()),
        ("external" | "object", "averageValue") => format!("{ratio} (avg)"),
        _ => ratio,
    }
}
