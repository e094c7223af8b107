//! Rolling updates of a DaemonSet on five nodes. Pods turn ready only when a story says so, and
//! each pair of figures is the pods created and deleted since the last.

use rollcall_objects::PropagationPolicy;
use rollcall_workloads::Waiting;

use crate::harness::*;

fn agent() -> Manifest {
    daemon_set("agent").pod_annotation(READY, "false")
}

fn unready_on_five_nodes(agent: Manifest) -> Cluster {
    let mut cluster = Cluster::with_nodes(5);
    cluster.create(agent);
    assert_eq!(cluster.churn(), (5, 0));
    cluster
}

fn ready_on_five_nodes(agent: Manifest) -> Cluster {
    let mut cluster = unready_on_five_nodes(agent);
    cluster.set_ready(true, |_| true);
    cluster
}

/// The churn so far, and then that after each turn to ready, until the update is over.
fn rounds(cluster: &mut Cluster) -> Vec<(usize, usize)> {
    let mut rounds = vec![cluster.churn()];
    while cluster.waiting("agent").is_some() && rounds.len() < 10 {
        cluster.set_ready(true, |_| true);
        rounds.push(cluster.churn());
    }
    rounds
}

#[test]
fn two_may_be_unavailable() {
    let mut cluster = ready_on_five_nodes(agent().rolling(0, 2));
    cluster.always(rules::at_least_serving(3));
    cluster.set_image("agent", "app:2");
    assert_eq!(rounds(&mut cluster), [(2, 2), (2, 2), (1, 1), (0, 0)]);
    cluster.assert_rolled_out("agent", "app:2");
}

#[test]
fn two_may_surge() {
    let mut cluster = ready_on_five_nodes(agent().rolling(2, 0));
    cluster.always(rules::at_least_serving(5));
    cluster.set_image("agent", "app:2");
    assert_eq!(rounds(&mut cluster), [(2, 0), (2, 2), (1, 2), (0, 1)]);
    cluster.assert_rolled_out("agent", "app:2");
}

#[test]
fn a_surge_leaves_a_node_whose_taint_is_no_longer_tolerated() {
    let tolerations = json!([{"key": "control-plane", "operator": "Exists"}]);
    let mut cluster = Cluster::with_nodes(5);
    cluster.taint("node-0", "control-plane", "NoSchedule");
    cluster.create(agent().rolling(1, 0).pod_spec(json!({"tolerations": tolerations})));
    cluster.set_ready(true, |_| true);
    assert_eq!(cluster.churn(), (5, 0));

    cluster.edit("agent", json!({"template": {"spec": {"tolerations": null}}}));
    assert_eq!(rounds(&mut cluster), [(1, 1), (1, 1), (1, 1), (1, 1), (0, 1)]);
    assert_eq!(cluster.nodes_with_pods(), ["node-1", "node-2", "node-3", "node-4"]);
}

#[test]
fn new_pods_that_are_not_ready_hold_the_update() {
    let mut cluster = ready_on_five_nodes(agent().rolling(0, 3));
    cluster.set_image("agent", "app:2");
    cluster.run_for(3600);
    assert_eq!(cluster.churn(), (3, 3));
}

#[test]
fn old_pods_that_are_not_ready_all_go_at_once() {
    let mut cluster = unready_on_five_nodes(agent().rolling(0, 3));
    cluster.set_image("agent", "app:2");
    assert_eq!(cluster.churn(), (5, 5));
}

#[test]
fn a_surge_passes_over_unready_old_pods_and_waits_for_min_ready_seconds() {
    let mut cluster = unready_on_five_nodes(agent().rolling(3, 0));
    cluster.set_image("agent", "app:2");
    assert_eq!(cluster.churn(), (5, 5));
    cluster.set_ready(true, |_| true);
    cluster.run_for(100);

    cluster.update(agent().image("app:3").min_ready(15));
    assert_eq!(cluster.churn(), (3, 0));
    let is_new = |pod: &Value| pod.image() == "app:3";
    cluster.set_ready(true, |pod| is_new(pod) && pod.node() < "node-2");
    cluster.set_ready(false, |pod| pod.node() == "node-4");
    cluster.run_for(10);
    // The unready pod has a successor, beyond the surge, and is gone.
    assert_eq!(cluster.churn(), (1, 1));

    cluster.run_for(10);
    // Two successors are available, which leaves room for the last.
    assert_eq!(cluster.churn(), (1, 2));
    cluster.set_ready(true, is_new);
    cluster.run_for(20);
    assert_eq!(cluster.churn(), (0, 2));
    cluster.assert_rolled_out("agent", "app:3");
}

#[test]
fn a_new_strategy_alone_replaces_nothing() {
    let mut cluster = unready_on_five_nodes(agent());
    cluster.update(agent().rolling(0, 3));
    assert_eq!(cluster.churn(), (0, 0));
}

#[test]
fn percentages_round_up_and_the_budget_is_never_empty() {
    for (nodes, surge, unavailable, budget) in [
        (0, json!(0), json!(1), None),
        (2, json!(0), json!(1), Some((0, 1))),
        (2, json!(0), json!("50%"), Some((0, 1))),
        (3, json!(0), json!("50%"), Some((0, 2))),
        (2, json!("50%"), json!(0), Some((1, 0))),
        (2, json!("100%"), json!(0), Some((2, 0))),
    ] {
        let mut cluster = Cluster::with_nodes(nodes);
        cluster.create(daemon_set("agent").rolling(surge, unavailable));
        cluster.forget_requests();
        cluster.set_image("agent", BROKEN_IMAGE);
        let spent = |(max_surge, max_unavailable)| Waiting::RollingLimitsReached {
            max_surge,
            max_unavailable,
        };
        assert_eq!(cluster.waiting("agent"), budget.map(spent).as_ref());
        let (surge, unavailable) = budget.unwrap_or_default();
        assert_eq!(cluster.churn(), ((surge + unavailable) as usize, unavailable as usize));
    }
}

#[test]
fn a_budget_of_nothing_lets_one_pod_go() {
    let mut cluster = Cluster::with_nodes(2);
    cluster.mutate(Kind::DAEMON_SET, |object| {
        object["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"] = json!(0)
    });
    cluster.create(daemon_set("agent"));
    cluster.update(daemon_set("agent").image(BROKEN_IMAGE).rolling(0, 1));
    assert_eq!(cluster.images(), ["app:1", BROKEN_IMAGE]);
}

#[test]
fn a_node_whose_pod_is_terminating_counts_against_the_budget() {
    let agent = daemon_set("agent").rolling(0, "50%").pod_annotation(STOP_SECONDS, "20");
    let mut cluster = Cluster::running(agent);
    cluster.delete(Kind::POD, cluster.pod_on("node-1").name(), PropagationPolicy::Background);
    cluster.forget_requests();
    cluster.set_image("agent", "app:2");
    assert_eq!((cluster.churn(), cluster.serving()), ((0, 1), 1));
}
