//! StatefulSets, Jobs, CronJobs and disruption budgets.

use super::live::Live;
use super::*;
use crate::{Explanation, State, Verdict, explain};

fn stateful_set(replicas: u32) -> Manifest {
    sized(fixtures::stateful_set("db")).replicas(replicas)
}

fn job(fields: Value) -> Manifest {
    sized(fixtures::job("task")).spec(fields)
}

fn cron(schedule: &str, job: Manifest) -> Manifest {
    fixtures::cron_job("task", schedule, &job).spec(json!({"concurrencyPolicy": "Forbid"}))
}

fn budget(name: &str, limit: &str) -> Manifest {
    let spec = json!({limit: 1, "selector": {"matchLabels": {"app": "db"}}});
    object("policy/v1", "PodDisruptionBudget", name).spec(spec)
}

fn explained(live: &Live, kind: &str) -> Explanation {
    let snapshot = live.snapshot(|_, _| {});
    let names: Vec<_> =
        snapshot.names(false).filter(|it| it.kind.name() == kind).cloned().collect();
    explain(&snapshot, &names, true, &Options::default()).unwrap().remove(0)
}

#[test]
fn a_stateful_set_rolls_one_pod_at_a_time_down_to_its_partition() {
    for (partition, restarts) in [(0, 3), (2, 1)] {
        let set = stateful_set(3).strategy(json!({"rollingUpdate": {"partition": partition}}));
        let it = release(&[set], &Options::default());
        assert_eq!(
            (it.verdict, it.restarts, it.min_available, it.peak_pods),
            (Verdict::Completes, restarts, 2, 3)
        );
    }
}

#[test]
fn a_mended_stateful_set_still_waits_for_its_broken_pod() {
    let live = Live::with(&[stateful_set(2)]).apply(&[released(&stateful_set(2))], 100);
    assert_eq!(explained(&live, "StatefulSet").reason, Some("ImagePull"));
    let forecast =
        try_plan(live.snapshot(|_, _| {}), &[stateful_set(2)], &Options::default()).unwrap();
    assert_eq!(forecast.workloads[0].reason, Some("OldPodNotReady"));
    let it = explained(&live.apply(&[stateful_set(2)], 100), "StatefulSet");
    assert_eq!(it.fixes[0].command.as_deref(), Some("kubectl -n default delete pod db-1"));
}

#[test]
fn a_job_is_complete_running_or_in_need_of_help() {
    for (job, expected) in [
        (job(json!({"completions": 2})), (State::Complete, None, "2 of 2 pods succeeded")),
        (
            job(json!({})).pod_annotation("rollcall/run-seconds", "900"),
            (State::Progressing, Some("Running"), "0 of 1 pods succeeded"),
        ),
        (
            job(json!({})).pod_annotation("rollcall/exit-code", "1"),
            (State::Progressing, Some("Running"), "0 of 1 pods succeeded"),
        ),
        (
            job(json!({"backoffLimit": 0})).pod_annotation("rollcall/exit-code", "1"),
            (State::Stuck, Some("Failed"), "0 of 1 pods succeeded"),
        ),
        (released(&job(json!({}))), (State::Stuck, Some("ImagePull"), "0 of 1 pods succeeded")),
        (job(json!({"suspend": true})), (State::Stuck, Some("Suspended"), "0 of 1 pods succeeded")),
    ] {
        let it = explained(&Live::with(&[job]), "Job");
        assert_eq!((it.state, it.reason, &*it.standing), expected);
    }
}

#[test]
fn a_run_that_must_wait_and_a_budget_that_can_never_give_are_explained() {
    let slow = job(json!({})).pod_annotation("rollcall/run-seconds", "900");
    let objects = [cron("* * * * *", slow), budget("db", "minAvailable")];
    let live = Live::with(&objects).apply(&[stateful_set(1)], 100);
    assert_eq!(explained(&live, "CronJob").reason, Some("EarlierRun"));
    assert_eq!(explained(&live, "PodDisruptionBudget").state, State::Stuck);
}

#[test]
fn a_cron_job_is_stuck_if_its_latest_job_is_or_if_no_run_can_come() {
    let failing = job(json!({"backoffLimit": 0})).pod_annotation("rollcall/exit-code", "1");
    let no_jobs = fixtures::quota("none", json!({"count/jobs.batch": "0"}));
    for (objects, reason) in [
        (vec![cron("* * * * *", job(json!({})))], None),
        (vec![cron("* * * * *", failing)], Some("Failed")),
        (vec![cron("* * * * *", released(&job(json!({}))))], Some("ImagePull")),
        (vec![cron("0 0 31 2 *", job(json!({})))], Some("Invalid")),
        (vec![cron("* * * * *", job(json!({}))), no_jobs], Some("Refused")),
    ] {
        let it = explained(&Live::with(&objects).apply(&objects, 105), "CronJob");
        assert_eq!((it.state == State::Stuck, it.reason), (reason.is_some(), reason));
    }
}

#[test]
fn a_pod_under_two_budgets_can_never_be_evicted() {
    let budget = |name| budget(name, "maxUnavailable");
    let live = Live::with(&[stateful_set(2), budget("one")]);
    assert_eq!(explained(&live, "PodDisruptionBudget").state, State::Complete);
    assert_eq!(
        explained(&live.apply(&[budget("two")], 1), "PodDisruptionBudget").state,
        State::Stuck
    );
}

#[test]
fn a_pod_that_comes_back_under_its_name_has_a_cause_of_its_own() {
    let options = Options { broken_images: vec!["*:2".to_owned()], ..Options::default() };
    assert_eq!(release(&[stateful_set(2)], &options).reason, Some("ImagePull"));
}
