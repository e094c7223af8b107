//! The Job of one run.

use rollcall_engine::{Event, Write};
use rollcall_objects::batch::{ConcurrencyPolicy, CronJob, Job, Schedule};
use rollcall_objects::{DeleteOptions, Key, Kind, OwnerReference, PropagationPolicy, Time};
use serde_json::json;

const SCHEDULED_AT: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
const MINUTE_MS: i64 = 60_000;

pub(super) fn key(cron: &CronJob, due: Time) -> Key {
    cron.meta.key.sibling(format!("{}-{}", cron.meta.key.name, due.unix_ms() / MINUTE_MS))
}

/// When a Job's run was due, unless someone started it by hand, or copied it under another name.
pub(super) fn due_time(cron: &CronJob, job: &Job) -> Option<Time> {
    let due = Schedule::read_local(job.annotations.get(SCHEDULED_AT)?)?;
    (key(cron, due) == job.meta.key).then_some(due)
}

pub(super) fn create(cron: &CronJob, due: Time, schedule: &Schedule) -> Write {
    let (key, template) = (key(cron, due), &cron.spec.job_template);
    let mut annotations = template.metadata.annotations.clone();
    annotations.insert(SCHEDULED_AT.to_owned(), schedule.local(due));
    let job = json!({
        "apiVersion": Kind::JOB.api_version(),
        "kind": Kind::JOB.name(),
        "metadata": {
            "namespace": key.namespace,
            "name": key.name,
            "labels": template.metadata.labels,
            "annotations": annotations,
            "ownerReferences": [OwnerReference::controller(Kind::CRON_JOB, &cron.meta)],
        },
        "spec": template.spec,
    });
    // If the watch of CronJobs lags, this one may be suspended or deleted by now.
    Write::create(Kind::JOB, key, job.to_string())
        .exclusive_if(cron.spec.concurrency_policy != ConcurrencyPolicy::Allow)
        .after_reading(Kind::CRON_JOB, cron.meta.key.clone())
        .on_success(Event::normal("SuccessfulCreate", "Created job ").followed_by_name())
        .on_failure(Event::warning("FailedCreate", "Error creating job: "))
}

pub(super) fn delete(cron: &CronJob, job: &Job) -> Write {
    let how = DeleteOptions {
        propagation_policy: Some(PropagationPolicy::Background),
        ..DeleteOptions::default()
    };
    Write::delete_unchanged(Kind::JOB, &job.meta, how)
        .after_reading(Kind::CRON_JOB, cron.meta.key.clone())
        .on_success(Event::normal("SuccessfulDelete", "Deleted job ").followed_by_name())
        .on_failure(Event::warning("FailedDelete", "Error deleting job: "))
}
