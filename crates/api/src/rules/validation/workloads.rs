//! The specs of the kinds that make pods.

use rollcall_objects::{InvalidSchedule, Kind, Labels, Schedule, Selector};
use serde::Deserialize;
use serde_json::Value;

use super::{At, metadata, pod};
use crate::Fields;

pub(super) fn check(kind: Kind, spec: &At<'_>, old: Option<&Value>) {
    match kind {
        Kind::DEPLOYMENT => deployment(spec),
        Kind::DAEMON_SET => daemon_set(spec),
        Kind::STATEFUL_SET => stateful_set(spec, old),
        Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER => {}
        Kind::JOB => return job(spec, old),
        Kind::CRON_JOB => {
            schedule(spec, old);
            spec.get("startingDeadlineSeconds").not_negative();
            return job(&spec.get("jobTemplate").get("spec"), None);
        }
        _ => return,
    }
    for field in ["replicas", "minReadySeconds", "revisionHistoryLimit"] {
        spec.get(field).not_negative();
    }
    selector_and_template(kind, spec);
    if !matches!(kind, Kind::REPLICATION_CONTROLLER | Kind::STATEFUL_SET) {
        spec.get("selector").keep(old.map(|old| &old["selector"]));
    }
}

fn selector_and_template(kind: Kind, spec: &At<'_>) {
    let (at, template) = (spec.get("selector"), spec.get("template"));
    // Both conform to the schema, so both decode.
    let selector = if kind == Kind::REPLICATION_CONTROLLER {
        at.require();
        Labels::deserialize(at.value).map(Selector::from).ok()
    } else {
        metadata::selector(&at);
        if kind != Kind::DAEMON_SET {
            at.require();
        }
        let selector = Selector::deserialize(at.value).ok();
        let name = kind.name().to_lowercase();
        at.invalid_if(
            selector.as_ref().is_some_and(Selector::is_empty),
            format_args!("empty selector is invalid for {name}"),
        );
        selector
    };
    if !template.require().is_set() {
        return;
    }
    let template_metadata = template.get("metadata");
    let labels = template_metadata.get("labels");
    let is_selected = selector
        .is_some_and(|it| it.matches(&Labels::deserialize(labels.value).unwrap_or_default()));
    labels.invalid_if(!is_selected, "`selector` does not match template `labels`");

    // A StatefulSet's claims are volumes too, and the server checks its pods only as they come.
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

fn deployment(spec: &At<'_>) {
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

fn daemon_set(spec: &At<'_>) {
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

fn stateful_set(spec: &At<'_>, old: Option<&Value>) {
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

pub(super) fn disruption_budget(spec: &At<'_>) {
    let limits = ["minAvailable", "maxUnavailable"].map(|field| spec.get(field));
    spec.invalid_if(
        limits.iter().all(At::is_set),
        "minAvailable and maxUnavailable cannot be both set",
    );
    for limit in &limits {
        amount(limit, true);
    }
    metadata::selector(&spec.get("selector"));
}

fn schedule(spec: &At<'_>, old: Option<&Value>) {
    let (text, zone) = (spec.get("schedule"), spec.get("timeZone"));
    if let (true, Err(cause)) = (text.require().is_set(), Schedule::new(text.text(), None)) {
        text.invalid(cause);
    }
    let had_zone = old.is_some_and(|old| old["schedule"].text().contains("TZ"));
    text.invalid_if(
        text.text().contains("TZ") && !had_zone,
        "cannot use TZ or CRON_TZ in schedule, use timeZone field instead",
    );
    if let Err(cause @ InvalidSchedule::Zone(_)) = Schedule::new("@daily", zone.value.as_str()) {
        zone.invalid(cause);
    }
}

fn job(spec: &At<'_>, old: Option<&Value>) {
    for field in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
    ] {
        spec.get(field).not_negative();
    }
    if spec.get("completionMode").text() == "Indexed" && !spec.get("completions").is_set() {
        spec.get("completions").missing("when completion mode is Indexed");
    }
    for field in ["backoffLimitPerIndex", "successPolicy"] {
        let is_misplaced =
            spec.get(field).is_set() && spec.get("completionMode").text() != "Indexed";
        spec.get(field).invalid_if(is_misplaced, "requires indexed completion mode");
    }
    let template = spec.get("template");
    pod::check_template(&template);
    let pod = template.get("spec");
    let restarts =
        spec.get("podFailurePolicy").is_set() && pod.get("restartPolicy").text() == "OnFailure";
    pod.get("restartPolicy")
        .invalid_if(restarts, r#"only "Never" is supported when podFailurePolicy is specified"#);
    if pod.get("restartPolicy").text() == "Always" {
        pod.get("restartPolicy").missing(r#"valid values: "OnFailure", "Never""#);
    }
    // A Job that is suspended may still change where its pods go.
    for field in ["selector", "completionMode", "template"] {
        let old = old.filter(|old| field != "template" || old["suspend"] != true);
        spec.get(field).keep(old.map(|old| &old[field]));
    }
}

/// Checks a count or a percentage, and returns its number.
fn amount(at: &At<'_>, is_at_most_all: bool) -> i64 {
    let Some(text) = at.value.as_str() else {
        at.not_negative();
        return at.value.int();
    };
    let digits = text.strip_suffix('%').filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()));
    let percent = digits.and_then(|digits| digits.parse::<i64>().ok());
    at.invalid_if(
        percent.is_none(),
        "a valid percent string must be a numeric string followed by an ending '%'",
    );
    at.invalid_if(is_at_most_all && percent > Some(100), "must not be greater than 100%");
    percent.unwrap_or(0)
}
