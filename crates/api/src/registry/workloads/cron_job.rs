//! CronJobs.

use rollcall_objects::batch::{InvalidSchedule, Schedule};
use serde_json::Value;

use super::{job, warn_of_name};
use crate::Fields;
use crate::attributes::Attributes;
use crate::validation::FieldPath;

/// A Job's name, which is 11 characters longer, must fit in a label.
const MAX_NAME_BYTES: usize = 52;

pub(super) fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (spec, old) = (root.get("spec"), attributes.old_spec());
    schedule(&spec, old);
    spec.get("startingDeadlineSeconds").not_negative();
    if let Some(zone) =
        spec.present("timeZone").filter(|zone| old.is_none_or(|old| old["timeZone"] != *zone.value))
    {
        time_zone(&zone);
    }
    spec.get("concurrencyPolicy").one_of(&["Allow", "Forbid", "Replace"]);

    let template = spec.get("jobTemplate");
    let job = template.get("spec");
    job::check_spec(&job, old.map(|old| &old["jobTemplate"]["spec"]));
    job.get("selector")
        .invalid_if(job.get("selector").is_set(), "`selector` will be auto-generated");
    if job.value["manualSelector"] == true {
        job.get("manualSelector").one_of(&["nil", "false"]);
    }

    spec.get("successfulJobsHistoryLimit").not_negative();
    spec.get("failedJobsHistoryLimit").not_negative();
    root.get("metadata").get("name").invalid_if(
        old.is_none() && root.value["metadata"]["name"].text().len() > MAX_NAME_BYTES,
        format_args!("must be no more than {MAX_NAME_BYTES} characters"),
    );
}

fn schedule(spec: &FieldPath<'_>, old: Option<&Value>) {
    let schedule = spec.get("schedule");
    if !schedule.require().is_set() {
        return;
    }
    match Schedule::new(schedule.text(), None) {
        Err(InvalidSchedule::Zone(name)) => {
            schedule
                .invalid(format_args!("provided bad location {name}: unknown time zone {name}"));
        }
        Err(cause) => schedule.invalid(cause),
        Ok(_) => {}
    }
    match (has_zone(spec.value), old.is_some_and(has_zone)) {
        (true, false) => {
            schedule.invalid("cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
        }
        (true, true) => schedule.invalid_if(
            spec.present("timeZone").is_some(),
            "cannot use both timeZone field and TZ or CRON_TZ in schedule",
        ),
        (false, _) => {}
    }
}

/// Whether the schedule itself names a time zone.
fn has_zone(spec: &Value) -> bool {
    spec["schedule"].text().contains("TZ")
}

fn time_zone(zone: &FieldPath<'_>) {
    if !zone.is_set() {
        return zone.invalid("timeZone must be nil or non-empty string");
    }
    zone.invalid_if(
        zone.text().eq_ignore_ascii_case("Local"),
        "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones",
    );
    // Go knows this name, though no zone has it.
    if let (Err(cause), false) =
        (Schedule::new("@daily", Some(zone.text())), zone.text() == "Local")
    {
        zone.invalid(cause);
    }
}

pub(super) fn warnings(cron_job: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(cron_job, |root| {
        warn_of_name(root, attributes);
        job::warn_of_spec(&root.get("spec").get("jobTemplate").get("spec"), attributes);
        if has_zone(&cron_job["spec"]) {
            root.warn("cannot use TZ or CRON_TZ in spec.spec.schedule, use timeZone instead, see https://kubernetes.io/docs/concepts/workloads/controllers/cron-jobs/ for more details");
        }
    })
}
