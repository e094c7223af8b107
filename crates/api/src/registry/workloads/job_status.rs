//! A Job's `status` subresource. Other controllers than ours may write it, so it must make sense.
//!
//! Most rules apply only to a write that changes what they are about, so that a status from an older
//! release can still be updated.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::indexes;
use crate::Fields;
use crate::attributes::Attributes;
use crate::registry::stored_spec;
use crate::validation::FieldPath;

const COMPLETE: &str = "Complete";
const FAILED: &str = "Failed";
const FAILURE_TARGET: &str = "FailureTarget";
const CRITERIA_MET: &str = "SuccessCriteriaMet";

/// What the rules read of the spec.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    completions: Option<i64>,
    parallelism: Option<i64>,
    completion_mode: String,
    backoff_limit_per_index: Option<i64>,
    success_policy: Option<Value>,
    suspend: bool,
}

struct Write<'a> {
    status: FieldPath<'a>,
    old: &'a Value,
    spec: Spec,
}

pub(super) fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    let write = Write {
        status: root.get("status"),
        old: &old["status"],
        spec: stored_spec(root, attributes),
    };
    write.counts();
    write.outcome();
    write.times();
    write.pods_of_finished_job();
    write.indexes();
    write.progress();
}

fn has_condition(status: &Value, name: &str, value: &str) -> bool {
    status["conditions"]
        .items()
        .iter()
        .any(|condition| condition["type"] == name && condition["status"] == value)
}

impl Write<'_> {
    fn is(&self, condition: &str) -> bool {
        has_condition(self.status.value, condition, "True")
    }

    fn was(&self, condition: &str) -> bool {
        has_condition(self.old, condition, "True")
    }

    fn flips(&self, condition: &str) -> bool {
        self.is(condition) != self.was(condition)
    }

    fn changes(&self, field: &str) -> bool {
        self.status.value[field] != self.old[field]
    }

    /// Whether the Job is finished, and this write finishes it or changes the field.
    fn finishes_with(&self, field: &str) -> bool {
        (self.is(COMPLETE) || self.is(FAILED))
            && (self.changes(field) || !self.was(COMPLETE) && !self.was(FAILED))
    }

    fn refuse_conditions_if(&self, is_refused: bool, rule: impl std::fmt::Display) {
        if is_refused {
            self.status.get("conditions").invalid_omitted(rule);
        }
    }

    fn counts(&self) {
        for field in ["active", "succeeded", "failed", "ready", "terminating"] {
            self.status.get(field).not_negative();
        }
        let mut seen = HashSet::new();
        for list in ["succeeded", "failed"] {
            for uid in self.status.get("uncountedTerminatedPods").get(list).items() {
                uid.invalid_if(!uid.is_set(), "must not be empty");
                uid.unique(&mut seen);
            }
        }
    }

    /// A Job either succeeds or fails, and says which it will do before it is finished.
    fn outcome(&self) {
        for other in [FAILED, FAILURE_TARGET] {
            self.refuse_conditions_if(
                self.is(COMPLETE) && self.is(other) && (self.flips(COMPLETE) || self.flips(other)),
                format_args!("cannot set Complete=True and {other}=true conditions"),
            );
            self.refuse_conditions_if(
                self.is(CRITERIA_MET) && self.is(other),
                format_args!("cannot set SuccessCriteriaMet=True and {other}=true conditions"),
            );
        }
        self.refuse_conditions_if(
            self.is(FAILED)
                && !self.is(FAILURE_TARGET)
                && (self.flips(FAILED) || self.changes("failedIndexes")),
            "cannot set Failed=True condition without the FailureTarget=true condition",
        );
        let is_unannounced = self.is(COMPLETE) && !self.is(CRITERIA_MET);
        self.refuse_conditions_if(
            is_unannounced && (self.flips(COMPLETE) || self.flips(CRITERIA_MET)),
            "cannot set Complete=True condition without the SuccessCriteriaMet=true condition",
        );
        self.refuse_conditions_if(
            is_unannounced && self.spec.success_policy.is_some(),
            "cannot set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
        );
    }

    fn times(&self) {
        let (start, end) = (self.status.get("startTime"), self.status.get("completionTime"));
        if self.flips(COMPLETE) || self.changes("completionTime") {
            match (self.is(COMPLETE), end.is_set()) {
                (false, true) => end
                    .invalid("cannot set completionTime when there is no Complete=True condition"),
                (true, false) => end.missing("completionTime is required for Complete jobs"),
                _ => {}
            }
        }
        // Times in their canonical form sort as text.
        end.invalid_if(
            end.is_set()
                && end.text() < start.text()
                && (self.changes("startTime") || self.changes("completionTime")),
            "must be equal to or after `startTime`",
        );
        let never_starts = self.spec.suspend && self.spec.completions == Some(0);
        if self.finishes_with("startTime") && !start.is_set() && !never_starts {
            start.missing("startTime is required for finished job");
        }
    }

    fn pods_of_finished_job(&self) {
        for field in ["active", "terminating"] {
            let count = self.status.get(field);
            count.invalid_if(
                count.int() > 0 && self.finishes_with(field),
                format_args!("{field}>0 is invalid for finished job"),
            );
        }
        let uncounted = self.status.get("uncountedTerminatedPods");
        uncounted.invalid_if(
            uncounted.entries().next().is_some() && self.finishes_with("uncountedTerminatedPods"),
            "must be empty for finished job",
        );
        let ready = self.status.get("ready");
        ready.invalid_if(
            ready.is_set()
                && ready.int() > self.status.get("active").int()
                && (self.changes("ready") || self.changes("active")),
            "cannot set more ready pods than active",
        );
    }

    fn indexes(&self) {
        let (completed, failed) =
            (self.status.get("completedIndexes"), self.status.get("failedIndexes"));
        let Spec { completions, backoff_limit_per_index, .. } = self.spec;
        if self.changes("completedIndexes") {
            if let Some(completions) = completions {
                indexes::check(&completed, "completedIndexes", completions);
            }
            let rule = "cannot set non-empty completedIndexes when non-indexed completion mode";
            completed
                .invalid_if(completed.is_set() && self.spec.completion_mode != "Indexed", rule);
        }
        if self.changes("failedIndexes") && !failed.value.is_null() {
            match (backoff_limit_per_index, completions) {
                (None, _) => failed
                    .invalid("cannot set non-null failedIndexes when backoffLimitPerIndex is null"),
                (Some(_), Some(completions)) => {
                    indexes::check(&failed, "failedIndexes", completions);
                }
                (Some(_), None) => {}
            }
        }
        if let Some(completions) = completions
            .filter(|_| self.changes("completedIndexes") || self.changes("failedIndexes"))
            && let Some(index) =
                indexes::first_shared([completed.text(), failed.text()], completions)
        {
            failed.invalid(format_args!(
                "failedIndexes and completedIndexes overlap at index: {index}"
            ));
        }
    }

    /// What has happened cannot be taken back.
    fn progress(&self) {
        for condition in [FAILED, COMPLETE, FAILURE_TARGET] {
            let is_withdrawn = self.was(condition) && !self.is(condition);
            self.refuse_conditions_if(
                is_withdrawn,
                format_args!("cannot disable the terminal {condition}=True condition"),
            );
        }
        // An elastic Job that shrinks forgets the indexes that it no longer has.
        let is_elastic = self.spec.completion_mode == "Indexed"
            && self.spec.completions == self.spec.parallelism;
        for field in ["failed", "succeeded"] {
            let count = self.status.get(field);
            if count.int() < self.old[field].int() && !(field == "succeeded" && is_elastic) {
                count.invalid_showing(
                    count.int(),
                    format_args!("cannot decrease the {field} counter"),
                );
            }
        }
        if let Some(end) = self.status.find("completionTime") {
            end.immutable(self.old.get("completionTime"));
        }
        let resumes =
            self.was("Suspended") && has_condition(self.status.value, "Suspended", "False");
        if self.old.get("startTime").is_some()
            && self.changes("startTime")
            && !self.spec.suspend
            && !resumes
        {
            self.status.get("startTime").missing("startTime cannot be removed for unsuspended job");
        }
        match (self.was(CRITERIA_MET), self.is(CRITERIA_MET)) {
            (true, false) => self
                .refuse_conditions_if(true, "cannot disable the SuccessCriteriaMet=True condition"),
            (false, true) => self.refuse_conditions_if(
                self.was(COMPLETE),
                "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
            ),
            _ => {}
        }
    }
}
