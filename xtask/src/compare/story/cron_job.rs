//! What happens to a CronJob. Its schedules are yearly, so that no run comes unasked.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ToSpan, Unit};
use serde_json::{Value, json};

use super::opt_in::{end_a_pod, toggle_suspension};
use super::{Move, Step, Story, annotate, edit};
use crate::api::Fields;
use crate::compare::state::State;

const KOLKATA: &str = "Asia/Kolkata";

pub(super) const MOVES: &[(usize, Move)] = &[
    (20, await_a_run),
    (10, end_a_pod),
    (3, toggle_suspension),
    (1, reschedule_into_the_past),
    (1, annotate),
];

/// The patch of a new CronJob, whose last run was years ago and whose latest is overdue.
pub(super) fn opening(story: &mut Story) -> Option<Value> {
    let (name, overdue) = (story.pick(&["Etc/UTC", KOLKATA])?, days_ago(story)?);
    let last_run = zone(name)?.to_timestamp(overdue.with().year(2020).build().ok()?).ok()?;
    Some(json!({
        "spec": {
            "schedule": yearly(overdue),
            "timeZone": name,
            "concurrencyPolicy": story.pick(&["Allow", "Forbid", "Replace"]),
            "successfulJobsHistoryLimit": story.pick(&[0, 9]),
            "failedJobsHistoryLimit": story.pick(&[0, 9]),
        },
        "status": {"lastScheduleTime": last_run.to_string()},
    }))
}

/// It takes up to a minute, so a story does it once.
fn await_a_run(story: &mut Story, state: &State) -> Option<Step> {
    if std::mem::replace(&mut story.has_awaited_run, true) {
        return None;
    }
    // The next whole minute that is at least 10 s away.
    let due = (Timestamp::now() + SignedDuration::from_secs(40)).round(Unit::Minute).ok()?;
    let local = zone(state.workload().text("/spec/timeZone"))?.to_datetime(due);
    Some(Step::AwaitRun { schedule: yearly(local), due })
}

/// Only while stock can start that run at once, so that the difference shows at this step.
fn reschedule_into_the_past(story: &mut Story, state: &State) -> Option<Step> {
    let (cron_job, schedule) = (state.workload(), yearly(days_ago(story)?));
    let is_held = cron_job["spec"]["suspend"] == true
        || cron_job["spec"]["concurrencyPolicy"] == "Forbid"
            && !cron_job.items("/status/active").is_empty();
    (!is_held).then(|| edit(json!({"spec": {"schedule": schedule}})))
}

/// Noon of a past day, which is later with each move.
fn days_ago(story: &Story) -> Option<DateTime> {
    let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
    Some(today.checked_sub((i64::from(story.moves_left) + 3).days()).ok()?.at(12, 0, 0, 0))
}

fn yearly(time: DateTime) -> String {
    format!("{} {} {} {} *", time.minute(), time.hour(), time.day(), time.month())
}

fn zone(name: &str) -> Option<TimeZone> {
    let seconds = if name == KOLKATA { (5 * 60 + 30) * 60 } else { 0 };
    Some(TimeZone::fixed(Offset::from_seconds(seconds).ok()?))
}
