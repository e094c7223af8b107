//! How a Deployment moves its pods.

use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::PropagationPolicy;
use rollcall_workloads::Waiting;

use crate::harness::rules::*;
use crate::harness::*;

/// 10 replicas, surge 3, unavailable 2, with a new image that never starts.
fn stuck_at_8_and_5() -> Cluster {
    let mut cluster = Cluster::running(deployment("web").replicas(10).rolling(3, 2));
    cluster.set_image("web", BROKEN_IMAGE);
    assert_eq!(cluster.replicas_by_revision(), [8, 5]);
    cluster
}

#[test]
fn a_rollout_uses_its_whole_budget_and_no_more() {
    for (replicas, surge, unavailable, most, least) in [
        (10, json!("25%"), json!("25%"), 13, 8),
        (3, json!("25%"), json!("25%"), 4, 3),
        (4, json!(0), json!(1), 4, 3),
        (4, json!(2), json!(0), 6, 4),
        // Both round to 0, so one may be unavailable.
        (3, json!("0%"), json!("10%"), 3, 2),
    ] {
        let web = deployment("web").replicas(replicas).rolling(surge, unavailable);
        let mut cluster = Cluster::running(web.pod_annotation(START_SECONDS, "5"));
        cluster.run_for(10);
        cluster.always(at_most_replicas(most));
        cluster.always(at_least_serving(least));

        cluster.set_image("web", "app:2");
        assert_eq!((cluster.pods().len() as u64, cluster.serving()), (most, least));
        cluster.run_for(60);
        cluster.assert_rolled_out("web", "app:2");
    }
}

#[test]
fn scaling_resizes_the_one_set() {
    let mut cluster = Cluster::running(deployment("web"));
    for replicas in [2, 4, 0] {
        cluster.scale("web", replicas);
        cluster.assert_rolled_out("web", "app:1");
        assert_eq!(cluster.replicas_by_revision(), [replicas]);
    }
}

#[test]
fn recreate_never_runs_an_old_pod_beside_a_new_one() {
    let web = deployment("web").replicas(3).recreate().pod_annotation(STOP_SECONDS, "10");
    let mut cluster = Cluster::running(web);
    cluster.always(one_image_at_a_time);
    cluster.always(|cluster| {
        let [all, updated] = cluster.status("web", ["replicas", "updatedReplicas"]);
        assert!(updated == 0 || updated == all, "the status shows {updated} new of {all}");
    });

    cluster.set_image("web", "app:2");
    assert_eq!(cluster.waiting("web"), Some(&Waiting::OldPodsEnding));
    cluster.run_for(11);
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn a_rollout_that_is_stuck_rolls_over_to_the_next_template() {
    let mut cluster = Cluster::running(replica_set("legacy").selecting("web"));
    cluster.always(at_most_replicas(2));
    cluster.always(at_least_serving(1));
    cluster.create(deployment("web").image(BROKEN_IMAGE).rolling(1, 0).min_ready(10));
    assert_eq!(cluster.replicas_by_revision(), [1, 1]);
    assert_eq!(cluster.sets()[1].0, 1);

    cluster.set_image("web", "app:2");
    assert_eq!(cluster.replicas_by_revision(), [1, 0, 1]);
    cluster.run_for(20);
    cluster.assert_rolled_out("web", "app:2");
    assert_eq!(cluster.replicas_by_revision(), [0, 0, 1]);
    assert_eq!(cluster.sets()[2].0, 2);
}

#[test]
fn scaling_mid_rollout_keeps_the_proportion() {
    let mut cluster = stuck_at_8_and_5();
    let spent = Waiting::RollingLimitsReached { max_surge: 3, max_unavailable: 2 };
    assert_eq!(cluster.waiting("web"), Some(&spent));
    assert_eq!(cluster.status("web", ["availableReplicas", "updatedReplicas"]), [8, 5]);

    cluster.scale("web", 30);
    assert_eq!(cluster.replicas_by_revision(), [20, 13]);
}

#[test]
fn the_proportion_survives_a_crash_at_any_moment() {
    for steps in 0..8 {
        let mut cluster = stuck_at_8_and_5();
        cluster.always(at_most_replicas(33));
        cluster.at_once(|cluster| cluster.scale("web", 30));
        for _ in 0..steps {
            cluster.step(cluster.world.now());
        }
        cluster.world.restart_controllers();
        cluster.settle();
        assert_eq!(cluster.replicas_by_revision(), [20, 13], "after {steps} requests");
    }
}

#[test]
fn scaling_down_mid_rollout_spares_the_available_pods() {
    let mut cluster = Cluster::running(deployment("web").replicas(4).rolling("25%", "25%"));
    cluster.set_image("web", BROKEN_IMAGE);
    assert_eq!(cluster.replicas_by_revision(), [3, 2]);
    cluster.always(at_least_serving(3));
    cluster.scale("web", 3);
    assert_eq!(cluster.replicas_by_revision(), [3, 1]);
}

#[test]
fn scaling_up_mid_rollout_never_takes_the_new_set_beyond_replicas() {
    let mut cluster = Cluster::running(deployment("web").replicas(6).rolling(3, "84%"));
    cluster.set_image("web", BROKEN_IMAGE);
    cluster.always(|cluster| assert!(cluster.replicas_by_revision()[1] <= 9));
    cluster.scale("web", 9);
    assert_eq!(cluster.replicas_by_revision(), [1, 9]);
}

#[test]
fn a_paused_deployment_scales_but_does_not_roll() {
    let mut cluster = Cluster::running(deployment("web").replicas(2));
    cluster.edit("web", json!({"paused": true}));
    cluster.set_image("web", "app:2");
    cluster.scale("web", 3);
    cluster.run_for(3600);
    assert_eq!(cluster.images(), ["app:1"; 3]);
    assert_eq!(cluster.workload("web").condition("Progressing"), "Unknown DeploymentPaused");

    cluster.edit("web", json!({"paused": false}));
    cluster.assert_rolled_out("web", "app:2");
}

#[test]
fn affinity_keeps_the_same_nodes_serving_through_three_rollouts() {
    let affinity = |iteration: u32| {
        let term = |operator| {
            let selector = json!({"matchLabels": {"app": "web"}, "matchExpressions": [
                {"key": "iteration", "operator": operator, "values": [iteration.to_string()]},
            ]});
            let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": selector});
            json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]})
        };
        let affinity = json!({
            "podAntiAffinity": term("In"),
            "podAffinity": (iteration > 0).then(|| term("NotIn")),
        });
        let labels = json!({"iteration": iteration.to_string()});
        json!({"template": {"metadata": {"labels": labels}, "spec": {"affinity": affinity}}})
    };
    let serving_nodes = |cluster: &Cluster| {
        let pods = cluster.pods().into_iter().filter(Object::is_serving);
        pods.map(|pod| pod.node().to_owned()).collect::<std::collections::BTreeSet<_>>()
    };
    let mut cluster = Cluster::with_nodes(5);
    cluster.create(deployment("web").replicas(3).rolling(1, 0).spec(affinity(0)));
    let nodes = serving_nodes(&cluster);
    assert_eq!(nodes.len(), 3);
    cluster.always(move |cluster| assert_eq!(serving_nodes(cluster), nodes));
    cluster.always(at_most_replicas(4));

    for iteration in 1..=3 {
        cluster.forget_requests();
        cluster.edit("web", affinity(iteration));
        cluster.assert_rolled_out("web", "app:1");
        assert_eq!(cluster.churn(), (3, 3));
    }
}

#[test]
fn any_twenty_changes_end_in_a_complete_rollout() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let limits = json!({"progressDeadlineSeconds": 300, "revisionHistoryLimit": 2});
        let web = deployment("web").replicas(6).spec(limits).pod_annotation(START_SECONDS, "2");
        let mut cluster = Cluster::running(web);
        for round in 0..20 {
            cluster.at_once(|cluster| change_at_random(cluster, round, &mut rng));
            cluster.run_until(cluster.world.now() + Duration::from_millis(rng.u64(..4000)));
        }
        cluster.edit("web", json!({"paused": false}));
        cluster.run_for(120);
        cluster.assert_rolled_out("web", cluster.workload("web").image());
        assert!(cluster.sets().len() <= 3, "seed {seed}");
    }
}

fn change_at_random(cluster: &mut Cluster, round: u32, rng: &mut Rng) {
    let web = cluster.workload("web");
    match rng.u32(..5) {
        0 => cluster.set_image("web", &format!("app:round-{round}")),
        1 => cluster.annotate(Kind::DEPLOYMENT, "web", "deprecated.deployment.rollback.to", "0"),
        2 => cluster.edit("web", json!({"paused": web["spec"]["paused"] != true})),
        3 => {
            for name in cluster.pod_names().iter().filter(|_| rng.bool()) {
                cluster.delete(Kind::POD, name, PropagationPolicy::Background);
            }
        }
        _ => {}
    }
    cluster.scale("web", (web.count("/spec/replicas") + rng.u64(..3)).max(2) - 1);
}
