//! `autoscaling`: HorizontalPodAutoscalers, in both versions.

use rollcall_objects::Quantity;
use serde_json::{Value, json};

use super::Strategy;
use super::built_in::old_at;
use crate::attributes::Attributes;
use crate::json::{Edit, quantity};
use crate::validation::{FieldPath, format, resources};
use crate::{Fields, conversion};

const METRIC_TYPES: [&str; 5] = ["ContainerResource", "External", "Object", "Pods", "Resource"];
/// In the order in which the real server looks for them.
const METRIC_SOURCES: [&str; 5] = ["object", "external", "pods", "resource", "containerResource"];

pub(super) const AUTOSCALER: Strategy =
    Strategy { set_defaults, prepare, validate, ..Strategy::PLAIN };

pub(super) const STATUS: Strategy = Strategy {
    validate: |autoscaler, _| {
        for field in ["currentReplicas", "desiredReplicas"] {
            autoscaler.get("status").get(field).not_negative();
        }
    },
    ..Strategy::PLAIN
};

fn set_defaults(autoscaler: &mut Value) {
    autoscaler["spec"].fill("minReplicas", 1);
    if autoscaler["apiVersion"] == "autoscaling/v1" {
        return;
    }
    let spec = &mut autoscaler["spec"];
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}});
    spec.fill("metrics", json!([{"type": "Resource", "resource": cpu}]));
    let Some(behavior) = spec.get_mut("behavior") else { return };
    let policy = |unit: &str, value: u8| json!({"type": unit, "value": value, "periodSeconds": 15});
    for (direction, policies, window) in [
        ("scaleUp", json!([policy("Pods", 4), policy("Percent", 100)]), Some(0)),
        ("scaleDown", json!([policy("Percent", 100)]), None),
    ] {
        behavior.fill(direction, json!({}));
        behavior[direction].fill("selectPolicy", "Max");
        behavior[direction].fill("policies", policies);
        behavior[direction].fill("stabilizationWindowSeconds", window);
    }
}

/// A tolerance is behind a feature gate that is off.
fn prepare(autoscaler: &mut Value, _: &Attributes<'_>) {
    for rules in ["/spec/behavior/scaleUp", "/spec/behavior/scaleDown"] {
        autoscaler.pointer_mut(rules).into_iter().for_each(|rules| drop(rules.remove("tolerance")));
    }
}

/// Errors name the fields of version 2, whichever version is written.
fn validate(autoscaler: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let mut converted = autoscaler.value.clone();
    match conversion::to_storage_if_built_in(attributes.kind, &mut converted) {
        Ok(_) => check_spec(&autoscaler.get("spec").with_value(&converted["spec"]), attributes),
        Err(error) => autoscaler.get("metadata.annotations").invalid_omitted(error.message),
    }
}

fn check_spec(spec: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let [min, max, target, metrics] =
        ["minReplicas", "maxReplicas", "scaleTargetRef", "metrics"].map(|field| spec.get(field));
    min.invalid_if(min.int() < 1, "must be greater than or equal to 1");
    max.invalid_if(max.int() < 1, "must be greater than 0");
    max.invalid_if(max.int() < min.int(), "must be greater than or equal to `minReplicas`");
    let is_kept = old_at(attributes, "/spec/scaleTargetRef").is_some_and(|old| {
        ["apiVersion", "kind"].iter().all(|field| old[field] == target.value[field])
    });
    reference(&target, is_kept || target.value["kind"] == "ReplicationController");

    metrics.items().for_each(|item| metric(&item));
    let can_wake = |metric: &Value| matches!(metric["type"].text(), "Object" | "External");
    metrics.forbid_if(
        min.int() == 0 && !metrics.value.items().iter().any(can_wake),
        "must specify at least one Object or External metric to support scaling to zero replicas",
    );
    for direction in ["scaleUp", "scaleDown"] {
        spec.get("behavior").present(direction).iter().for_each(scaling_rules);
    }
}

fn reference(reference: &FieldPath<'_>, may_be_core: bool) {
    reference.get("kind").require_conforming(format::path_segment);
    reference.get("name").require_conforming(format::path_segment);
    let api_version = reference.get("apiVersion");
    let (group, version) = api_version.text().split_once('/').unwrap_or_default();
    if version.contains('/') {
        api_version.invalid(format_args!("unexpected GroupVersion string: {}", api_version.text()));
    } else {
        api_version
            .invalid_if(group.is_empty() && !may_be_core, "apiVersion must specify API group");
    }
}

fn metric(metric: &FieldPath<'_>) {
    let metric_type = metric.get("type");
    metric_type.require_saying("must specify a metric source type").one_of(&METRIC_TYPES);
    let present: Vec<_> =
        METRIC_SOURCES.into_iter().filter(|field| metric.get(field).exists()).collect();
    if let Some(field) = present.first() {
        source(field, &metric.get(field));
    }
    for field in METRIC_SOURCES {
        if METRIC_TYPES.contains(&metric_type.text())
            && field.eq_ignore_ascii_case(metric_type.text())
        {
            metric
                .get(field)
                .require_saying("must populate information for the given metric source");
        } else {
            let is_extra = present.len() > 1 && present.contains(&field);
            metric.get(field).forbid_if(is_extra, "must populate the given metric source only");
        }
    }
}

fn source(field: &str, source: &FieldPath<'_>) {
    let target = source.get("target");
    let [target_type, total, average, percentage] =
        ["type", "value", "averageValue", "averageUtilization"].map(|field| target.get(field));
    target_type.require_saying("must specify a metric target type").invalid_if(
        !matches!(target_type.text(), "Utilization" | "Value" | "AverageValue"),
        "must be either Utilization, Value, or AverageValue",
    );
    for amount in [total, average] {
        let is_empty = quantity(amount.value).is_some_and(|amount| amount <= Quantity::default());
        amount.invalid_if(is_empty, "must be positive");
    }
    percentage.invalid_if(percentage.exists() && percentage.int() < 1, "must be greater than 0");

    if matches!(field, "resource" | "containerResource") {
        source.get("name").require_saying("must specify a resource name");
        if !average.exists() {
            percentage.require_saying("must set either a target raw value or a target utilization");
        }
        average.forbid_if(
            average.exists() && percentage.exists(),
            "may not set both a target raw value and a target utilization",
        );
    } else {
        source
            .get("metric")
            .get("name")
            .require_saying("must specify a metric name")
            .conforms(format::path_segment);
    }
    let has_amount = total.exists() || average.exists();
    match field {
        "containerResource" => {
            source
                .find("name")
                .iter()
                .for_each(|name| resources::container_name(name, name.text()));
            source.get("container").require_saying("must specify a container").dns_label();
        }
        "object" => {
            reference(&source.get("describedObject"), true);
            if !has_amount {
                average.missing("must set either a target value or averageValue");
            }
        }
        "external" if !has_amount => {
            average.missing("must set either a target value for metric or a per-pod target")
        }
        "external" => total.forbid_if(
            total.exists() && average.exists(),
            "may not set both a target value for metric and a per-pod target",
        ),
        "pods" if !average.exists() => {
            average.missing("must specify a positive target averageValue")
        }
        _ => {}
    }
}

fn scaling_rules(rules: &FieldPath<'_>) {
    let window = rules.get("stabilizationWindowSeconds");
    window.invalid_if(window.int() < 0, "must be greater than or equal to zero");
    window.invalid_if(window.int() > 3600, "must be less than or equal to 3600");
    rules.get("selectPolicy").one_of_if_present(&["Disabled", "Max", "Min"]);
    for policy in rules.get("policies").require_saying("must specify at least one Policy").items() {
        policy.get("type").one_of(&["Percent", "Pods"]);
        let period = policy.get("periodSeconds");
        policy.get("value").positive();
        period.positive();
        period.invalid_if(period.int() > 1800, "must be less than or equal to 1800");
    }
}
