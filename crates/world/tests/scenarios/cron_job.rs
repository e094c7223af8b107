//! CronJobs. The world begins at midnight UTC.

use rollcall_objects::batch::TimeZone;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, PropagationPolicy};
use rollcall_workloads::Settings;
use rollcall_world::Fault;
use serde_json::{Value, json};

use crate::harness::*;

fn every_minute(run_seconds: u32, spec: Value) -> Manifest {
    let job = job("").pod_annotation("rollcall/run-seconds", &run_seconds.to_string());
    rollcall_fixtures::cron_job("tick", "* * * * *", &job).namespace("default").spec(spec)
}

/// The minutes after midnight of the Jobs that there are.
fn runs(cluster: &Cluster) -> Vec<u64> {
    cluster
        .names(Kind::JOB)
        .iter()
        .map(|name| name["tick-".len()..].parse::<u64>().unwrap() % 1440)
        .collect()
}

#[test]
fn runs_overlap_wait_or_replace_each_other_as_the_policy_says() {
    for (policy, expected) in [("Allow", &[1, 2, 3][..]), ("Forbid", &[1, 3]), ("Replace", &[3])] {
        let mut cluster = Cluster::running(every_minute(150, json!({"concurrencyPolicy": policy})));
        cluster.run_for(220);
        assert_eq!(runs(&cluster), expected, "{policy}");
    }
}

#[test]
fn only_the_latest_finished_jobs_are_kept() {
    let mut cluster = Cluster::running(every_minute(5, json!({"successfulJobsHistoryLimit": 2})));
    cluster.run_for(320);
    assert_eq!((runs(&cluster), cluster.pods().len()), (vec![4, 5], 2));
    let expected = json!({"lastScheduleTime": "2026-01-01T00:05:00Z", "lastSuccessfulTime": "2026-01-01T00:05:05Z"});
    assert_eq!(cluster.workload("tick")["status"], expected);
}

#[test]
fn of_the_missed_runs_only_the_last_is_made_up_and_only_within_the_deadline() {
    for (deadline, expected) in [(None, &[200][..]), (Some(40), &[200]), (Some(10), &[])] {
        let mut cluster = Cluster::running(every_minute(
            5,
            json!({"suspend": true, "startingDeadlineSeconds": deadline}),
        ));
        cluster.run_for(200 * 60 + 30);
        cluster.edit("tick", json!({"suspend": false}));
        assert_eq!(runs(&cluster), expected);
        assert_eq!(cluster.events("TooManyMissedTimes").len(), usize::from(deadline.is_none()));
    }
}

#[test]
fn the_schedule_goes_by_its_time_zone() {
    let mut cluster = Cluster::running(every_minute(
        5,
        json!({"schedule": "0 6 * * *", "timeZone": "Asia/Kolkata"}),
    ));
    cluster.run_for(3600);
    let job = &cluster.list(Kind::JOB)[0];
    assert_eq!(
        job.annotation("batch.kubernetes.io/cronjob-scheduled-timestamp"),
        Some("2026-01-01T06:00:00+05:30")
    );
    assert_eq!((runs(&cluster), cluster.events("SawCompletedJob").len()), (vec![30], 1));
}

#[test]
fn a_crash_before_a_run_is_on_record_does_not_double_it() {
    let mut cluster = Cluster::running(every_minute(
        1,
        json!({"schedule": "1 * * * *", "successfulJobsHistoryLimit": 0}),
    ));
    cluster.world.set_faults(|request| {
        let is_record = request.kind == Kind::CRON_JOB && request.action != Action::Get;
        is_record.then(|| Fault::Refuse(StatusError::new(403, "Forbidden", "not now")))
    });
    cluster.run_for(100);
    cluster.world.restart_controllers();
    cluster.world.set_faults(|_| None);
    cluster.run_for(100);
    assert_eq!((cluster.creations(Kind::JOB).count(), runs(&cluster)), (1, vec![]));
}

#[test]
fn a_job_that_is_deleted_no_longer_holds_the_next_run_back() {
    let mut cluster = Cluster::running(every_minute(9999, json!({"concurrencyPolicy": "Forbid"})));
    cluster.run_for(130);
    cluster.delete(Kind::JOB, &cluster.names(Kind::JOB)[0], PropagationPolicy::Background);
    assert_eq!((runs(&cluster), cluster.events("MissingJob").len()), (vec![2], 1));
}

#[test]
fn a_copy_of_a_job_under_another_name_is_no_run() {
    let mut cluster = Cluster::running(every_minute(5, json!({})));
    cluster.run_for(70);
    let metadata = cluster.list(Kind::JOB)[0]["metadata"].take();
    let copied = json!({"ownerReferences": metadata["ownerReferences"], "annotations": metadata["annotations"]});
    cluster.create(job("tick-1798231200").with(json!({"metadata": copied})));
    cluster.run_for(60);
    assert_eq!(cluster.workload("tick")["status"]["lastScheduleTime"], "2026-01-01T00:02:00Z");
}

#[test]
fn an_interval_need_not_be_of_whole_minutes() {
    let mut cluster = Cluster::running(every_minute(5, json!({"schedule": "@every 90s"})));
    cluster.run_for(280);
    assert_eq!(runs(&cluster), [1, 3, 4]);
}

#[test]
fn a_replaced_job_that_is_slow_to_go_holds_no_run_back() {
    let mut cluster = Cluster::running(every_minute(9999, json!({"concurrencyPolicy": "Replace"})));
    cluster.run_for(70);
    cluster.patch(
        Kind::JOB,
        &cluster.names(Kind::JOB)[0],
        json!({"metadata": {"finalizers": ["example.com/hold"]}}),
    );
    cluster.run_for(60);
    assert_eq!(runs(&cluster), [1, 2]);
}

#[test]
fn a_schedule_without_a_zone_goes_by_that_of_the_process() {
    let time_zone = TimeZone::get("Asia/Shanghai").unwrap();
    let mut cluster = Cluster::with_settings(1, Settings { time_zone, ..Settings::default() });
    cluster.create(every_minute(5, json!({"schedule": "0 9 * * *"})));
    cluster.run_for(20 * 3600);
    assert_eq!(runs(&cluster), [60]);
}

#[test]
fn a_new_schedule_owes_no_run_from_before_it_even_after_a_restart() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.track_writers();
    cluster.create(every_minute(5, json!({"schedule": "10 0 * * *"})));
    cluster.run_for(3 * 3600);
    cluster.patch_as(
        "kubectl-edit",
        Kind::CRON_JOB,
        "tick",
        json!({"spec": {"schedule": "0 1,4 * * *"}}),
    );
    cluster.world.restart_controllers();
    cluster.run_for(2 * 3600);
    assert_eq!(runs(&cluster), [10, 240]);
}

#[test]
fn an_unrelated_edit_while_the_controller_is_away_costs_no_run() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.track_writers();
    cluster.create(every_minute(5, json!({"schedule": "10 0 * * *"})));
    cluster.run_for(3600);
    cluster.patch_as("helm", Kind::CRON_JOB, "tick", json!({"spec": {"schedule": "0 2 * * *"}}));
    cluster.world.skip_to(cluster.world.now().plus_seconds(3610));
    cluster.at_once(|cluster| {
        cluster.patch_as(
            "helm",
            Kind::CRON_JOB,
            "tick",
            json!({"metadata": {"labels": {"chart": "2"}}}),
        );
        cluster.world.restart_controllers();
    });
    cluster.run_for(1);
    assert_eq!(runs(&cluster), [10, 120]);
}
