//! A Job's policies for failure, success and the replacement of pods.

use std::collections::HashSet;

use super::indexes;
use super::job::is_indexed;
use crate::Fields;
use crate::json::all_containers;
use crate::validation::{FieldPath, Quoted, Shown, format};

const MAX_RULES: usize = 20;
const AT_MOST: &str = "must be less than or equal to";

pub(super) fn check(spec: &FieldPath<'_>) {
    if let Some(policy) = spec.find("podFailurePolicy") {
        let pod = &spec.value["template"]["spec"];
        let containers = all_containers(pod).map(|container| container["name"].text()).collect();
        let rules = policy.get("rules");
        rules.at_most_items(MAX_RULES);
        let is_per_index = spec.get("backoffLimitPerIndex").is_set();
        rules.items().for_each(|rule| failure_rule(&rule, is_per_index, &containers));
    }
    match spec.find("successPolicy") {
        Some(policy) if is_indexed(spec.value) => {
            success_rules(&policy.get("rules"), spec.get("completions").int())
        }
        Some(policy) => policy.invalid("requires indexed completion mode"),
        None => {}
    }
    let has_failure_policy = spec.get("podFailurePolicy").is_set();
    let replacements: &[_] =
        if has_failure_policy { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    spec.get("podReplacementPolicy").one_of_if_present(replacements);
}

fn failure_rule(rule: &FieldPath<'_>, is_per_index: bool, containers: &HashSet<&str>) {
    let [action, codes, conditions] =
        ["action", "onExitCodes", "onPodConditions"].map(|field| rule.get(field));
    choice(&action, &["Count", "FailIndex", "FailJob", "Ignore"]);
    action.invalid_if(
        action.text() == "FailIndex" && !is_per_index,
        "requires the backoffLimitPerIndex to be set",
    );
    if codes.is_set() {
        exit_codes(&codes, containers);
    }
    conditions.at_most_items(MAX_RULES);
    for pattern in conditions.items() {
        pattern.get("type").conforms(format::qualified_name);
        choice(&pattern.get("status"), &["False", "True", "Unknown"]);
    }
    match (codes.is_set(), conditions.is_set()) {
        (true, true) => {
            rule.invalid_omitted("specifying both OnExitCodes and OnPodConditions is not supported")
        }
        (false, false) => {
            rule.invalid_omitted("specifying one of OnExitCodes and OnPodConditions is required")
        }
        _ => {}
    }
}

/// Like `require_one_of`, but an absent field is told the values too.
fn choice(path: &FieldPath<'_>, values: &[&str]) {
    if path.is_set() {
        return path.one_of(values);
    }
    let values: Vec<_> = values.iter().map(|value| Quoted(value).to_string()).collect();
    path.missing(format_args!("valid values: [{}]", values.join(" ")));
}

fn exit_codes(requirement: &FieldPath<'_>, containers: &HashSet<&str>) {
    let (operator, codes) = (requirement.get("operator"), requirement.get("values"));
    choice(&operator, &["In", "NotIn"]);
    if let Some(name) = requirement.present("containerName") {
        let rule = "must be one of the container or initContainer names in the pod template";
        name.invalid_if(!containers.contains(name.text()), rule);
    }
    if codes.value.items().is_empty() {
        codes.invalid_showing(Shown(codes.value), "at least one value is required");
    }
    codes.at_most_items(255);
    let mut seen = HashSet::new();
    for code in codes.items() {
        code.invalid_if(
            code.int() == 0 && operator.text() == "In",
            "must not be 0 for the In operator",
        );
        if !seen.insert(code.int()) {
            code.duplicate();
        }
    }
    codes.invalid_if(!codes.items().map(|code| code.int()).is_sorted(), "must be ordered");
}

fn success_rules(rules: &FieldPath<'_>, completions: i64) {
    if !rules.is_set() {
        rules.missing("at least one rules must be specified when the successPolicy is specified");
    }
    rules.at_most_items(MAX_RULES);
    for rule in rules.items() {
        let listed = rule.present("succeededIndexes").map(|list| {
            list.at_most_bytes(list.text().len(), 64 << 10);
            indexes::check(&list, "succeededIndexes", completions)
        });
        let Some(count) = rule.find("succeededCount") else {
            if listed.is_none() {
                rule.missing(
                    "at least one of succeededCount or succeededIndexes must be specified",
                );
            }
            continue;
        };
        count.not_negative();
        count.invalid_if(
            count.int() > completions,
            format_args!("{AT_MOST} {completions} (the number of specified completions)"),
        );
        if let Some(listed) = listed.filter(|listed| count.int() > *listed) {
            count.invalid(format_args!(
                "{AT_MOST} {listed} (the number of indexes in the specified succeededIndexes field)"
            ));
        }
    }
}
