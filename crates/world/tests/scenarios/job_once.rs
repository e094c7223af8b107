//! Each piece of a Job's work runs once, and is judged by when it ended.

use rollcall_objects::batch::JobPod;
use rollcall_objects::{Action, PropagationPolicy};

use crate::harness::*;

const RUN_SECONDS: &str = "rollcall/run-seconds";

fn lasting(name: &str, seconds: u32, spec: Value) -> Manifest {
    job(name).spec(spec).pod_annotation(RUN_SECONDS, &seconds.to_string())
}

fn successes(cluster: &Cluster) -> usize {
    cluster.pods().iter().filter(|pod| pod["status"]["phase"] == "Succeeded").count()
}

#[test]
fn a_pod_that_is_being_dismissed_counts_if_it_is_wanted_again_or_succeeds_first() {
    for mode in ["Indexed", "NonIndexed"] {
        for (edit, seconds_until_undone) in [
            (json!({"suspend": true}), 1),
            (json!({"suspend": true}), 20),
            (json!({"parallelism": 1}), 20),
        ] {
            let spec = json!({"completionMode": mode, "completions": 6, "parallelism": 6});
            let mut cluster = Cluster::running(lasting("task", 10, spec));
            cluster.refuse(403, |it| it.action.verb() == "delete");
            cluster.edit("task", edit.clone());
            cluster.run_for(seconds_until_undone);
            cluster.world.restart_controllers();
            cluster.edit("task", json!({"suspend": false, "parallelism": 6}));
            cluster.run_for(100);
            let counts = cluster.status("task", ["succeeded", "failed"]);
            assert_eq!((successes(&cluster), counts), (6, [6, 0]), "{mode} {edit}");
            assert!(cluster.pods().iter().all(|pod| pod.annotation("rollcall/surplus").is_none()));
        }
    }
}

#[test]
fn a_job_counts_the_finished_pods_that_it_adopts_even_while_their_watch_is_late() {
    for (mode, is_late) in [("Indexed", false), ("NonIndexed", false), ("Indexed", true)] {
        let spec = json!({"manualSelector": true, "completionMode": mode, "completions": 4, "parallelism": 2});
        let task = |name| lasting(name, 10, spec.clone()).selecting("task");
        let mut cluster = Cluster::running(task("first"));
        cluster.run_for(15);
        cluster.world.set_stalled(Kind::POD, is_late);
        cluster.delete(Kind::JOB, "first", PropagationPolicy::Orphan);
        cluster.create(task("second"));
        cluster.world.set_stalled(Kind::POD, false);
        cluster.run_for(100);
        assert_eq!(
            (successes(&cluster), cluster.status("second", ["succeeded"])),
            (4, [4]),
            "{mode}"
        );
    }
}

#[test]
fn a_job_is_late_only_if_its_pod_is() {
    for (seconds, verdict) in [(5, "Complete"), (15, "Failed")] {
        let mut cluster =
            Cluster::running(lasting("task", seconds, json!({"activeDeadlineSeconds": 10})));
        cluster.world.set_stalled(Kind::POD, true);
        cluster.run_for(30);
        cluster.world.set_stalled(Kind::POD, false);
        cluster.settle();
        assert!(cluster.workload("task").condition(verdict).starts_with("True"), "{verdict}");
    }
}

#[test]
fn a_job_whose_pod_succeeded_too_late_has_failed_however_late_we_hear_of_it() {
    let mut cluster = Cluster::running(lasting("task", 15, json!({"activeDeadlineSeconds": 10})));
    cluster.refuse(503, |_| true);
    cluster.run_for(30);
    cluster.world.set_faults(|_| None);
    cluster.run_for(30);
    assert_eq!(cluster.workload("task").condition("Failed"), "True DeadlineExceeded");
}

#[test]
fn a_disruption_that_never_came_does_not_excuse_a_later_failure() {
    let rule = json!({"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]});
    let spec = json!({"backoffLimit": 0, "podFailurePolicy": {"rules": [rule]}});
    let mut cluster = Cluster::running(lasting("task", 9999, spec));
    let (mut pod, now) = (cluster.pods().remove(0), cluster.world.now());
    let target = json!({"type": "DisruptionTarget", "status": "True", "lastTransitionTime": now});
    pod["status"]["conditions"].as_array_mut().unwrap().push(target);
    cluster.patch_status(Kind::POD, pod.name(), pod["status"].clone());
    for (seconds, expected) in [(115, "True"), (6, "False")] {
        cluster.run_for(seconds);
        assert_eq!(cluster.pods()[0].condition("DisruptionTarget"), expected);
    }
    assert!(cluster.pods()[0].is_serving());
    cluster.annotate(Kind::POD, pod.name(), FAIL, "true");
    assert_eq!(cluster.workload("task").condition("Failed"), "True BackoffLimitExceeded");
}

#[test]
fn a_suspended_job_has_no_start_time() {
    let mut cluster = Cluster::running(lasting("task", 9999, json!({})));
    for is_suspended in [true, false] {
        cluster.edit("task", json!({"suspend": is_suspended}));
        assert_eq!(cluster.workload("task")["status"]["startTime"].is_null(), is_suspended);
    }
}

#[test]
fn a_conflict_does_not_cost_a_surplus_pod_its_mark() {
    let mut cluster = Cluster::running(lasting("task", 999, json!({})));
    cluster.refuse(
        409,
        |it| matches!(&it.action, Action::Patch(json) if json.contains("annotations")),
    );
    cluster.edit("task", json!({"suspend": true}));
    cluster.run_for(5);
    assert_eq!(cluster.pods()[0]["metadata"]["finalizers"], json!([JobPod::FINALIZER]));
}

#[test]
fn a_job_is_suspended_where_admission_forbids_new_annotations() {
    let mut cluster =
        Cluster::running(lasting("task", 999, json!({"completions": 3, "parallelism": 3})));
    cluster.refuse(
        403,
        |it| matches!(&it.action, Action::Patch(json) if json.contains("annotations")),
    );
    cluster.edit("task", json!({"suspend": true}));
    cluster.run_for(5);
    assert_eq!((cluster.pods().len(), cluster.status("task", ["failed"])), (0, [0]));
}
