//! ResourceQuotas.

use std::collections::HashSet;

use serde_json::Value;

use crate::Fields;
use crate::attributes::Attributes;
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, resources};

/// The scopes that have no values to select among.
const FLAG_SCOPES: [&str; 5] =
    ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];

pub(in crate::registry) const RESOURCE_QUOTA: Strategy =
    Strategy { returns_deleted_object: true, validate, ..Strategy::PLAIN };

pub(in crate::registry) const STATUS: Strategy = Strategy {
    validate: |quota, _| {
        ["hard", "used"].iter().for_each(|list| amounts(&quota.get("status").get(list)))
    },
    ..Strategy::PLAIN
};

fn is_standard(name: &str) -> bool {
    resources::is_standard(name) && name != "storage"
}

fn amounts(list: &FieldPath<'_>) {
    for (name, amount) in list.entries() {
        resources::name(&amount, name);
        if !name.contains('/') && !is_standard(name) {
            amount.invalid_showing(Quoted(name), "must be a standard resource for quota");
        }
        resources::amount(&amount, name);
    }
}

fn validate(quota: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = quota.get("spec");
    let [hard, scopes, selector] = ["hard", "scopes", "scopeSelector"].map(|field| spec.get(field));
    amounts(&hard);
    let standard: Vec<_> =
        hard.value.entries().map(|(name, _)| &**name).filter(|name| is_standard(name)).collect();
    let is_misapplied =
        |scope: &str| is_scope(scope) && !standard.iter().all(|name| covers(scope, name));

    let named: HashSet<_> = scopes.texts().collect();
    scopes.invalid_if(!named.iter().all(|scope| is_scope(scope)), "unsupported scope");
    scopes.invalid_if(
        named.iter().any(|scope| is_misapplied(scope)),
        "unsupported scope applied to resource",
    );
    scopes.invalid_if(conflict(&named), "conflicting scopes");

    // The real server names no index here.
    let expressions = selector.get("matchExpressions");
    expressions.value.items().iter().for_each(|item| requirement(&expressions.with_value(item)));
    let selected: HashSet<_> =
        expressions.value.items().iter().map(|item| item["scopeName"].text()).collect();
    expressions.with_value(selector.value).invalid_if(
        selected.iter().any(|scope| is_misapplied(scope)),
        "unsupported scope applied to resource",
    );
    if conflict(&selected) {
        expressions.with_value(scopes.value).invalid_or_null("conflicting scopes");
    }

    if let Some(old) = attributes.old_spec()
        && named != old["scopes"].items().iter().map(Value::text).collect()
    {
        scopes.invalid_or_null("field is immutable");
    }
}

fn is_scope(scope: &str) -> bool {
    FLAG_SCOPES.contains(&scope) || matches!(scope, "PriorityClass" | "VolumeAttributesClass")
}

fn covers(scope: &str, resource: &str) -> bool {
    match scope {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => {
            matches!(resource, "persistentvolumeclaims" | "requests.storage")
        }
        _ => matches!(resource.rsplit('.').next(), Some("pods" | "cpu" | "memory")),
    }
}

fn conflict(scopes: &HashSet<&str>) -> bool {
    [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]]
        .iter()
        .any(|pair| pair.iter().all(|scope| scopes.contains(scope)))
}

fn requirement(requirement: &FieldPath<'_>) {
    let [scope, operator, values] =
        ["scopeName", "operator", "values"].map(|field| requirement.get(field));
    scope.invalid_if(!is_scope(scope.text()), "unsupported scope");
    operator.invalid_if(
        FLAG_SCOPES.contains(&scope.text()) && operator.text() != "Exists",
        "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity",
    );
    match operator.text() {
        "In" | "NotIn" => {
            values.require_saying(
                "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector",
            );
        }
        "Exists" | "DoesNotExist" => values.invalid_if(
            values.exists(),
            "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector",
        ),
        _ => operator.invalid("not a valid selector operator"),
    }
}
