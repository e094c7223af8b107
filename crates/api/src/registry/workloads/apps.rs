//! The specs of the kinds that keep pods running.

use rollcall_objects::{Kind, LabelSelector, Labels};
use serde::Deserialize;
use serde_json::Value;

use crate::Fields;
use crate::registry::pod::spec as pod;
use crate::validation::FieldPath;
use crate::validation::metadata;

pub(crate) fn check(kind: Kind, spec: &FieldPath<'_>, old: Option<&Value>) {
    match kind {
        Kind::DEPLOYMENT => deployment(spec),
        Kind::DAEMON_SET => daemon_set(spec),
        Kind::STATEFUL_SET => stateful_set(spec, old),
        Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER => {}
        _ => return,
    }
    spec.get("replicas").not_negative();
    spec.get("minReadySeconds").not_negative();
    // A StatefulSet with a negative limit keeps every revision.
    if kind != Kind::STATEFUL_SET {
        spec.get("revisionHistoryLimit").not_negative();
    }
    selector_and_template(kind, spec);
    if !matches!(kind, Kind::REPLICATION_CONTROLLER | Kind::STATEFUL_SET) {
        spec.get("selector").immutable(old.map(|old| &old["selector"]));
    }
}

fn selector_and_template(kind: Kind, spec: &FieldPath<'_>) {
    let (path, template) = (spec.get("selector"), spec.get("template"));
    // Both conform to the schema, so both decode.
    let selector = if kind == Kind::REPLICATION_CONTROLLER {
        path.require();
        Labels::deserialize(path.value).map(LabelSelector::from).ok()
    } else {
        metadata::selector(&path);
        if kind != Kind::DAEMON_SET {
            path.require();
        }
        let selector = LabelSelector::deserialize(path.value).ok();
        let name = kind.name().to_lowercase();
        path.invalid_if(
            selector.as_ref().is_some_and(LabelSelector::is_empty),
            format_args!("empty selector is invalid for {name}"),
        );
        selector
    };
    if !template.require().is_set() {
        return;
    }
    pod::check_selected(&template, selector.as_ref());

    // A StatefulSet's template may mount its claims, so only the pods made from it are validated.
    if kind != Kind::STATEFUL_SET {
        pod::check_template(&template);
    }
    let pod = template.get("spec");
    pod.get("restartPolicy").one_of(&["Always"]);
    let deadline = pod.get("activeDeadlineSeconds");
    deadline.forbid_if(
        deadline.is_set(),
        "activeDeadlineSeconds is not supported in a controller's template",
    );
}

fn deployment(spec: &FieldPath<'_>) {
    let strategy = spec.get("strategy");
    let limits = strategy.get("rollingUpdate");
    if strategy.get("type").text() == "Recreate" {
        limits
            .forbid_if(limits.is_set(), "may not be specified when strategy `type` is 'Recreate'");
    } else if limits.is_set() {
        let unavailable = limits.get("maxUnavailable");
        let amounts = (amount(&limits.get("maxSurge"), false), amount(&unavailable, true));
        unavailable.invalid_if(amounts == (0, 0), "may not be 0 when `maxSurge` is 0");
    }
    let deadline = spec.get("progressDeadlineSeconds");
    deadline.not_negative();
    deadline.invalid_if(
        deadline.value.int() <= spec.value["minReadySeconds"].int(),
        "must be greater than minReadySeconds",
    );
}

fn daemon_set(spec: &FieldPath<'_>) {
    let strategy = spec.get("updateStrategy");
    if strategy.get("type").text() != "RollingUpdate" {
        return;
    }
    let limits = strategy.get("rollingUpdate");
    let (surge, unavailable) = (limits.get("maxSurge"), limits.get("maxUnavailable"));
    match (amount(&surge, true), amount(&unavailable, true)) {
        (0, 0) => unavailable.missing("cannot be 0 when maxSurge is 0"),
        (0, _) | (_, 0) => {}
        _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
    }
}

fn stateful_set(spec: &FieldPath<'_>, old: Option<&Value>) {
    let strategy = spec.get("updateStrategy");
    let limits = strategy.get("rollingUpdate");
    limits.invalid_if(
        limits.is_set() && strategy.get("type").text() == "OnDelete",
        "only allowed for updateStrategy 'RollingUpdate'",
    );
    limits.get("partition").not_negative();
    spec.get("ordinals").get("start").not_negative();
    let fixed = ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"];
    let is_changed =
        old.is_some_and(|old| fixed.iter().any(|field| old[field] != spec.value[field]));
    spec.forbid_if(is_changed, "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden");
}

pub(crate) fn disruption_budget(spec: &FieldPath<'_>) {
    let limits = ["minAvailable", "maxUnavailable"].map(|field| spec.get(field));
    spec.invalid_if(
        limits.iter().all(FieldPath::is_set),
        "minAvailable and maxUnavailable cannot be both set",
    );
    for limit in &limits {
        amount(limit, true);
    }
    metadata::selector(&spec.get("selector"));
}

/// Checks a count or a percentage, and returns its number.
fn amount(path: &FieldPath<'_>, is_at_most_all: bool) -> i64 {
    let Some(text) = path.value.as_str() else {
        path.not_negative();
        return path.value.int();
    };
    let digits =
        text.strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let percent = digits.and_then(|digits| digits.parse::<i64>().ok());
    path.invalid_if(
        percent.is_none(),
        "a valid percent string must be a numeric string followed by an ending '%'",
    );
    path.invalid_if(is_at_most_all && percent > Some(100), "must not be greater than 100%");
    percent.unwrap_or(0)
}
