//! Forecasts from plain manifests.

use std::time::Duration;

use rollcall_objects::IntOrPercent;

use super::*;
use crate::{Basis, Verdict};

fn figures(it: &Outcome) -> (Verdict, u32, u32) {
    (it.verdict, it.min_available, it.peak_pods)
}

#[test]
fn a_rolling_update_spends_its_budgets_and_takes_a_start_for_each_wave() {
    let options = Options {
        startup: Some(Duration::from_secs(30)),
        shutdown: Some(Duration::from_secs(10)),
        ..Options::default()
    };
    let it = release(&[deployment("web", 10)], &options);
    assert_eq!(figures(&it), (Verdict::Completes, 8, 13));
    assert_eq!(
        (it.restarts, it.seconds.round(), it.downtime_seconds, it.peak_terminating),
        (10, 70.0, 0.0, 5)
    );
    assert_eq!(json!(it.peak_requests), json!({"cpu": "18", "memory": "18Gi"}));
}

#[test]
fn recreate_is_down_while_pods_end_and_start() {
    let workload = deployment("web", 3).recreate();
    let probed = json!({"readinessProbe": {"tcpSocket": {"port": 80}, "initialDelaySeconds": 20}, "lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", "sleep 15"]}}}});
    let it = release(&[workload.container(probed)], &Options::default());
    assert_eq!(figures(&it), (Verdict::Completes, 0, 3));
    assert_eq!(
        (it.downtime_seconds.round(), it.timing.startup_from, it.timing.shutdown_from),
        (35.0, Basis::Probes, Basis::PreStop)
    );
}

#[test]
fn a_change_outside_the_template_restarts_nothing() {
    let new = deployment("web", 3).spec(json!({"revisionHistoryLimit": 2}));
    let it = &forecast(&[deployment("web", 3)], &[new]).workloads[0];
    assert_eq!((figures(it), it.restarts, it.timeline.len()), ((Verdict::Completes, 3, 3), 0, 1));
}

#[test]
fn a_field_that_the_manifest_drops_is_a_change() {
    let current = deployment("web", 3).container(json!({"env": [{"name": "OLD"}]}));
    assert_eq!(forecast(&[current], &[deployment("web", 3)]).workloads[0].restarts, 3);
}

#[test]
fn anti_affinity_stalls_until_the_budget_or_a_node_makes_room() {
    let it = release(&[deployment("web", 3).anti_affinity(HOSTNAME, "web")], &Options::default());
    assert_eq!(figures(&it), (Verdict::Stalls, 3, 4));
    let cause = "the new pod must not share a node with the 3 old ones, and maxUnavailable 25% of 3 rounds to 0";
    assert_eq!(it.cause.as_deref(), Some(cause));
    assert_eq!(changes(&it.fixes), ["add 1 node like node-1", "set maxUnavailable to 1"]);
    assert_eq!(it.fixes.iter().map(|it| it.min_available).collect::<Vec<_>>(), [Some(3), Some(2)]);
}

#[test]
fn a_quota_is_raised_by_no_more_than_is_needed_and_others_pods_count_in_it() {
    let current = [
        quota(json!({"requests.cpu": "5", "pods": "20"})),
        deployment("other", 2),
        deployment("web", 3),
    ];
    let it = release(&current, &Options::default());
    assert_eq!(it.reason, Some("Quota"));
    assert_eq!(
        changes(&it.fixes),
        ["raise requests.cpu to 6 in the quota team", "set maxUnavailable to 1"]
    );

    let it = &forecast(&current, &[deployment("web", 9)]).workloads[0];
    assert_eq!(
        changes(&it.fixes),
        ["raise requests.cpu to 11 in the quota team", "set replicas to 3"]
    );
}

#[test]
fn a_limit_range_gives_the_requests_that_a_quota_charges() {
    let limits = object("v1", "LimitRange", "limits")
        .spec(json!({"limits": [{"type": "Container", "default": {"cpu": "2"}}]}));
    let bare = deployment("web", 2).container(json!({"resources": null}));
    let it = release(&[limits, quota(json!({"cpu": "5"})), bare], &Options::default());
    assert_eq!(
        it.cause.unwrap(),
        "the quota team is full: it has 4 of 5 cpu in use, and 2 more is needed, and maxUnavailable 25% of 2 rounds to 0"
    );
}

#[test]
fn other_workloads_take_room_and_keep_their_distance() {
    let nodes = [node("a", "2"), node("b", "2")];
    let cause = |other| {
        release(&[&nodes[..], &[other, deployment("web", 1)]].concat(), &Options::default()).cause
    };
    assert_eq!(cause(deployment("other", 2)), None);
    assert!(cause(deployment("other", 3)).unwrap().starts_with("no node has room for the 1 cpu"));

    let shunning = [node("a", "9"), deployment("other", 1).anti_affinity(HOSTNAME, "web")];
    let it = &forecast(&shunning, &[deployment("web", 1)]).workloads[0];
    assert!(it.cause.as_ref().unwrap().starts_with("anti-affinity with other workloads' pods"));
}

#[test]
fn a_stall_that_depends_on_tie_breaks_says_in_how_many_runs() {
    // The small pod spoils the only node that the large one fits on, if it goes there.
    let large = deployment("large", 1).container(json!({"resources": {"requests": {"cpu": "2"}}}));
    let large = large.pod_spec(json!({"nodeSelector": {HOSTNAME: "a"}}));
    let forecast = forecast(&[node("a", "2"), node("b", "2")], &[deployment("a-small", 1), large]);
    assert_eq!(forecast.verdict, Verdict::Stalls);
    assert!((1..forecast.runs).contains(&forecast.workloads[1].stalled_runs), "{forecast:#?}");
}

#[test]
fn a_broken_image_shows_what_a_bad_release_takes_down() {
    let options = Options {
        broken_images: vec!["app:*".into()],
        min_available: Some(IntOrPercent::Percent("90%".into())),
        ..Options::default()
    };
    let it = release(&[deployment("web", 10)], &options);
    assert_eq!((figures(&it), it.breaks_min_available), ((Verdict::Stalls, 8, 13), Some(9)));
    assert_eq!(it.cause.unwrap(), "the image app:2 cannot be pulled");
    assert_eq!(figures(&release(&[daemon_set()], &options)), (Verdict::Stalls, 2, 3));
}

#[test]
fn a_daemon_cannot_surge_onto_its_own_port() {
    let set = daemon_set().surge(1).unavailable(0);
    let it = release(
        &[set.container(json!({"ports": [{"containerPort": 80, "hostPort": 80}]}))],
        &Options::default(),
    );
    assert!(it.cause.unwrap().starts_with("the node node-1 has no free host port 80"));
    assert_eq!(changes(&it.fixes), ["set maxSurge to 0 and maxUnavailable to 1"]);
}

#[test]
fn it_says_where_stock_would_differ() {
    let web = deployment("web", 3).surge(1).unavailable(1);
    let it = release(&[quota(json!({"pods": "3"})), web], &Options::default());
    assert_eq!((it.verdict, it.stock_faults.len()), (Verdict::Completes, 1));
    assert!(release(&[deployment("web", 3)], &Options::default()).stock_faults.is_empty());
}

#[test]
fn selectors_that_overlap_are_warned_of_whichever_selects_the_other() {
    let canary = deployment("canary", 1).selector(json!({"app": "web", "track": "canary"}));
    for (current, new) in [(deployment("web", 1), canary.clone()), (canary, deployment("web", 1))] {
        let warnings = forecast(&[current], &[new]).warnings;
        assert!(
            warnings[0].contains(
                "Deployment default/web also selects the pods of Deployment default/canary"
            ),
            "{warnings:?}"
        );
    }
}

#[test]
fn bad_manifests_are_refused_with_their_cause_and_custom_resources_pass() {
    let error = |new: Manifest| {
        try_plan(brought_up(&[deployment("web", 1)]), &[new], &Options::default())
            .unwrap_err()
            .to_string()
    };
    let web = || deployment("web", 1);
    assert!(
        error(web().with(json!({"apiVersion": "extensions/v1beta1"})))
            .ends_with("did you mean Deployment in apps/v1?")
    );
    assert!(error(web().spec(json!({"replica": 2}))).contains("unknown field"));
    assert!(
        error(web().spec(json!({"selector": {"matchLabels": {"more": "x"}}})))
            .contains("immutable")
    );
    assert!(error(deployment("web", 2_000_000_000)).contains("at most 50000"));
    let custom = object("example.com/v1", "Widget", "w");
    assert!(forecast(&[web()], &[custom]).workloads.is_empty());
}

#[test]
fn what_is_not_played_is_never_said_to_restart_nothing() {
    let rollout = deployment("canary", 1)
        .with(json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}));
    let hook = json!({"metadata": {"annotations": {"helm.sh/hook": "test"}}});
    let test = object("v1", "Pod", "test")
        .spec(json!({"containers": [{"name": "a", "image": "a"}]}))
        .with(hook);
    let it = forecast(&[quota(json!({"cpu": "9"}))], &[rollout, test, deployment("web", 1)]);
    assert_eq!(
        (it.verdict, it.not_forecast),
        (Verdict::Completes, vec!["Rollout canary".to_owned()])
    );
}

#[test]
fn each_node_pool_that_is_selected_has_its_own_roomy_nodes() {
    let on = |pool: &str, replicas| {
        deployment(pool, replicas)
            .anti_affinity(HOSTNAME, pool)
            .pod_spec(json!({"nodeSelector": {"pool": pool}}))
    };
    for (replicas, verdict) in [(2, Verdict::Completes), (3, Verdict::Stalls)] {
        let it = release(&[on("batch", 1), on("web", replicas)], &Options::default());
        assert_eq!((it.verdict, it.min_available), (verdict, replicas));
    }
}

#[test]
fn a_node_is_offered_only_if_the_pod_fits_beside_its_daemons() {
    let agent = sized(fixtures::daemon_set("agent"));
    let large =
        deployment("web", 1).container(json!({"resources": {"requests": {"cpu": "1500m"}}}));
    let it = &forecast(&[node("a", "2"), agent], &[large]).workloads[0];
    assert!(it.verdict == Verdict::Stalls && it.fixes.iter().all(|fix| !fix.is_proved), "{it:#?}");
}

#[test]
fn a_daemon_set_that_loses_every_node_breaks_the_minimum() {
    let options =
        Options { min_available: Some(IntOrPercent::Percent("50%".into())), ..Options::default() };
    let typo = daemon_set().pod_spec(json!({"nodeSelector": {"disk": "sdd"}}));
    let it = try_plan(brought_up(&[daemon_set()]), &[typo], &options).unwrap();
    assert!(!it.is_acceptable && it.warnings[0].contains("no node suits"), "{it:#?}");
}

#[test]
fn a_question_that_was_hardly_meant_is_warned_of() {
    let options =
        Options { broken_images: vec!["app".into()], nodes: Some(9), ..Options::default() };
    let current = [
        object("v1", "Namespace", "default").spec(json!({})),
        node("a", "9"),
        deployment("web", 1),
    ];
    let elsewhere = deployment("web", 1).namespace("typo");
    let warnings = try_plan(brought_up(&current), &[elsewhere], &options).unwrap().warnings;
    let expected = ["default/web exists", "matches no image", "--nodes is ignored"];
    assert!(
        warnings.len() == 3 && warnings.iter().zip(expected).all(|(it, words)| it.contains(words)),
        "{warnings:#?}"
    );
}

#[test]
fn what_a_taint_is_named_changes_no_cause_and_no_fix() {
    let outcome_with = |value: &str| {
        let taints = json!({"taints": [{"key": "team", "value": value, "effect": "NoSchedule"}]});
        let nodes = [node("a", "2"), node("b", "2").spec(taints)];
        let it = release(&[&nodes[..], &[deployment("web", 2)]].concat(), &Options::default());
        (it.cause, it.fixes)
    };
    let plain = outcome_with("payments");
    assert_eq!(changes(&plain.1), ["add 1 node like a", "set maxUnavailable to 1"]);
    for value in ["claims", "volumes", "anti-affinity"] {
        assert_eq!(outcome_with(value), plain, "{value}");
    }
}

#[test]
fn an_account_and_classes_that_a_snapshot_lacks_stop_no_pod() {
    let needs = json!({"serviceAccountName": "robot", "runtimeClassName": "wasm", "priorityClassName": "high", "priority": 7});
    let outcome = release(&[deployment("web", 2).pod_spec(needs)], &Options::default());
    assert_eq!(outcome.verdict, Verdict::Completes);
}

#[test]
fn pods_that_keep_failing_are_a_stall_for_every_kind() {
    for workload in [deployment("web", 2), daemon_set(), fixtures::stateful_set("web")] {
        let failing = workload.clone().pod_annotation("rollcall/fail", "true");
        assert_eq!(verdicts(&forecast(&[workload], &[failing.clone()])), ["web stalls CrashLoop"]);
        assert_eq!(verdicts(&forecast(&[failing.clone()], &[failing])), ["web stalls CrashLoop"]);
    }
}

#[test]
fn daemon_sets_count_towards_the_limit_of_pods() {
    let sets: Vec<_> =
        (0..11).map(|index| fixtures::daemon_set(&format!("agent-{index}"))).collect();
    let options = Options { nodes: Some(5000), ..Options::default() };
    let error = try_plan(Snapshot::default(), &sets, &options).unwrap_err();
    assert!(error.to_string().contains("55000 pods"), "{error}");
}

#[test]
fn the_same_input_gives_the_same_forecast() {
    let current = [node("a", "3"), node("b", "3"), deployment("web", 4), deployment("api", 2)];
    let play = || json!(forecast(&current, &[released(&current[2]), released(&current[3])]));
    let first = play();
    assert!((0..3).all(|_| play() == first));
}

#[test]
fn a_fix_that_takes_the_only_pod_down_is_an_outage_and_comes_last() {
    let fixes = release(&[node("a", "1"), deployment("web", 1)], &Options::default()).fixes;
    let harm: Vec<_> = fixes.iter().map(|fix| (&*fix.change, fix.is_outage)).collect();
    assert_eq!(harm, [("add 1 node like a", false), ("set maxUnavailable to 1", true)]);
}

#[test]
fn no_fix_deletes_a_claim() {
    let fixes = |when_scaled| {
        let set = sized(fixtures::stateful_set("db")).replicas(2).claims(when_scaled, "Retain");
        forecast(&[node("a", "2"), set.clone()], &[set.replicas(3)]).workloads.remove(0).fixes
    };
    assert_eq!(changes(&fixes("Retain")), ["add 1 node like a", "set replicas to 2"]);
    assert_eq!(changes(&fixes("Delete")), ["add 1 node like a"]);
}

#[test]
fn a_fix_of_what_helm_owns_is_to_be_made_there() {
    let web = deployment("web", 3).anti_affinity(HOSTNAME, "web");
    let fix = |web| release(&[web], &Options::default()).fixes.remove(1);
    assert!(
        fix(web.clone()).command.unwrap().starts_with("kubectl -n default patch deployment/web")
    );
    let owned = fix(web.annotation("meta.helm.sh/release-name", "shop"));
    assert_eq!(
        (&*owned.change, owned.command),
        ("set maxUnavailable to 1, in the Helm release shop", None)
    );
}
