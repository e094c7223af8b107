//! Drains, lost nodes, and nodes that join.

use rollcall_objects::Kind;

use super::live::Live;
use super::*;
use crate::{NodeEvents, Verdict};

/// Nodes of 2 CPUs, named after their pool and a number.
fn pool(name: &str, size: u32) -> Vec<Manifest> {
    let labels = json!({"labels": {"pool": name}});
    (1..=size)
        .map(|number| node(&format!("{name}-{number}"), "2").metadata(labels.clone()))
        .collect()
}

fn budget(name: &str, limit: Value) -> Manifest {
    object("policy/v1", "PodDisruptionBudget", name)
        .spec(json!({"selector": {"matchLabels": {"app": "web"}}}))
        .spec(limit)
}

/// Its pods go to the old pool for as long as that takes them.
fn on_old(workload: Manifest) -> Manifest {
    let old = json!({"weight": 100, "preference": {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["old"]}]}});
    workload
        .pod_spec(json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [old]}}}))
        .pod_annotation("rollcall/start-seconds", "20")
}

fn drain() -> NodeEvents {
    NodeEvents { drain: "pool=old".parse().ok(), ..NodeEvents::default() }
}

fn play(snapshot: Snapshot, node_events: NodeEvents) -> Forecast {
    crate::plan(snapshot, &Change::default(), &Options { node_events, ..Options::default() })
        .unwrap()
}

fn cluster(old: u32, new: u32, others: &[Manifest]) -> Snapshot {
    brought_up(&[&pool("old", old), &pool("new", new), others].concat())
}

#[test]
fn a_budget_paces_the_drain() {
    let web = on_old(deployment("web", 4));
    let free = play(cluster(2, 2, &[web.clone()]), drain());
    let paced = play(cluster(2, 2, &[web, budget("web", json!({"maxUnavailable": 1}))]), drain());
    let figures = |forecast: &Forecast| {
        (forecast.verdict, forecast.workloads[0].evictions, forecast.workloads[0].min_available)
    };
    assert_eq!(
        [figures(&free), figures(&paced)],
        [(Verdict::Completes, 4, 0), (Verdict::Completes, 4, 3)]
    );
    // Each eviction but the first waits for a start.
    let [free, paced] = [free, paced].map(|forecast| forecast.drain.unwrap().seconds);
    assert!(free < 10.0 && (60.0..80.0).contains(&paced), "{free} {paced}");
}

#[test]
fn nodes_are_drained_one_at_a_time_unless_in_parallel() {
    let web = on_old(deployment("web", 4)).pod_annotation("rollcall/stop-seconds", "10");
    let times = |parallel| {
        let nodes = play(cluster(2, 2, &[web.clone()]), NodeEvents { parallel, ..drain() })
            .drain
            .unwrap()
            .nodes;
        nodes.iter().map(|node| (node.seconds.unwrap() / 10.0).round()).collect::<Vec<_>>()
    };
    assert_eq!([times(1), times(2)], [[1.0, 2.0], [1.0, 1.0]]);
}

#[test]
fn a_budget_with_nothing_to_spare_blocks_it_and_the_fix_without_an_outage_comes_first() {
    let forecast = play(
        cluster(1, 2, &[on_old(deployment("web", 1)), budget("web", json!({"minAvailable": 1}))]),
        drain(),
    );
    assert_eq!(verdicts(&forecast), ["web stalls NoDisruption"]);
    let fixes = &forecast.workloads[0].fixes;
    assert_eq!(changes(fixes), ["set replicas to 2", "set maxUnavailable to 1 in the budget web"]);
    assert_eq!([fixes[0].is_outage, fixes[1].is_outage], [false, true]);
    let drain = forecast.drain.unwrap();
    assert_eq!((drain.verdict, drain.nodes[0].blocking_pods.len()), (Verdict::Stalls, 1));
}

#[test]
fn two_budgets_or_a_pod_without_a_controller_block_it() {
    let web = on_old(deployment("web", 2));
    let budgets = ["a", "b"].map(|name| budget(name, json!({"maxUnavailable": 2})));
    assert_eq!(
        verdicts(&play(cluster(1, 1, &[&budgets[..], &[web.clone()]].concat()), drain())),
        ["web stalls NoDisruption"]
    );

    let stray = fixtures::pod("stray", "stray").spec(json!({"nodeName": "old-1"}));
    let forecast = play(cluster(1, 1, &[web, stray]), drain());
    assert_eq!(verdicts(&forecast), ["stray stalls Unmanaged"]);
    assert_eq!(forecast.drain.unwrap().nodes[0].evictions, 0);
}

#[test]
fn pods_that_are_left_with_no_room_stall_until_enough_nodes_join() {
    let current = [
        on_old(deployment("web", 2)),
        daemon_set().metadata(json!({"name": "agent"})).selecting("agent"),
    ];
    let forecast = play(cluster(2, 0, &current), drain());
    assert_eq!(verdicts(&forecast), ["web stalls Unschedulable"]);
    assert_eq!(forecast.drain.unwrap().verdict, Verdict::Completes);
    // The daemon takes half of each new node.
    assert_eq!(changes(&forecast.workloads[0].fixes), ["add 2 nodes like old-1"]);
    for (most, expected) in [(1, (Verdict::Stalls, Some(1))), (5, (Verdict::Completes, Some(2)))] {
        let forecast =
            play(cluster(2, 0, &current), NodeEvents { max_new_nodes: Some(most), ..drain() });
        assert_eq!((forecast.verdict, forecast.new_nodes), expected);
    }
}

#[test]
fn a_release_gets_only_the_nodes_that_it_needs() {
    let node_events = NodeEvents { max_new_nodes: Some(9), ..NodeEvents::default() };
    let options = Options { node_events, ..Options::default() };
    for (replicas, nodes) in [(2, 0), (3, 1), (6, 2)] {
        let forecast = try_plan(
            cluster(1, 0, &[deployment("web", 1)]),
            &[deployment("web", replicas)],
            &options,
        )
        .unwrap();
        assert_eq!((forecast.verdict, forecast.new_nodes), (Verdict::Completes, Some(nodes)));
    }
}

#[test]
fn a_lost_zone_heeds_no_budget_and_strands_its_volumes() {
    let zoned = |name: &str, zone: &str| {
        node(name, "4").metadata(json!({"labels": {"topology.kubernetes.io/zone": zone}}))
    };
    let default = json!({"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    let class = json!({"metadata": default, "provisioner": "disk", "volumeBindingMode": "WaitForFirstConsumer"});
    let current = [
        zoned("a", "east"),
        zoned("b", "west"),
        bare("storage.k8s.io/v1", "StorageClass", "disk", class),
        fixtures::stateful_set("db")
            .replicas(2)
            .anti_affinity(HOSTNAME, "db")
            .claims("Retain", "Retain"),
        deployment("web", 2),
        budget("web", json!({"maxUnavailable": 0})),
    ];
    let lose = "topology.kubernetes.io/zone=east".parse().ok();
    let forecast = play(
        brought_up(&current),
        NodeEvents { lose, max_new_nodes: Some(3), ..NodeEvents::default() },
    );
    assert_eq!(verdicts(&forecast), ["web completes", "db stalls Unschedulable"]);
    assert_eq!((forecast.workloads[0].min_available, forecast.new_nodes), (1, Some(0)));
}

#[test]
fn a_workload_that_was_broken_before_is_not_blamed_on_the_drain() {
    let broken = on_old(deployment("web", 2)).pod_annotation("rollcall/crash", "true");
    assert_eq!(verdicts(&play(cluster(1, 1, &[broken.clone()]), drain())), ["web completes"]);

    let guarded =
        play(cluster(1, 1, &[broken, budget("web", json!({"maxUnavailable": 1}))]), drain());
    assert_eq!(verdicts(&guarded), ["web stalls NoDisruption"]);
    assert_eq!(
        changes(&guarded.workloads[0].fixes)[0],
        "set unhealthyPodEvictionPolicy to AlwaysAllow in the budget web"
    );
}

#[test]
fn the_pods_of_a_job_are_replaced_and_those_of_an_operator_are_unknown() {
    let job = fixtures::job("batch").pod_annotation("rollcall/run-seconds", "9999");
    let live = Live::with(&[job]);
    let pod = live.0.api().all(Kind::POD).next().unwrap().value().unwrap();
    let drain = NodeEvents {
        drain: format!("{HOSTNAME}={}", pod["spec"]["nodeName"].as_str().unwrap()).parse().ok(),
        ..drain()
    };
    let forecast = play(live.read(), drain.clone());
    assert_eq!(
        (verdicts(&forecast), &*forecast.workloads[0].kind),
        (vec!["batch completes".to_owned()], "Job")
    );

    let operated = live.snapshot(|kind, pod| {
        if kind == Kind::POD {
            json_patch::merge(
                &mut pod["metadata"]["ownerReferences"][0],
                &json!({"apiVersion": "example.com/v1", "kind": "Database"}),
            );
        }
    });
    assert_eq!(verdicts(&play(operated, drain)), ["batch unknown"]);
}

#[test]
fn a_selector_that_selects_no_node_is_an_error() {
    let options = Options { node_events: drain(), ..Options::default() };
    let error = crate::plan(cluster(0, 1, &[]), &Change::default(), &options).unwrap_err();
    assert!(error.to_string().starts_with("--drain selects no node"));
}

#[test]
fn a_budget_guards_the_pods_that_a_release_puts_on_a_drained_node() {
    let new = [on_old(deployment("web", 1)), budget("web", json!({"maxUnavailable": 0}))];
    let options = Options { node_events: drain(), ..Options::default() };
    let forecast = try_plan(cluster(1, 1, &[]), &new, &options).unwrap();
    assert_eq!(verdicts(&forecast), ["web stalls NoDisruption"]);
}

#[test]
fn a_dump_without_pods_says_nothing_of_what_lost_nodes_held() {
    let dumped = |node: Manifest| node.metadata(json!({"uid": "node"}));
    let nodes: Vec<_> = pool("old", 1).into_iter().map(dumped).collect();
    let lose = NodeEvents { lose: "pool=old".parse().ok(), ..NodeEvents::default() };
    let forecast = play(brought_up(&nodes), lose);
    assert_eq!((forecast.verdict, forecast.unknowns.len()), (Verdict::Unknown, 1));
}

#[test]
fn a_budget_counts_the_pods_of_a_job_and_of_another_groups_daemon_set() {
    for (api_version, kind, limit) in [
        ("batch/v1", "Job", json!({"maxUnavailable": 1})),
        ("apps.example.com/v1", "DaemonSet", json!({"minAvailable": 1})),
    ] {
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": "web", "uid": "web", "controller": true});
        let pod = fixtures::pod("web-1", "web")
            .spec(json!({"nodeName": "old-1"}))
            .metadata(json!({"ownerReferences": [owner]}));
        let forecast = play(cluster(1, 1, &[pod, budget("web", limit)]), drain());
        assert_eq!(verdicts(&forecast), ["web unknown"], "{kind}");
        assert_eq!(forecast.drain.unwrap().nodes[0].evictions, 0, "{kind}");
    }
}

#[test]
fn a_lost_node_lets_a_stuck_daemon_set_take_another_pod_down() {
    let live = Live::with(&[daemon_set()]).apply(&[released(&daemon_set())], 200);
    let snapshot = live.read();
    let stuck = snapshot.pods.values().find(|pod| !pod.pod.is_ready).unwrap();
    let lose = format!("{HOSTNAME}={}", stuck.bound_node().unwrap()).parse().ok();
    let forecast = play(live.read(), NodeEvents { lose, ..NodeEvents::default() });
    assert_eq!((forecast.verdict, forecast.workloads[0].min_available), (Verdict::Stalls, 1));
}
