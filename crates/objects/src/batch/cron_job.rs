//! The view of a CronJob.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::count::limit;
use crate::{Annotations, Labels, ManagedFields, Text, Time, Workload, WorkloadSpec};

/// Jobs on a schedule.
pub type CronJob = Workload<CronJobSpec, CronJobStatus>;

impl WorkloadSpec for CronJobSpec {
    fn note_writers(&mut self, writers: &ManagedFields) {
        (self.schedule_written, self.is_schedule_written_alone) = writers.schedule_written();
    }
}

/// What a CronJob asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CronJobSpec {
    /// When it runs, as a [`crate::batch::Schedule`] is written.
    pub schedule: Text,
    /// The zone whose clock that is.
    pub time_zone: Option<Text>,
    /// The last write by whoever set those two, if the server recorded it.
    #[serde(skip)]
    pub schedule_written: Option<Time>,
    /// Whether that writer sets nothing else. Otherwise the time may be that of any later edit.
    #[serde(skip)]
    pub is_schedule_written_alone: bool,
    /// How late a run may begin.
    pub starting_deadline_seconds: Option<i64>,
    /// What to do if a run is due while another goes on.
    pub concurrency_policy: ConcurrencyPolicy,
    /// Whether no run is to begin.
    pub suspend: bool,
    /// What its Jobs are made from.
    pub job_template: JobTemplate,
    /// How many Jobs that succeeded to keep.
    #[serde(deserialize_with = "limit")]
    pub successful_jobs_history_limit: Option<u32>,
    /// How many that failed.
    #[serde(deserialize_with = "limit")]
    pub failed_jobs_history_limit: Option<u32>,
}

/// What to do if a run is due while another goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum ConcurrencyPolicy {
    /// Both run.
    #[default]
    Allow,
    /// The old one is deleted.
    Replace,
    /// The new one waits. A policy of a newer Kubernetes is read as this, the most careful.
    #[serde(other)]
    Forbid,
}

/// What a Job is made from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct JobTemplate {
    /// What a Job takes of its metadata.
    pub metadata: JobMetadata,
    /// Its spec, with every field.
    pub spec: Value,
}

/// The metadata of a [`JobTemplate`].
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct JobMetadata {
    /// The Job's labels.
    pub labels: Labels,
    /// Its annotations.
    pub annotations: Annotations,
}

/// What is reported of a CronJob.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CronJobStatus {
    /// The Jobs that it has started and that have not finished.
    pub active: Vec<JobReference>,
    /// When the latest run that began was due.
    pub last_schedule_time: Option<Time>,
    /// When a Job last succeeded.
    pub last_successful_time: Option<Time>,
}

/// One of a CronJob's Jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobReference {
    /// `batch/v1`.
    pub api_version: Text,
    /// `Job`.
    pub kind: Text,
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// Its UID.
    pub uid: Text,
    /// Its version when it was first seen.
    pub resource_version: Text,
}
