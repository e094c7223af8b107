//! Explains CronJobs and disruption budgets, which have no pod of their own.

use std::sync::Arc;

use rollcall_objects::batch::{CronJob, Schedule};
use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::{Key, Kind};
use rollcall_workloads::Waiting;

use super::{Explanation, State, awaited};
use crate::diagnosis::{Fix, Owner};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::{AnyWorkload, Budgets, Snapshot};
use crate::words::count;

type ExplainJob<'a> = &'a dyn Fn(&Arc<AnyWorkload>) -> Result<Explanation, Error>;

pub(crate) fn explain(
    snapshot: &Snapshot,
    name: &ObjectRef,
    waiting: Option<&Waiting>,
    budgets: &Budgets,
    explain_job: ExplainJob<'_>,
) -> Result<Option<Explanation>, Error> {
    let Some(json) = snapshot.others.get(name) else { return Ok(None) };
    let it = Explanation {
        waiting: waiting.and_then(awaited),
        cause: waiting.map(Waiting::to_string),
        ..Explanation::of(name)
    };
    let mut explanation = match name.kind {
        Kind::CRON_JOB => {
            cron_job(it, snapshot, &serde_json::from_str(json)?, waiting, explain_job)?
        }
        _ => budget(it, &serde_json::from_str(json)?, overlap(snapshot, budgets, name), waiting),
    };
    // The advice for a CronJob's latest Job has named the owner already.
    if let Some(owner) = Owner::of(json)?.map(|owner| format!("; change it in {owner}")) {
        let own = explanation.fixes.iter_mut().filter(|fix| fix.command.is_none());
        own.filter(|fix| !fix.change.ends_with(&owner)).for_each(|fix| fix.change += &owner);
    }
    Ok(Some(explanation))
}

fn cron_job(
    mut it: Explanation,
    snapshot: &Snapshot,
    cron: &CronJob,
    waiting: Option<&Waiting>,
    explain_job: ExplainJob<'_>,
) -> Result<Explanation, Error> {
    let CronJob { meta, spec, status, .. } = cron;
    it.standing = status.last_schedule_time.map_or("it has never run".to_owned(), |time| {
        format!("it last ran at {time}, and has {}", count(status.active.len(), "active Job"))
    });
    let schedule = Schedule::new(&spec.schedule, spec.time_zone.as_deref());
    let refusal = snapshot
        .last_event(&meta.uid, "FailedCreate")
        .filter(|it| it.last_timestamp >= status.last_schedule_time);
    let own = snapshot.dependents(Kind::JOB, &meta.key.namespace, [&meta.uid]);
    let own = own
        .iter()
        .filter_map(|name| snapshot.workloads.get(name))
        .filter(|job| job.meta.is_controlled_by(meta));
    let latest = own.max_by_key(|job| job.meta.created).map(explain_job).transpose()?;
    Ok(match (waiting, refusal, latest.filter(|job| job.state == State::Stuck)) {
        (Some(Waiting::Suspended), ..) => Explanation {
            waiting: None,
            cause: None,
            warnings: vec!["it is suspended, so no run begins".to_owned()],
            ..it
        },
        (Some(Waiting::Invalid(_)), ..) => it.stuck("Invalid", "mend the spec"),
        (Some(Waiting::Occupied(..)), ..) => {
            it.stuck("NameTaken", "delete that Job, or wait for the next run")
        }
        _ if schedule.is_ok_and(|it| it.next(snapshot.now).is_none()) => {
            it.cause = Some("no date matches its schedule".to_owned());
            it.stuck("Invalid", "mend the schedule")
        }
        (Some(Waiting::Writing), Some(refusal), _) => {
            it.waiting = awaited(&Waiting::Refused(Default::default()));
            (it.cause, it.evidence) = (
                Some("a run is due, and the API server refuses its Job".to_owned()),
                Some(refusal.message.clone()),
            );
            it.stuck("Refused", "raise the quota, or meet the rule, that the refusal names")
        }
        (.., Some(job)) => {
            let cause = job.cause.map(|cause| format!("of its latest Job, {}: {cause}", job.name));
            Explanation {
                state: job.state,
                reason: job.reason,
                cause,
                evidence: job.evidence,
                fixes: job.fixes,
                may_pass: job.may_pass,
                lookups: job.lookups,
                outlook: job.outlook,
                ..it
            }
        }
        (Some(Waiting::EarlierRun(_)), ..) => it.passing("EarlierRun"),
        (Some(_), ..) => it.passing("Working"),
        (None, ..) => it,
    })
}

/// The first other budget that selects one of this one's pods, and the first such pod.
fn overlap<'a>(
    snapshot: &Snapshot,
    budgets: &'a Budgets,
    name: &ObjectRef,
) -> Option<(&'a ObjectRef, &'a Key)> {
    let shared = budgets.all.get(name)?.pods.iter().filter_map(|key| {
        let selecting = budgets.selecting(&key.namespace, &snapshot.pods.get(key)?.pod.meta.labels);
        Some((selecting.map(|(other, _)| other).find(|other| *other != name)?, key))
    });
    shared.min()
}

fn budget(
    mut it: Explanation,
    budget: &PodDisruptionBudget,
    overlap: Option<(&ObjectRef, &Key)>,
    waiting: Option<&Waiting>,
) -> Explanation {
    let status = &budget.status;
    it.standing = format!("it allows {}", count(status.disruptions_allowed as usize, "eviction"));
    if let Some((other, pod)) = overlap {
        it.cause = Some(format!(
            "the budget {} also selects the pod {}, and the API server evicts no pod that has two",
            other.key.name, pod.name
        ));
        return it.stuck("NoDisruption", "narrow one selector, or delete one budget");
    }
    let has_limit = budget.spec.min_available.is_some() || budget.spec.max_unavailable.is_some();
    match waiting {
        None if !has_limit && status.current_healthy > 0 => {
            it.cause = Some("it has no limit, and so allows no eviction".to_owned());
            it.stuck("NoDisruption", "give it minAvailable or maxUnavailable")
        }
        None => it,
        Some(Waiting::Invalid(_)) => it.stuck("Invalid", "give minAvailable as a whole number"),
        Some(Waiting::StockFault(fault)) => it.stuck("StockFault", &fault.remedy()),
        Some(Waiting::NoDisruption { wanted, .. }) if *wanted < status.expected_pods => {
            it.passing("NoDisruption")
        }
        Some(_) => it.stuck(
            "NoDisruption",
            "add a replica, or loosen the budget: no node with one of its pods can be drained",
        ),
    }
}

impl Explanation {
    fn passing(self, reason: &'static str) -> Self {
        Self { state: State::Progressing, reason: Some(reason), ..self }
    }

    fn stuck(self, reason: &'static str, advice: &str) -> Self {
        Self {
            state: State::Stuck,
            reason: Some(reason),
            fixes: vec![Fix::unproved(advice, None)],
            ..self
        }
    }
}
