//! Explains CronJobs and disruption budgets. They have no pod, so their controllers know all.

use rollcall_objects::{CronJob, DisruptionBudget, Kind};
use rollcall_workloads::Waiting;

use crate::diagnosis::count;
use crate::explain::awaited;
use crate::{Error, Explanation, Fix, Name, Snapshot, State};

pub(crate) fn explain(
    snapshot: &Snapshot,
    name: &Name,
    waiting: Option<&Waiting>,
) -> Result<Option<Explanation>, Error> {
    let Some(json) = snapshot.others.get(name) else { return Ok(None) };
    let (mut it, mut lacks_pods) = (Explanation::of(name), false);
    if name.kind == Kind::CRON_JOB {
        let CronJob { status, .. } = serde_json::from_str(json)?;
        it.standing = status.last_schedule_time.map_or("it has never run".to_owned(), |time| {
            format!("it last ran at {time}, and has {}", count(status.active.len(), "active Job"))
        });
    } else {
        let DisruptionBudget { status, .. } = serde_json::from_str(json)?;
        it.standing =
            format!("it allows {}", count(status.disruptions_allowed as usize, "eviction"));
        lacks_pods = status.desired_healthy < status.expected_pods;
    }
    let Some(waiting) = waiting else { return Ok(Some(it)) };
    let (state, reason, advice) = match waiting {
        Waiting::Suspended => {
            it.warnings.push("it is suspended, so no run begins".to_owned());
            return Ok(Some(it));
        }
        Waiting::EarlierRun(_) => (State::Progressing, "EarlierRun", None),
        Waiting::NoDisruption { .. } if lacks_pods => (State::Progressing, "NoDisruption", None),
        Waiting::NoDisruption { .. } => (
            State::Stuck,
            "NoDisruption",
            Some(
                "add a replica, or loosen the budget: no node with one of its pods can be drained",
            ),
        ),
        Waiting::Occupied(..) => {
            (State::Stuck, "NameTaken", Some("delete that Job, or wait for the next run"))
        }
        _ => (State::Stuck, "Invalid", Some("mend the spec")),
    };
    it.fixes.extend(advice.map(|it| Fix {
        change: it.to_owned(),
        command: None,
        is_proved: false,
        min_available: None,
    }));
    Ok(Some(Explanation {
        state,
        reason: Some(reason),
        waiting: Some(awaited(waiting)),
        cause: Some(waiting.to_string()),
        ..it
    }))
}
