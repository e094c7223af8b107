//! Jobs: completions, failures, policies and exact counting.

use rollcall_objects::PropagationPolicy;
use serde_json::{Value, json};

use crate::harness::*;

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const EXIT_CODE: &str = "rollcall/exit-code";
const RUN_SECONDS: &str = "rollcall/run-seconds";

fn endless(spec: Value) -> Manifest {
    job("task").spec(spec).pod_annotation(RUN_SECONDS, "99999")
}

fn running(cluster: &Cluster) -> Vec<Value> {
    cluster.pods().into_iter().filter(|pod| pod["status"]["phase"] == "Running").collect()
}

/// Has the running pod of an index, or else the first, exit now.
fn end(cluster: &mut Cluster, index: Option<&str>, code: u8) {
    let pod = running(cluster).into_iter().find(|pod| pod.annotation(INDEX) == index).unwrap();
    let annotations = json!({RUN_SECONDS: "0", EXIT_CODE: code.to_string()});
    cluster.patch(Kind::POD, pod.name(), json!({"metadata": {"annotations": annotations}}));
}

#[track_caller]
fn assert_ended(cluster: &Cluster, topic: &str, reason: &str, [succeeded, failed]: [u64; 2]) {
    assert_eq!(
        cluster.workload("task").condition(topic),
        format!("True {reason}"),
        "{:#}",
        cluster.workload("task")
    );
    assert_eq!(cluster.status("task", ["succeeded", "failed", "active"]), [succeeded, failed, 0]);
    assert!(cluster.list(Kind::POD).iter().all(|pod| pod["metadata"]["finalizers"].is_null()));
}

#[test]
fn completions_are_counted_exactly_however_often_the_controller_restarts() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.always(|it| assert!(running(it).len() <= 3));
    cluster.at_once(|it| it.create(job("task").spec(json!({"completions": 7, "parallelism": 3}))));
    let end = cluster.world.now().plus_seconds(60);
    while cluster.step(end) {
        if cluster.churn() != (0, 0) {
            cluster.world.restart_controllers();
        }
    }
    assert_ended(&cluster, "Complete", "CompletionsReached", [7, 0]);
    assert_eq!(cluster.pods().len(), 7);
}

#[test]
fn a_work_queue_starts_no_pod_after_the_first_success() {
    let mut cluster = Cluster::running(endless(json!({"parallelism": 2})));
    end(&mut cluster, None, 0);
    end(&mut cluster, None, 1);
    assert_ended(&cluster, "Complete", "CompletionsReached", [1, 1]);
}

#[test]
fn failures_are_retried_ever_later_up_to_the_limit() {
    let mut cluster = Cluster::running(
        job("task").spec(json!({"backoffLimit": 2})).pod_annotation(EXIT_CODE, "3"),
    );
    cluster.run_for(100);
    let times: Vec<_> = cluster.creations(Kind::POD).map(|it| it.at).collect();
    assert_eq!(
        times.windows(2).map(|it| it[1].since(it[0]).as_secs()).collect::<Vec<_>>(),
        [11, 21]
    );
    assert_ended(&cluster, "Failed", "BackoffLimitExceeded", [0, 3]);
}

#[test]
fn restarts_in_place_count_against_the_limit() {
    let task = job("task")
        .spec(json!({"backoffLimit": 2}))
        .pod_spec(json!({"restartPolicy": "OnFailure"}));
    let mut cluster = Cluster::running(task.pod_annotation(EXIT_CODE, "3"));
    cluster.run_for(100);
    assert_ended(&cluster, "Failed", "BackoffLimitExceeded", [0, 1]);
}

#[test]
fn suspending_stops_pods_without_a_failure_and_resuming_restarts_the_deadline() {
    let mut cluster =
        Cluster::running(endless(json!({"parallelism": 2, "activeDeadlineSeconds": 60})));
    cluster.always(|cluster| {
        let job = cluster.workload("task");
        if job["spec"]["suspend"] == true && cluster.list(Kind::POD).is_empty() {
            assert_eq!(job.condition("Suspended"), "True JobSuspended");
        }
    });
    cluster.edit("task", json!({"suspend": true}));
    cluster.run_for(600);
    assert_eq!(
        (cluster.list(Kind::POD).len(), cluster.workload("task").condition("Suspended")),
        (0, "True JobSuspended".into())
    );
    cluster.edit("task", json!({"suspend": false}));
    cluster.run_for(50);
    assert_eq!(cluster.status("task", ["active", "ready", "failed"]), [2, 2, 0]);
    cluster.run_for(20);
    assert_ended(&cluster, "Failed", "DeadlineExceeded", [0, 2]);
}

#[test]
fn each_index_has_its_own_pod_name_and_limit_of_failures() {
    let spec = json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3, "backoffLimitPerIndex": 1});
    let mut cluster = Cluster::running(endless(spec));
    let pod = &cluster.pods()[1];
    assert!(pod.name().starts_with("task-1-") && pod["spec"]["hostname"] == "task-1");
    assert_eq!(pod["spec"]["containers"][0]["env"][0]["name"], "JOB_COMPLETION_INDEX");
    for (index, code) in [("1", 1), ("0", 0), ("2", 1), ("1", 1), ("2", 0)] {
        end(&mut cluster, Some(index), code);
        cluster.world.restart_controllers();
        cluster.run_for(15);
    }
    assert_ended(&cluster, "Failed", "FailedIndexes", [2, 3]);
    let status = &cluster.workload("task")["status"];
    assert_eq!([&status["completedIndexes"], &status["failedIndexes"]], ["0,2", "1"]);
}

#[test]
fn a_failure_policy_ignores_some_ends_and_gives_up_at_others() {
    let rule = |action, code| json!({"action": action, "onExitCodes": {"operator": "In", "values": [code]}});
    let policy = json!({"rules": [rule("Ignore", 7), rule("FailJob", 42)]});
    let mut cluster =
        Cluster::running(endless(json!({"backoffLimit": 1, "podFailurePolicy": policy})));
    for code in [7, 7, 1, 42] {
        end(&mut cluster, None, code);
        cluster.run_for(100);
    }
    assert_ended(&cluster, "Failed", "PodFailurePolicy", [0, 2]);
    assert!(
        cluster.events("PodFailurePolicy")[0]
            .ends_with("failed with exit code 42 matching FailJob rule at index 1")
    );
}

#[test]
fn a_success_policy_stops_the_other_pods_and_counts_them_as_nothing() {
    let policy = json!({"rules": [{"succeededIndexes": "0,2", "succeededCount": 1}]});
    let mut cluster = Cluster::running(endless(
        json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3, "successPolicy": policy}),
    ));
    end(&mut cluster, Some("1"), 0);
    assert_eq!(cluster.status("task", ["active"]), [2]);
    end(&mut cluster, Some("2"), 0);
    assert_ended(&cluster, "Complete", "SuccessPolicy", [2, 0]);
}

#[test]
fn a_deleted_pod_is_replaced_at_once_or_after_its_end_as_the_policy_says() {
    for (policy, early) in [("TerminatingOrFailed", 1), ("Failed", 0)] {
        let mut cluster = Cluster::running(
            endless(json!({"podReplacementPolicy": policy}))
                .pod_annotation("rollcall/stop-seconds", "25"),
        );
        cluster.delete(Kind::POD, &cluster.pod_names()[0], PropagationPolicy::Background);
        cluster.run_for(15);
        assert_eq!(cluster.status("task", ["active", "failed", "terminating"]), [early, early, 1]);
        cluster.run_for(30);
        assert_eq!(cluster.status("task", ["active", "failed", "terminating"]), [1, 1, 0]);
    }
}

#[test]
fn no_pod_is_kept_by_the_finalizer_of_a_job_that_is_gone() {
    for (how, left) in [
        (PropagationPolicy::Background, 0),
        (PropagationPolicy::Foreground, 0),
        (PropagationPolicy::Orphan, 1),
    ] {
        let mut cluster = Cluster::running(endless(json!({})));
        cluster.delete(Kind::JOB, "task", how);
        let pods = cluster.list(Kind::POD);
        assert!(
            pods.len() == left && pods.iter().all(|pod| pod["metadata"]["finalizers"].is_null()),
            "{how:?}"
        );
    }
}

#[test]
fn a_finished_job_goes_after_its_time_to_live_and_another_managers_is_left_alone() {
    let mut cluster = Cluster::running(job("task").spec(json!({"ttlSecondsAfterFinished": 30})));
    cluster.create(job("theirs").spec(json!({"managedBy": "example.com/queue"})));
    cluster.run_for(20);
    assert_eq!((cluster.names(Kind::JOB).len(), cluster.pods().len()), (2, 1));
    cluster.run_for(20);
    assert_eq!((cluster.names(Kind::JOB), cluster.pods().len()), (vec!["theirs".to_owned()], 0));
    assert_eq!(cluster.workload("theirs")["status"], json!({}));
}

#[test]
fn a_running_pod_whose_finalizer_is_removed_runs_on() {
    let mut cluster = Cluster::running(endless(json!({})));
    let names = cluster.pod_names();
    cluster.patch(Kind::POD, &names[0], json!({"metadata": {"finalizers": null}}));
    cluster.run_for(30);
    assert_eq!(cluster.pod_names(), names);
}
