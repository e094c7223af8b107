//! The views of Jobs, their pods and CronJobs.

mod cron_job;
mod indexes;
mod job;
mod job_pod;
mod schedule;

pub use cron_job::{
    ConcurrencyPolicy, CronJob, CronJobSpec, CronJobStatus, JobMetadata, JobReference, JobTemplate,
};
pub use indexes::CompletionIndexes;
pub use job::{
    ExitCodes, Job, JobSpec, JobStatus, PodFailureAction, PodFailureRule, SuccessRule,
    UncountedTerminatedPods,
};
pub use job_pod::{JobPod, JobPodState};
pub use schedule::{InvalidSchedule, Schedule, TimeZone};

use crate::{Kind, Source};

/// CronJobs.
pub const CRON_JOBS: Source<CronJob> = Source::new(Kind::CRON_JOB);
/// Jobs.
pub const JOBS: Source<Job> = Source::new(Kind::JOB);
/// Pods, as Jobs see them.
pub const JOB_PODS: Source<JobPod> = Source::new(Kind::POD);
