//! Makes a Job for each run that comes due, and keeps a few that have finished.
//!
//! A Job's name holds the minute of its run, so making it twice is refused. It is deleted only once
//! the stored status tells of that run. So a crash at any point doubles none.

mod job_history;
mod scheduled_job;

use rollcall_engine::{Change, Context, Controller, Event, Setup, Verb, Wake};
use rollcall_objects::batch::{
    CRON_JOBS, ConcurrencyPolicy, CronJob, InvalidSchedule, JOBS, Schedule, TimeZone,
};
use rollcall_objects::{Kind, Source, Time};

use self::job_history::JobHistory;
use crate::Waiting;
use crate::common::pods::{refusal, watch_quotas};
use crate::waiting::Decision;

/// More missed runs than this suggest a wrong clock.
const MANY_MISSED: usize = 100;

pub(crate) struct CronJobController {
    /// The zone of a CronJob that names none.
    pub(crate) time_zone: TimeZone,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// The latest run that was seen to begin, in case its Job goes before the status is stored.
    latest: Option<Time>,
    /// When its schedule or time zone was last seen to change.
    rescheduled: Option<Time>,
}

impl Controller for CronJobController {
    type Subject = CronJob;
    type Memory = Memory;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "cronjob-controller"
    }

    fn subjects(&self) -> Source<CronJob> {
        CRON_JOBS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::CRON_JOB, &[Verb::PatchStatus]);
        setup.write(Kind::JOB, &[Verb::Create, Verb::Delete]);
        setup.set_owners(Kind::CRON_JOB, Kind::JOB);
        watch_quotas(setup);
        setup.watch(CRON_JOBS, cron_job_changed);
        setup.watch(JOBS, |change, wake| {
            for job in change.states() {
                if let Some((cron, memory)) = wake.controller_of(&job.meta) {
                    memory.latest = scheduled_job::due_time(cron, job).max(memory.latest);
                }
            }
        });
    }

    fn decide(&mut self, cron: &CronJob, memory: &mut Memory, context: &Context<'_>) -> Decision {
        let mut history = JobHistory::read(cron, memory.latest, context);
        let schedule = Schedule::with_default_zone(
            &cron.spec.schedule,
            cron.spec.time_zone.as_deref(),
            &self.time_zone,
        );
        let mut decision = match schedule {
            _ if cron.meta.deleting => Decision::default(),
            Err(cause) => unreadable(&cause),
            Ok(_) if cron.spec.suspend => {
                Decision { waiting: Some(Waiting::Suspended), ..Decision::default() }
            }
            Ok(schedule) => keep_time(cron, &schedule, memory.rescheduled, &mut history, context),
        };
        decision.writes.extend(history.prune());
        Decision {
            warning: decision.warning.take().or_else(|| history.unexpected_job()),
            status: history.into_write(),
            ..decision
        }
    }
}

fn cron_job_changed(change: &Change<CronJob>, wake: &mut Wake<'_, CronJobController>) {
    let (Some(old), Some(new), now) = (&change.old, &change.new, wake.now) else { return };
    if (&old.spec.schedule, &old.spec.time_zone) != (&new.spec.schedule, &new.spec.time_zone) {
        // The watch may be late, and a run that came due meanwhile is owed.
        let recorded =
            new.spec.schedule_written.filter(|time| Some(*time) > old.spec.schedule_written);
        wake.subject(new).rescheduled = Some(recorded.map_or(now, |time| time.min(now)));
    }
}

fn keep_time(
    cron: &CronJob,
    schedule: &Schedule,
    rescheduled: Option<Time>,
    history: &mut JobHistory<'_>,
    context: &Context<'_>,
) -> Decision {
    let (spec, now) = (&cron.spec, context.now);
    let last_run = history.status.last_schedule_time;
    // A schedule owes no run from before it was set. After a restart, a last run that is not on the
    // schedule shows that it is new, and the server's record may show since when.
    let rescheduled = rescheduled.or_else(|| {
        let is_new = last_run.is_some_and(|time| !schedule.includes(time));
        spec.schedule_written.filter(|_| is_new && spec.is_schedule_written_alone)
    });
    let last = last_run.unwrap_or(cron.meta.created).max(rescheduled.unwrap_or_default());
    let too_late = spec
        .starting_deadline_seconds
        .map(|it| Time::from_unix_ms(now.unix_ms().saturating_sub(it.saturating_mul(1000))));
    let missed = schedule.latest(last, now);
    let mut decision =
        Decision { revisit: schedule.next(missed.unwrap_or(last)), ..Decision::default() };
    if spec.schedule.contains("TZ") {
        let message =
            "A time zone within the schedule is not officially supported; use spec.timeZone";
        decision.warning = Some(Event::warning("UnsupportedSchedule", message));
    }
    let Some(due) = missed.filter(|due| Some(*due) > too_late) else { return decision };

    let key = scheduled_job::key(cron, due);
    match (context.cluster.objects(JOBS).get(&key), history.obstacle(), spec.concurrency_policy) {
        (Some(job), ..) if job.meta.is_controlled_by(&cron.meta) => {
            history.status.last_schedule_time = Some(due)
        }
        (Some(_), ..) => {
            decision.warning = Some(Event::warning(
                "FailedCreate",
                format!("The Job {} exists, and is not this CronJob's", key.name),
            ));
            decision.waiting = Some(Waiting::Occupied(Kind::JOB, key.name));
        }
        (None, Some(earlier), ConcurrencyPolicy::Forbid) => {
            let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
            decision.warning = Some(Event::normal("JobAlreadyActive", message));
            decision.waiting = Some(Waiting::EarlierRun(earlier.name.clone()));
        }
        (None, Some(_), ConcurrencyPolicy::Replace) => decision.writes = history.replace_active(),
        (None, ..) => {
            let since = too_late.map_or(last, |time| time.max(last));
            let runs = std::iter::successors(schedule.next(since), |time| schedule.next(*time));
            let mut write = scheduled_job::create(cron, due, schedule);
            if runs.take_while(|time| *time <= now).nth(MANY_MISSED).is_some() {
                let message = "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
                write = write.on_success(Event::warning("TooManyMissedTimes", message));
            }
            decision.writes = vec![write];
        }
    }
    if !decision.writes.is_empty() {
        decision.waiting = refusal(context, Kind::JOB).or(Some(Waiting::Writing));
    }
    decision
}

fn unreadable(cause: &InvalidSchedule) -> Decision {
    let reason = match cause {
        InvalidSchedule::Grammar(_) => "UnparseableSchedule",
        InvalidSchedule::Zone(_) => "UnknownTimeZone",
    };
    Decision {
        warning: Some(Event::warning(reason, format!("No run will begin: {cause}"))),
        waiting: Some(Waiting::Invalid(cause.to_string())),
        ..Decision::default()
    }
}
