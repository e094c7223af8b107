//! Workloads whose size a HorizontalPodAutoscaler sets.

use rollcall_objects::{IntOrPercent, Kind};

use super::live::Live;
use super::*;

fn autoscaler(least: u32) -> Manifest {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    object("autoscaling/v2", "HorizontalPodAutoscaler", "web")
        .spec(json!({"scaleTargetRef": target, "minReplicas": least, "maxReplicas": 10}))
}

fn sizeless() -> Manifest {
    deployment("web", 1).replicas(Value::Null)
}

#[test]
fn its_bounds_set_the_size_in_any_version() {
    let web = sizeless().anti_affinity(HOSTNAME, "web");
    for autoscaler in [autoscaler(3), autoscaler(3).with(json!({"apiVersion": "autoscaling/v1"}))] {
        let outcome = release(&[autoscaler, web.clone()], &Options::default());
        assert_eq!((outcome.wanted_pods, outcome.reason), (3, Some("Unschedulable")));
    }
    let alone = forecast(&[node("a", "4"), deployment("web", 2)], &[autoscaler(5)]);
    assert_eq!(verdicts(&alone), ["web stalls Unschedulable"]);
    assert_eq!(changes(&alone.workloads[0].fixes), ["add 1 node like a"]);
}

#[test]
fn dropping_replicas_shows_the_dip() {
    let options =
        Options { min_available: Some(IntOrPercent::Percent("100%".into())), ..Options::default() };
    let forecast =
        try_plan(brought_up(&[deployment("web", 6)]), &[sizeless(), autoscaler(6)], &options)
            .unwrap();
    let web = &forecast.workloads[0];
    assert_eq!((web.min_available, web.wanted_pods, web.breaks_min_available), (1, 6, Some(6)));
    assert!(web.warnings[0].contains("from 6 to 1"), "{web:#?}");
}

#[test]
fn a_reset_size_returns_to_what_the_load_calls_for() {
    let live = Live::with(&[autoscaler(2), deployment("web", 6)]);
    let snapshot = live.snapshot(|kind, object| {
        if kind == Kind::HORIZONTAL_POD_AUTOSCALER {
            let active = json!({"type": "ScalingActive", "status": "True"});
            object["status"] = json!({"desiredReplicas": 6, "conditions": [active]});
        }
    });
    let web = outcome(snapshot, deployment("web", 2));
    assert_eq!((web.min_available, web.wanted_pods), (2, 6));
}

#[test]
fn a_stateful_set_that_dips_gets_new_claims_for_those_that_it_loses() {
    let set = fixtures::stateful_set("web").replicas(1).claims("Delete", "Retain");
    let scaler = autoscaler(3).spec(json!({"scaleTargetRef": {"kind": "StatefulSet"}}));
    let forecast = forecast(&[scaler, set.clone()], &[set]);
    assert_eq!(
        (verdicts(&forecast), forecast.workloads[0].min_available),
        (vec!["web completes".to_owned()], 1)
    );
    assert!(
        forecast
            .warnings
            .iter()
            .any(|warning| warning.contains("claims of the pods that it gives up"))
    );
}
