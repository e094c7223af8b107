//! Jobs and CronJobs.

use rollcall_objects::LabelSelector;
use rollcall_objects::batch::{CompletionIndexes, InvalidSchedule, Schedule};
use serde::Deserialize;
use serde_json::Value;

use crate::Fields;
use crate::json::all_containers;
use crate::registry::pod::spec as pod;
use crate::validation::FieldPath;

pub(crate) fn check(root: &FieldPath<'_>, old: Option<&Value>) {
    let spec = root.get("spec");
    job(&spec, old);
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    pod::check_selected(&template, LabelSelector::deserialize(selector.value).ok().as_ref());
    let is_generated = selector.value["matchLabels"]
        .entries()
        .all(|(name, _)| name.ends_with("controller-uid") || name.ends_with("job-name"));
    selector.invalid_if(
        old.is_none() && spec.value["manualSelector"] != true && !is_generated,
        "`selector` not auto-generated",
    );
}

pub(crate) fn check_cron(spec: &FieldPath<'_>, old: Option<&Value>) {
    schedule(spec, old);
    spec.get("startingDeadlineSeconds").not_negative();
    job(&spec.get("jobTemplate").get("spec"), None);
}

fn schedule(spec: &FieldPath<'_>, old: Option<&Value>) {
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

fn job(spec: &FieldPath<'_>, old: Option<&Value>) {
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
    policies(spec);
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
    let completions = spec.get("completions");
    if spec.value["completionMode"] != "Indexed" {
        completions.immutable(old.map(|old| &old["completions"]));
    } else if old.is_some_and(|old| old["completions"] != *completions.value) {
        completions.invalid_if(
            *completions.value != spec.value["parallelism"],
            "can only be modified in tandem with spec.parallelism",
        );
    }
    // A Job that is suspended may still change where its pods go.
    for field in ["selector", "completionMode", "template"] {
        let old = old.filter(|old| field != "template" || old["suspend"] != true);
        spec.get(field).immutable(old.map(|old| &old[field]));
    }
}

fn policies(spec: &FieldPath<'_>) {
    let is_per_index = spec.get("backoffLimitPerIndex").is_set();
    if spec.get("maxFailedIndexes").is_set() && !is_per_index {
        spec.get("backoffLimitPerIndex").missing("when maxFailedIndexes is specified");
    }
    let pod = &spec.value["template"]["spec"];
    for rule in spec.get("podFailurePolicy").get("rules").items() {
        let (action, codes) = (rule.get("action"), rule.get("onExitCodes"));
        action.invalid_if(
            action.text() == "FailIndex" && !is_per_index,
            "requires the backoffLimitPerIndex to be set",
        );
        let name = codes.get("containerName");
        name.invalid_if(
            name.is_set() && !all_containers(pod).any(|it| it["name"] == *name.value),
            "must be one of the container or initContainer names in the pod template",
        );
        for code in codes.get("values").items() {
            code.invalid_if(
                *code.value == 0 && codes.value["operator"] == "In",
                "must not be 0 for the In operator",
            );
        }
    }
    for rule in spec.get("successPolicy").get("rules").items() {
        let indexes = rule.get("succeededIndexes");
        indexes.invalid_if(
            indexes.is_set()
                && CompletionIndexes::deserialize(indexes.value).is_ok_and(|it| it.count() == 0),
            "must list indexes, as in 1,3-5",
        );
    }
}
