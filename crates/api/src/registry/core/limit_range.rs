//! LimitRanges.

use std::collections::BTreeSet;

use rollcall_objects::Quantity;
use serde_json::{Value, json};

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::{Edit, quantity};
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, format, resources};

const LISTS: [&str; 5] = ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"];

/// The list that may not be greater than another, that other, the list that the error names, and
/// the list whose value it shows.
const ORDER: [[&str; 4]; 6] = [
    ["min", "max", "min", "min"],
    ["min", "defaultRequest", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "max", "defaultRequest", "defaultRequest"],
    ["defaultRequest", "default", "defaultRequest", "defaultRequest"],
    ["min", "default", "default", "min"],
    ["default", "max", "default", "max"],
];

pub(in crate::registry) const LIMIT_RANGE: Strategy =
    Strategy { creates_on_update: true, set_defaults, validate, ..Strategy::PLAIN };

fn set_defaults(range: &mut Value) {
    for limit in range["spec"].each("limits") {
        if limit["type"] != "Container" {
            continue;
        }
        for (from, to) in
            [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")]
        {
            for (name, amount) in limit.get(from).cloned().unwrap_or_default().entries() {
                limit.fill(to, json!({}));
                limit[to].fill(name, amount.clone());
            }
        }
    }
}

fn validate(range: &FieldPath<'_>, _: &Attributes<'_>) {
    let spec = range.get("spec");
    spec.get("limits").distinct_by("type");
    spec.get("limits").items().for_each(|item| limit(&item));
}

fn limit(limit: &FieldPath<'_>) {
    let subject = limit.get("type");
    if subject.passes(|| subject.conforms(format::qualified_name)) {
        let is_standard = matches!(subject.text(), "Pod" | "Container" | "PersistentVolumeClaim");
        subject.invalid_if(
            !is_standard && !subject.text().contains('/'),
            "must be a standard limit type or fully qualified",
        );
    }
    let is_allowed = |list: &str| subject.text() != "Pod" || !list.starts_with("default");
    let mut names = BTreeSet::new();
    for field in LISTS {
        let list = limit.get(field);
        list.forbid_if(
            list.exists() && !is_allowed(field),
            "may not be specified when `type` is 'Pod'",
        );
        for (name, entry) in list.entries().filter(|_| is_allowed(field)) {
            match subject.text() {
                "Pod" | "Container" => resources::container_name(&entry, name),
                _ => resources::name(&entry, name),
            }
            names.insert(name.to_owned());
        }
    }
    let has_storage = ["min", "max"].iter().any(|list| limit.value[list].get("storage").is_some());
    if subject.text() == "PersistentVolumeClaim" && !has_storage {
        let rule = "either minimum or maximum storage value is required, but neither was provided";
        limit.get("limits").missing(rule);
    }
    for name in &names {
        amounts(limit, name, |list| {
            quantity(&limit.value[list][name]).filter(|_| is_allowed(list))
        });
    }
}

/// Compares the amounts of one resource.
fn amounts(limit: &FieldPath<'_>, name: &str, amount: impl Fn(&str) -> Option<Quantity>) {
    let refuse = |list: &str, shown: &str, detail: String| {
        limit.get(list).key(name).invalid_showing(Quoted(limit.value[shown][name].text()), detail);
    };
    for [lower, upper, reported, shown] in ORDER {
        let Some((low, high)) = amount(lower).zip(amount(upper)).filter(|(low, high)| low > high)
        else {
            continue;
        };
        let [lower, upper] = [lower, upper].map(|list| match list {
            "defaultRequest" => "default request",
            "default" if lower == "defaultRequest" => "default limit",
            other => other,
        });
        refuse(
            reported,
            shown,
            format!("{lower} value {low} is greater than {upper} value {high}"),
        );
    }
    let list = "maxLimitRequestRatio";
    if let Some(ratio) = amount(list) {
        if ratio < Quantity::whole(1) {
            refuse(list, list, format!("ratio {ratio} is less than 1"));
        }
        let widest = amount("max")
            .zip(amount("min"))
            .map(|(max, min)| max.nanos() as f64 / min.nanos() as f64);
        if let Some(widest) = widest.filter(|widest| ratio.nanos() as f64 / 1e9 > *widest) {
            refuse(list, list, format!("ratio {ratio} is greater than max/min = {widest:.6}"));
        }
    }
    if let (Some(default), Some(request)) = (amount("default"), amount("defaultRequest"))
        && default != request
        && !resources::is_overcommittable(name)
    {
        let rule = format!(
            "default value {default} must equal to defaultRequest value {request} in {name}"
        );
        refuse("defaultRequest", "defaultRequest", rule);
    }
}
