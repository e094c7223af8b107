//! A CronJob's status, as its Jobs show it, and the Jobs that it need not keep.

use rollcall_engine::{Context, Event, Lister, Write};
use rollcall_objects::batch::{ConcurrencyPolicy, CronJob, CronJobStatus, JOBS, Job, JobReference};
use rollcall_objects::{Key, Kind, Time};

use super::scheduled_job;

pub(super) struct JobHistory<'a> {
    pub(super) status: CronJobStatus,
    cron: &'a CronJob,
    jobs: Lister<'a, Job>,
    /// An active Job that is not in the cache. It may only be too new for its watch.
    missing: Option<Key>,
    notices: Vec<Event>,
}

impl<'a> JobHistory<'a> {
    pub(super) fn read(cron: &'a CronJob, latest: Option<Time>, context: &Context<'a>) -> Self {
        let jobs = context.cluster.objects(JOBS);
        let mut history =
            Self { status: cron.status.clone(), cron, jobs, missing: None, notices: Vec::new() };
        history.status.last_schedule_time = latest.max(cron.status.last_schedule_time);
        history.status.active =
            cron.status.active.iter().filter(|it| history.goes_on(it)).cloned().collect();
        for job in jobs.controlled_by(&cron.meta) {
            let (status, due) = (&mut history.status, scheduled_job::due_time(cron, job));
            status.last_schedule_time = status.last_schedule_time.max(due);
            status.last_successful_time =
                status.last_successful_time.max(job.status.completion_time);
            let is_listed = status.active.iter().any(|it| it.uid == job.meta.uid);
            if due.is_some() && job.status.ending().is_none() && !is_listed {
                status.active.push(reference(job));
            }
        }
        history
    }

    /// An active Job that holds the next run back. One that is being replaced may take its time to go.
    pub(super) fn obstacle(&self) -> Option<&JobReference> {
        let is_replaced = |job: &Job| {
            job.meta.deleting && self.cron.spec.concurrency_policy == ConcurrencyPolicy::Replace
        };
        self.status.active.iter().find(|it| !self.find(it).is_some_and(is_replaced))
    }

    /// The deletions that make way for a new run. Each waits until its own run is on record.
    pub(super) fn replace_active(&self) -> Vec<Write> {
        let jobs = self.status.active.iter().filter_map(|it| self.find(it));
        jobs.filter(|job| self.may_delete(job))
            .map(|job| scheduled_job::delete(self.cron, job))
            .collect()
    }

    /// Deletes the finished Jobs beyond the history limits, oldest first.
    pub(super) fn prune(&self) -> Vec<Write> {
        let spec = &self.cron.spec;
        let limits = [
            ("Complete", spec.successful_jobs_history_limit),
            ("Failed", spec.failed_jobs_history_limit),
        ];
        let beyond = |(topic, limit): (&str, Option<u32>)| {
            let own = self.jobs.controlled_by(&self.cron.meta).map(|job| &**job);
            let mut jobs: Vec<_> = own
                .filter(|job| job.status.ending().is_some_and(|it| it.r#type == topic))
                .collect();
            jobs.sort_by_key(|job| (job.status.start_time.is_none(), job.status.start_time));
            jobs.truncate(limit.map_or(0, |limit| jobs.len().saturating_sub(limit as usize)));
            jobs
        };
        let is_on_record = |job: &&Job| {
            job.status.completion_time <= self.cron.status.last_successful_time
                && self.cron.status.active.iter().all(|it| it.uid != job.meta.uid)
        };
        let surplus = limits.into_iter().flat_map(beyond).filter(is_on_record);
        surplus
            .filter(|job| self.may_delete(job))
            .map(|job| scheduled_job::delete(self.cron, job))
            .collect()
    }

    /// The warning of a running Job that was started by hand, and so is no run.
    pub(super) fn unexpected_job(&self) -> Option<Event> {
        let job = self.jobs.controlled_by(&self.cron.meta).find(|job| {
            job.status.ending().is_none()
                && self.status.active.iter().all(|it| it.uid != job.meta.uid)
        })?;
        let message = format!(
            "Saw a job that the controller did not create or forgot: {}",
            job.meta.key.name
        );
        Some(Event::warning("UnexpectedJob", message))
    }

    pub(super) fn into_write(mut self) -> Option<Write> {
        if let Some(key) = &self.missing {
            self.status.active.retain(|it| {
                it.name != key.name || self.jobs.get(key).is_some_and(|job| job.meta.uid == it.uid)
            });
            self.notices.push(Event::normal(
                "MissingJob",
                format!("Active job went missing: {}", key.name),
            ));
        }
        let write =
            Write::status(Kind::CRON_JOB, &self.cron.meta, &self.cron.status, &self.status)?;
        let write =
            self.missing.into_iter().fold(write, |write, key| write.after_reading(Kind::JOB, key));
        Some(self.notices.into_iter().fold(write, Write::on_success))
    }

    /// A Job that is missing counts as running until a read shows that it is gone.
    fn goes_on(&mut self, listed: &JobReference) -> bool {
        let Some(job) = self.find(listed) else {
            self.missing.get_or_insert_with(|| self.cron.meta.key.sibling(&listed.name));
            return true;
        };
        let Some(ending) = job.status.ending() else {
            return job.meta.is_controlled_by(&self.cron.meta);
        };
        let message = format!("Saw completed job: {}, condition: {}", listed.name, ending.r#type);
        self.notices.push(Event::normal("SawCompletedJob", message));
        false
    }

    fn find(&self, listed: &JobReference) -> Option<&'a Job> {
        let job = self.jobs.get(&self.cron.meta.key.sibling(&listed.name))?;
        Some(&**job).filter(|job| job.meta.uid == listed.uid)
    }

    fn may_delete(&self, job: &Job) -> bool {
        !self.cron.meta.deleting
            && !job.meta.deleting
            && scheduled_job::due_time(self.cron, job) <= self.cron.status.last_schedule_time
    }
}

fn reference(job: &Job) -> JobReference {
    JobReference {
        api_version: Kind::JOB.api_version().into(),
        kind: Kind::JOB.name().into(),
        namespace: job.meta.key.namespace.clone(),
        name: job.meta.key.name.clone(),
        uid: job.meta.uid.clone(),
        resource_version: job.meta.version.to_string().into(),
    }
}
